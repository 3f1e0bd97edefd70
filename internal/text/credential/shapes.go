package credential

import (
	"strings"
)

// tokenPrefixes begin the tokens of well-known services.
const tokenPrefixes = "sk- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- xoxb- xoxp- xoxa- xoxs- xapp- " +
	"AKIA ASIA AIza ya29. GOCSPX- hf_ npm_ pypi- rubygems_ gsk_ xai- pplx- r8_ nvapi- SG. dop_v1_ doo_v1_ dckr_pat_ shpat_ shpss_ sq0atp- sq0csp- " +
	"hvs. lin_api_ ntn_ figd_ PMAK- sntrys_ sntryu_ glsa_ glc_ tskey- pscale_pw_ pscale_tkn_ sbp_ dp.pt. dp.st. ATATT AGE-SECRET-KEY-"

// shapes finds the tokens that can be told by their form alone.
func shapes(text string) (found []Match) {
	const shortest = 20
	for start, end := range runs(text, isNameByte) {
		word := strings.TrimRight(text[start:end], ".")
		inBase64 := start > 0 && strings.IndexByte("+/", text[start-1]) >= 0 && !strings.ContainsAny(word, "_-.")
		if len(word) >= shortest && !inBase64 && hasTokenShape(word) {
			found = append(found, Match{start, start + len(word), "token"})
		}
	}
	return append(found, webhooks(text)...)
}

func hasTokenShape(word string) bool {
	if parts := strings.Split(word, "."); strings.HasPrefix(word, "eyJ") { // A JSON Web Token.
		return len(parts) >= 3 && len(parts[2]) >= 8
	}
	for prefix := range strings.FieldsSeq(tokenPrefixes) {
		body, ok := strings.CutPrefix(word, prefix)
		if !ok || len(body) < 16 || isPlaceholder(body) {
			continue
		}
		if prefix == "AKIA" || prefix == "ASIA" {
			return len(body) == 16 && body == strings.ToUpper(body) && !strings.ContainsAny(body, "_-.")
		}
		// A name such as npm_config_user_agent has no long stretch with a digit.
		for start, end := range runs(body, func(c byte) bool { return isLetter(c) || isDigit(c) }) {
			stretch := body[start:end]
			if len(stretch) >= 12 && strings.ContainsAny(stretch, "0123456789") || len(stretch) >= 20 || looksRandom(body) {
				return true
			}
		}
	}
	return false
}

// webhooks finds the addresses whose last part is all that it takes to post to them.
func webhooks(text string) (found []Match) {
	for _, mark := range []string{"hooks.slack.com/services/", "/api/webhooks/", "api.telegram.org/bot"} {
		for _, at := range occurrences(text, mark) {
			start := at + len(mark)
			end := span(text, start, func(c byte) bool { return isNameByte(c) || c == '/' || c == ':' })
			for first, last := range runs(text[start:end], isNameByte) {
				if looksRandom(text[start+first : start+last]) {
					found = append(found, Match{start + first, start + last, "webhook"})
				}
			}
		}
	}
	return found
}

func occurrences(text, part string) (all []int) {
	for from := 0; ; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return all
		}
		all = append(all, from+i)
		from += i + len(part)
	}
}

// logins finds the password or token in "scheme://user:password@host", and in curl's "-u user:password".
func logins(text string) (found []Match) {
	inLogin := func(c byte) bool { return c > ' ' && !isQuote(c) && strings.IndexByte(`/\<>`, c) < 0 }
	for _, mark := range []string{"://", " -u ", " --user ", " --user=", " --proxy-user ", " --proxy-user="} {
		for _, at := range occurrences(text, mark) {
			start := at + len(mark)
			start += len(quoteAt(text, start))
			login := text[start:span(text, start, inLogin)]
			if mark == "://" && !strings.HasSuffix(text[:at], "http") && !strings.HasSuffix(text[:at], "https") { // A database's password may hold a slash.
				login = text[start:span(text, start, func(c byte) bool { return c == '/' || inLogin(c) })]
			}
			if mark == "://" {
				login = login[:max(strings.LastIndexByte(login, '@'), 0)]
			}
			user, secret, _ := strings.Cut(login, ":")
			if mark == "://" && looksRandom(user) {
				found = append(found, Match{start, start + len(user), "login"})
			}
			port, _, hasPath := strings.Cut(secret, "/")
			if isPort := hasPath && span(port, 0, isDigit) == len(port); !isPort && !strings.Contains(user, "/") && isSecret(password, secret, true) {
				found = append(found, Match{start + len(user) + 1, start + len(login), "password in a login"})
			}
		}
	}
	return found
}

// passwordFlags finds the password after -p, for the programs that take it so.
func passwordFlags(text string) (found []Match) {
	const reach = 200
	for _, at := range append(occurrences(text, "mysql"), occurrences(text, "sshpass")...) {
		line, _, _ := strings.Cut(text[at:min(at+reach, len(text))], "\n")
		flag := strings.Index(line, " -p")
		if flag < 0 {
			continue
		}
		start := at + flag + len(" -p")
		if text[at] == 's' {
			start = span(text, start, isBlank)
		}
		if v, ok := (value{}).extent(text, start); ok && isSecret(password, text[v.start:v.end], false) {
			found = append(found, Match{v.start, v.end, "password"})
		}
	}
	return found
}

// privateKeys finds each line of a key by itself, so that the text keeps its lines.
func privateKeys(text string) (found []Match) {
	const longest = 16 << 10
	for _, at := range occurrences(text, "-----BEGIN ") {
		body := text[at+len("-----BEGIN ") : min(at+longest, len(text))]
		kind, body, _ := strings.Cut(body, "-----")
		if !strings.Contains(kind, "PRIVATE KEY") || strings.Contains(kind, "\n") {
			continue
		}
		offset := at + len("-----BEGIN ") + len(kind) + len("-----")
		body, _, ended := strings.Cut(body, "-----END")
		lines := 0
		for start, end := range runs(body, isBase64Byte) {
			last := ended && lines > 0 && end-start >= 4 && strings.Trim(body[end:], " \r\n\\nr") == ""
			if line := body[start:end]; last || len(line) >= 60 || looksRandom(line) {
				found = append(found, Match{offset + start, offset + end, "private key"})
				lines++
			}
		}
	}
	return found
}
