package credential

import "strings"

// settings finds the secrets in the lines of a file such as .env, where a value
// runs to the end of its line, or to its closing quote.
func settings(text string) (found []Match) {
	for start := 0; start < len(text); {
		end := span(text, start, func(c byte) bool { return c != '\n' })
		line := strings.TrimRight(text[start:end], "\r")
		name, _, assigns := strings.Cut(line, "=")
		valueStart := span(text, min(start+len(name)+1, end), isBlank)
		name = strings.TrimSpace(strings.TrimPrefix(strings.TrimLeft(name, "\uFEFF# \t"), "export "))
		if fields := strings.SplitN(line, ":", 5); !assigns && len(fields) == 5 && isSecret(password, fields[4], true) { // As in .pgpass.
			found = append(found, Match{start + len(line) - len(fields[4]), start + len(line), "password"})
		} else if assigns && name != "" && span(name, 0, isNameByte) == len(name) {
			first, last := settingExtent(text, valueStart, start+len(line))
			if isSecretSetting(name, text[first:last]) {
				found = append(found, eachLine(text, Match{first, last, name})...)
			}
			end = max(end, last)
		}
		start = end + 1
	}
	return found
}

func settingExtent(text string, start, lineEnd int) (first, last int) {
	start = min(start, lineEnd)
	if start < lineEnd && isQuote(text[start]) {
		for i := start + 1; i < min(len(text), start+maxValue); i++ {
			if text[i] == text[start] && text[i-1] != '\\' {
				return start + 1, i
			}
		}
	}
	value, _, _ := strings.Cut(text[start:lineEnd], " #")
	return start, start + len(strings.TrimRight(value, " \t"))
}

func isSecretSetting(name, value string) bool {
	if len(value) < 6 || strings.Contains(value, "-----BEGIN") {
		return false
	}
	if m := nameMeaning(name); m > maybe {
		mixed := strings.ContainsAny(value, "0123456789") && strings.ContainsAny(value, "!@#%^&*") && !containsAny(value, "${", "{{", "://")
		return mixed || isSecret(password, strings.Join(strings.Fields(value), " "), true)
	}
	words := splitWords(name)
	open := len(words) == 0 || listed(descriptions, words[len(words)-1]) || containsAny(strings.ToLower(name), "public", "publishable")
	return !open && span(value, 0, isTokenByte) == len(value) && looksRandom(value) && !isReference(value) && strings.Count(value, ".") < 2
}

// eachLine splits a match, so that masking it keeps the text's lines.
func eachLine(text string, m Match) (lines []Match) {
	for start, end := range runs(text[m.Start:m.End], func(c byte) bool { return c != '\n' && c != '\r' }) {
		lines = append(lines, Match{m.Start + start, m.Start + end, m.Name})
	}
	return lines
}
