package credential

import (
	"path/filepath"
	"slices"
	"strings"
)

// meaning is what a name says of its value.
type meaning int

const (
	nothing meaning = iota
	// maybe needs a value that looks random.
	maybe
	token
	password
)

const (
	passwordWords = " pass pwd pw pswd passcode passphrase requirepass masterauth "
	tokenWords    = " credential credentials auth authorization bearer pat jwt apikey accesskey secretkey privatekey authkey presharedkey psk salt pepper "
	// secretKeys are the words before "key" that make it a secret one.
	secretKeys = " api secret private access encryption signing master license licence account client app auth session service shared subscription " +
		"admin deploy write hmac cipher crypto ssh role webhook "
	// openKinds are the words before "key" or "token" that make it no secret.
	openKinds = " public pub publishable primary foreign cache sort partition idempotency gpg site routing object page next continuation cancellation pad eos bos "
	// variants may follow a name without changing what it means.
	variants = " base value data string str prod production dev staging test live local old new b hex raw "
	// descriptions end the names of what tells about a secret, and is none.
	descriptions = " id ids name names url uri file path dir type kind length len size count limit ttl hash digest sha fingerprint header field param " +
		"prefix format mode method provider domain host endpoint algorithm version ref arn label user username email commit checksum sock socket "
)

// splitWords returns the words of a name, in lower case and without digits.
func splitWords(name string) (words []string) {
	start := -1
	for i := 0; i <= len(name); i++ {
		letter := i < len(name) && isLetter(name[i])
		hump := letter && i > 0 && isUpper(name[i]) && (isLower(name[i-1]) || i+1 < len(name) && isLower(name[i+1]))
		if start >= 0 && (!letter || hump) {
			words = append(words, strings.ToLower(name[start:i]))
			start = -1
		}
		if letter && start < 0 {
			start = i
		}
	}
	return words
}

func wordMeaning(words []string, i int) meaning {
	word := words[i]
	previous := ""
	if i > 0 {
		previous = words[i-1]
	}
	switch {
	case listed(openKinds, previous):
		return nothing
	case listed(passwordWords, word) || strings.HasSuffix(word, "password") || strings.HasSuffix(word, "passwd"):
		return password
	case listed(tokenWords, word) || strings.HasSuffix(word, "token") || strings.HasSuffix(word, "secret") || strings.HasSuffix(word, "apikey"):
		return token
	case word == "key" && listed(secretKeys, previous):
		return token
	case (word == "key" || word == "keys") && previous != "" || listed(" tokens secrets cookie session sessionid sid ", word):
		return maybe
	}
	return nothing
}

func nameMeaning(name string) meaning {
	if name == "PWD" || name == "PASS" || name == "OLDPWD" {
		return maybe
	}
	words := splitWords(name)
	for len(words) > 1 && listed(variants, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 || listed(descriptions, words[len(words)-1]) {
		return nothing
	}
	for i := range slices.Backward(words) {
		if m := wordMeaning(words, i); m != nothing && i == len(words)-1 {
			return m
		} else if m > maybe {
			return maybe
		}
	}
	return nothing
}

// mayMeanSecret spares most names the work of nameMeaning.
func mayMeanSecret(lower string) bool {
	return containsAny(lower, "pass", "pw", "psw", "secret", "token", "key", "auth", "credential", "bearer", "pat", "jwt", "psk", "salt", "pepper", "cookie", "session", "sid")
}

// SecretFile reports whether a file of this name is meant for a project's secrets.
func SecretFile(path string) bool {
	const (
		names = " .env .envrc .dev.vars .netrc .npmrc .pypirc .pgpass .git-credentials .htpasswd .secrets master.key credentials.json " +
			"secrets.json secrets.yml secrets.yaml secrets.toml local.settings.json id_rsa id_ecdsa id_ed25519 "
		endings = " .tfvars .tfstate .p12 .pfx "
		samples = " .example .sample .template .dist .defaults .schema .md .js .ts "
	)
	name := strings.ToLower(filepath.Base(path))
	ending := filepath.Ext(name)
	return listed(names, name) || listed(endings, ending) || strings.HasPrefix(name, ".env.") && !listed(samples, ending)
}
