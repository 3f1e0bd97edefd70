package credential

import (
	"strings"
)

const (
	maxName  = 80
	maxValue = 8 << 10
)

// assignments finds the values that follow a secret's name, in settings, code,
// headers, markup and command lines.
func assignments(text string, secretFile bool) (found []Match) {
	for start, end := range runs(text, isNameByte) {
		name := text[start:end]
		if len(name) > maxName {
			continue
		}
		m, at := nameAt(text, start, end)
		if m == nothing {
			continue
		}
		v, ok := valueAfter(text, name, at)
		v.maybeCode = v.maybeCode && !inQuery(text, start)
		inSettings := secretFile || v.data || name == strings.ToUpper(name) && v.tight
		if ok && !(v.maybeCode && !inSettings && isCode(text, v)) && isSecret(m, text[v.start:v.end], inSettings) {
			found = append(found, Match{v.start, v.end, strings.TrimLeft(name, "-.")})
		}
	}
	return found
}

func inQuery(text string, start int) bool {
	return start > 0 && (text[start-1] == '?' || text[start-1] == '&')
}

// nameAt returns what the name at text[start:end] means, and where its value may follow.
func nameAt(text string, start, end int) (meaning, int) {
	name := text[start:end]
	lower := strings.ToLower(name)
	switch {
	case inQuery(text, start) && (lower == "key" || lower == "sig" || lower == "code" || strings.HasSuffix(lower, "signature")):
		return maybe, end
	case lower == "identified" && strings.HasPrefix(strings.ToLower(text[end:min(end+4, len(text))]), " by "):
		return password, end + len(" by")
	case !mayMeanSecret(lower):
		return nothing, end
	}
	return nameMeaning(name), end
}

// value is where a value lies, and what its surroundings say.
type value struct {
	start, end int
	// tight says that no space stands around its "=", as in a shell.
	tight bool
	// data says that it stands where code cannot, and maybeCode that it has no quotes.
	data, maybeCode bool
	// word says that it follows its name after only a space, as no expression does.
	word bool
	// whole says that it is a variable's, and runs to the next space.
	whole bool
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// quoteAt returns the quote at i, which in JSON inside a string has a backslash, or "".
func quoteAt(text string, i int) string {
	if strings.HasPrefix(text[i:], `\"`) {
		return `\"`
	}
	if i < len(text) && isQuote(text[i]) {
		return text[i : i+1]
	}
	return ""
}

func valueAfter(text, name string, at int) (v value, ok bool) {
	closed := at + len(quoteAt(text, at))
	if strings.HasPrefix(text[closed:], "]") {
		closed++
	}
	i := span(text, closed, isBlank)
	rest := text[i:]
	switch {
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "::"):
		return v, false
	case strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "?="), strings.HasPrefix(rest, ":-"):
		i += 2
	case strings.HasPrefix(rest, "="):
		v.tight = i == at && !strings.HasPrefix(rest, "= ")
		i++
	case strings.HasPrefix(rest, ":"):
		i = afterType(text, i+1)
	case strings.HasPrefix(rest, ">") && i == at:
		v.data = true
		i++
	case strings.HasPrefix(rest, ",") && closed > at && name == strings.ToUpper(name): // As in define('DB_PASSWORD', '…').
		i = span(text, i+1, isBlank)
		if quoteAt(text, i) == "" {
			return v, false
		}
	default:
		if next, found := valueKey(text, closed); found {
			i = next
		} else if i == closed || !takesWord(text, name, i) {
			return v, false
		} else {
			v.word = true
			i += len(rest) - len(strings.TrimPrefix(rest, "is "))
		}
	}
	i = span(text, i, isBlank)
	for _, scheme := range []string{"Bearer ", "bearer ", "Basic ", "Token ", "token "} {
		if q := quoteAt(text, i); strings.HasPrefix(text[i+len(q):], scheme) {
			i += len(q) + len(scheme)
			v.data = true
		}
	}
	v.whole = v.tight && name == strings.ToUpper(name)
	return v.extent(text, i)
}

// afterType passes over the type in `password: str = "…"`.
func afterType(text string, i int) int {
	name := span(text, i, func(c byte) bool { return isBlank(c) || c == '&' })
	end := span(text, name, isLetter)
	if end > name && strings.HasPrefix(text[end:], " = ") {
		return end + len(" =")
	}
	return i
}

// valueKey finds the value of a pair such as `name: PASSWORD` and `value: …`, in YAML, JSON or XML.
func valueKey(text string, i int) (int, bool) {
	const reach = 200
	near := text[:min(i+reach, len(text))]
	key := span(near, i, func(c byte) bool { return strings.IndexByte(" \t\r\n\",", c) >= 0 })
	for _, form := range []string{"value:", "value=", `value":`} {
		if strings.HasPrefix(text[key:], form) {
			return key + len(form), true
		}
	}
	return 0, false
}

// takesWord reports whether a name is one that is followed by its value with only a space.
func takesWord(text, name string, i int) bool {
	const keywords = " password requirepass masterauth bearer identified "
	flag := strings.HasPrefix(name, "--") && !strings.HasPrefix(text[i:], "-")
	variable := name == strings.ToUpper(name) && strings.Contains(name, "_")
	return flag || variable || listed(keywords, strings.ToLower(name))
}

func (v value) extent(text string, i int) (value, bool) {
	near := text[:min(i+maxValue, len(text))]
	if quote := quoteAt(near, i); quote != "" {
		v.start = i + len(quote)
		line := near[v.start:span(near, v.start, func(c byte) bool { return c != '\n' })]
		length := strings.Index(line, quote)
		for length > 0 && len(quote) == 1 && line[length-1] == '\\' && strings.Contains(line[length+1:], quote) {
			length += 1 + strings.Index(line[length+1:], quote)
		}
		v.end = v.start + length
		return v, length > 0
	}
	v.start = i
	v.maybeCode = !v.word
	v.end = span(near, i, func(c byte) bool { return c > ' ' && !isQuote(c) && c != '<' && c != '\\' })
	// These end a value only where another setting follows, as in a query or a connection string.
	for j := i; j < v.end && !v.whole; j++ {
		if next := span(near, j+1, isNameByte); strings.IndexByte("&;,", near[j]) >= 0 && next > j+1 && next < len(near) && (near[next] == '=' || near[next] == ' ') {
			v.end = j
		}
	}
	v.end = i + len(strings.TrimRight(near[i:v.end], ",;)}]."))
	return v, v.end > v.start
}

// isCode reports whether a value with no quotes is an expression, such as a variable or a call.
func isCode(text string, v value) bool {
	word := strings.TrimLeft(text[v.start:v.end], "&*!@:")
	end := span(word, 0, func(c byte) bool { return IsWordByte(c) || c == '.' || c == '?' || c == '$' })
	if end < len(word) {
		return end > 0 && strings.IndexByte("([{", word[end]) >= 0 || strings.Contains(word, "->") || strings.Contains(word, "::") || word[0] == '[' || word[0] == '('
	}
	if looksRandom(word) {
		return false
	}
	inList := v.end < len(text) && strings.IndexByte(",;)}<", text[v.end]) >= 0 && !v.tight
	return inList || strings.ContainsAny(word, "._") || isWords(word) && mayMeanSecret(strings.ToLower(word)) || listed(" uint32 uint64 int32 int64 bytes32 base64 sha256 ", strings.ToLower(word))
}
