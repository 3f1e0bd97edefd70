package slash

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/hame/hame/internal/text"
)

var (
	inlineShell = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?ms)^```!\\s*\n(.*?)\n```$|(?:^|[ \t])!`([^`\n]+)`")
	})
	placeholder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$(?:ARGUMENTS\[\d+\]|\{[^{}\n]*\}|\d+|@|[A-Za-z_]\w*)`)
	})
)

// Template is the body of a command.
type Template struct {
	Body string
	// Names name the arguments in order. Variables are such as CLAUDE_PROJECT_DIR.
	Names     []string
	Variables map[string]string
	// Shell runs what stands in !`…`.
	Shell func(command string) (output string, err error)
}

// filling is one expansion.
type filling struct {
	Template
	args  string
	words []string
	first int // the number of the first argument
	used  bool
}

// Expand works in one pass, so that neither arguments nor output can add a command.
func (t Template) Expand(args string) (string, error) {
	f := &filling{Template: t, args: args, words: words(args), first: 1}
	if slices.Contains(placeholder().FindAllString(inlineShell().ReplaceAllString(t.Body, ""), -1), "$0") {
		f.first = 0
	}
	var out strings.Builder
	at := 0
	for _, m := range inlineShell().FindAllStringSubmatchIndex(t.Body, -1) {
		start := m[0]
		command := t.Body[max(m[2], m[4]):max(m[3], m[5])]
		if m[4] >= 0 {
			start = m[4] - len("!`")
		}
		output, err := t.Shell(f.fillCommand(command))
		if err != nil {
			return "", err
		}
		out.WriteString(f.fill(t.Body[at:start]) + strings.TrimRight(output, "\n"))
		at = m[1]
	}
	out.WriteString(f.fill(t.Body[at:]))
	if !f.used && args != "" {
		out.WriteString("\n\nARGUMENTS: " + args)
	}
	return out.String(), nil
}

func (f *filling) fill(s string) string {
	return placeholder().ReplaceAllStringFunc(s, func(name string) string {
		if name == "$ARGUMENTS" {
			f.used = true
			return f.args
		}
		if words, ok := f.value(name); ok {
			return strings.Join(words, " ")
		}
		return name
	})
}

// fillCommand quotes what it puts in, so that it stays text to the shell.
func (f *filling) fillCommand(command string) string {
	var out strings.Builder
	at := 0
	for _, m := range placeholder().FindAllStringIndex(command, -1) {
		name := command[m[0]:m[1]]
		quote := openQuote(command[:m[0]])
		if quote == `\` || quote == "'" && unicode.IsDigit(rune(name[1])) { // such as awk's $1
			continue
		}
		words, ok := f.value(name)
		if !ok {
			continue
		}
		if quote != "" {
			words = []string{strings.Join(words, " ")}
		}
		var quoted []string
		for _, word := range words {
			quoted = append(quoted, text.Quote(word))
		}
		out.WriteString(command[at:m[0]] + quote + strings.Join(quoted, " ") + quote)
		at = m[1]
	}
	return out.String() + command[at:]
}

// openQuote returns the quotation mark, or backslash, that is in force after s.
func openQuote(s string) (quote string) {
	for i := 0; i < len(s); i++ {
		switch c := s[i : i+1]; {
		case c == `\` && quote != "'":
			i++
			if i == len(s) {
				return c
			}
		case c == quote:
			quote = ""
		case quote == "" && (c == "'" || c == `"`):
			quote = c
		}
	}
	return quote
}

// value returns the words that a placeholder stands for. A number with no argument
// stands for itself, since it may be a price.
func (f *filling) value(written string) (words []string, ok bool) {
	name := strings.Trim(written, "${}")
	if value, ok := f.Variables[name]; ok {
		return []string{value}, true
	}
	defer func() { f.used = f.used || ok }()
	from := func(i, n int) []string {
		i = min(max(i, 0), len(f.words))
		return f.words[i : i+min(max(n, 0), len(f.words)-i)]
	}
	number := func(s string) int {
		n, _ := strconv.Atoi(s)
		return n
	}
	name, otherwise, hasDefault := strings.Cut(name, ":-")
	if i := slices.Index(f.Names, name); i >= 0 {
		words = from(i, 1)
		ok = true
	} else if name == "@" || name == "ARGUMENTS" {
		words = f.words
		ok = true
	} else if index, found := strings.CutPrefix(name, "ARGUMENTS["); found {
		words = from(number(strings.TrimSuffix(index, "]")), 1)
		ok = true
	} else if span, found := strings.CutPrefix(name, "@:"); found {
		start, length, _ := strings.Cut(span, ":")
		words = from(number(start)-1, cmp.Or(number(length), len(f.words)))
		ok = true
	} else if n, err := strconv.Atoi(name); err == nil && n >= f.first {
		words = from(n-f.first, 1)
		ok = len(words) > 0 || hasDefault
	}
	if ok && hasDefault && len(words) == 0 {
		words = []string{otherwise}
	}
	return words, ok
}

// words splits at spaces. A quotation that starts a word, and is closed, is one word.
func words(s string) (all []string) {
	for s = strings.TrimSpace(s); s != ""; s = strings.TrimSpace(s) {
		if (s[0] == '"' || s[0] == '\'') && strings.Contains(s[1:], s[:1]) {
			word, rest, _ := strings.Cut(s[1:], s[:1])
			all = append(all, word)
			s = rest
			continue
		}
		end := strings.IndexFunc(s, unicode.IsSpace)
		if end < 0 {
			end = len(s)
		}
		all = append(all, s[:end])
		s = s[end:]
	}
	return all
}
