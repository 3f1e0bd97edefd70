package credential

import (
	"net/url"
	"slices"
	"strings"
)

// looksRandom reports whether a value is long, and changes between kinds of
// character as often as no words do.
func looksRandom(value string) bool {
	const shortest = 16
	kind := func(c byte) int { return slices.Index([]bool{isLower(c), isUpper(c), isDigit(c)}, true) }
	changes := 0
	for i := 1; i < len(value); i++ {
		from := kind(value[i-1])
		to := kind(value[i])
		if startsWord := isUpper(value[i-1]) && isLower(value[i]); from != to && from >= 0 && to >= 0 && !startsWord {
			changes++
		}
	}
	return len(value) >= shortest && changes*5 > len(value) && !strings.ContainsAny(value, " \t") && !isPlaceholder(value) && !isWords(value)
}

// isWords is true for the likes of getUserByIdOrName, which changes case often too.
func isWords(value string) bool {
	words := splitWords(value)
	letters := 0
	for _, word := range words {
		if !strings.ContainsAny(word, "aeiouy") && len(word) > 3 {
			return false
		}
		letters += len(word)
	}
	return letters >= 3*len(words) && letters*10 >= len(value)*8 && !strings.ContainsAny(value, "+=")
}

func isPlaceholder(value string) bool {
	const words = " your change placeholder redacted todo replace insert here sample fixme "
	lower := strings.ToLower(value)
	if containsAny(lower, "example", "xxxx", "***", "...", "…", "changeme", "placeholder", "redacted") || strings.Trim(value, value[:1]) == "" {
		return true
	}
	return slices.ContainsFunc(strings.FieldsFunc(lower, func(r rune) bool { return r == '_' || r == '-' || r == ' ' }), func(word string) bool { return listed(words, word) })
}

// isReference is true for a value that stands for another: a variable, a template, a path or an address.
func isReference(value string) bool {
	variable := value[0] == '$' && span(value, 1, IsWordByte) == len(value) && !looksRandom(value)
	path := strings.Count(value, "/") > 0 && strings.IndexByte("/.~", value[0]) >= 0 && !looksRandom(value) || strings.Contains(value, `:\`)
	enclosed := slices.Contains([]string{"<>", "{}", "[]", "%%", "()"}, value[:1]+value[len(value)-1:])
	return variable || path || enclosed || value[0] == '{' || containsAny(value, "${", "$(", "{{", "#{", "%s", "%(", "://", "<%") || strings.HasPrefix(value, "arn:")
}

// isHash is true for a password that has been hashed or encrypted.
func isHash(value string) bool {
	return slices.ContainsFunc([]string{"$2a$", "$2b$", "$2y$", "$argon2", "$6$", "$5$", "pbkdf2", "ENC[", "ENC(", "encrypted:", "sha256:", "sha512-"},
		func(prefix string) bool { return strings.HasPrefix(value, prefix) })
}

// isSecret judges a value by itself and by what its name means. inSettings says
// that it is surely a value, and no piece of code.
func isSecret(m meaning, value string, inSettings bool) bool {
	const shortest = 6
	if m == nothing || len(value) < shortest || isReference(value) || isPlaceholder(value) || isHash(value) {
		return false
	}
	if looksRandom(value) || m == maybe {
		return looksRandom(value)
	}
	digits := strings.ContainsAny(value, "0123456789")
	letters := strings.ContainsFunc(value, func(r rune) bool { return r > 127 || isLetter(byte(r)) })
	symbols := strings.ContainsAny(value, "!@#$%^&*+=?~")
	switch {
	case !letters:
		return inSettings && len(value) >= 16
	case strings.Contains(value, " "):
		return inSettings && m == password && (len(value) >= 16 || len(value) >= 8 && digits)
	case m == password && (digits || symbols):
		return true
	case digits:
		return len(value) >= 8 && (inSettings || len(value) >= 12 && !mayMeanSecret(strings.ToLower(value)) || len(value) >= 20)
	}
	// Only words. One or two in one case are a default, such as "postgres" or "shop_db".
	mixedCase := value != strings.ToLower(value) && value != strings.ToUpper(value)
	chosen := len(value) >= 16 || m == password && mixedCase && len(splitWords(value)) > 1
	return inSettings && chosen && !containsAny(strings.ToLower(value), "password", "secret", "token", "key", "dev", "test", "local")
}

// Named reports whether a field of that name and value is a credential.
func Named(name, value string) bool { return isSecret(nameMeaning(name), value, false) }

// InVariable returns the secrets in an environment variable.
func InVariable(name, value string) (secrets []string) {
	if value != "" && isSecret(nameMeaning(name), value, true) {
		return []string{value}
	}
	if len(value) < 8 || strings.HasSuffix(name, "PATH") || name == "LS_COLORS" {
		return nil
	}
	for _, m := range Find(value) {
		secrets = append(secrets, value[m.Start:m.End])
	}
	return secrets
}

// Guarded reports whether a variable should be kept from commands. That also goes for
// a key, a token or a password of several words that is too plain to be picked out of other text.
func Guarded(name, value string) bool {
	if InVariable(name, value) != nil {
		return true
	}
	if address, err := url.Parse(value); err == nil && address.User != nil {
		secret, _ := address.User.Password()
		return Guarded("PASSWORD", secret)
	}
	const settings = " true false yes no on off none null enabled disabled required optional basic bearer auto default "
	plain := len(value) < 5 || listed(settings, strings.ToLower(value)) || span(value, 0, isDigit) == len(value) || isReference(value)
	switch nameMeaning(name) {
	case token:
		return !plain && !strings.HasSuffix(name, "AUTH")
	case password:
		return !plain && len(splitWords(value)) > 1
	}
	return false
}
