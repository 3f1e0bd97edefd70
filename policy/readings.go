package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hame/hame/session"
)

var errUnknownTool = errors.New("names no known tool")

// Validate returns an error that names each deny or ask rule which cannot take effect.
// A guard that is not in force should stop the program, where Add only warns.
func (p *Policy) Validate(rules ...Rule) (err error) {
	for _, given := range rules {
		if given.Verdict == session.Allow {
			continue
		}
		compiled, failure := p.compileAll(given)
		// Settings that are shared with other agents may deny tools that hame does not have.
		foreignTool := errors.Is(failure, errUnknownTool) && !slices.ContainsFunc(compiled, func(r rule) bool { return r.spec != "" })
		if failure != nil && !foreignTool {
			err = errors.Join(err, fmt.Errorf("the %s rule %q%s %w; correct it or take it out", given.Verdict, given.Text, given.from(), failure))
		}
	}
	return err
}

// Understands fails for a rule that Add would warn of.
func (p *Policy) Understands(given Rule) error {
	if _, err := p.compileAll(given); err != nil {
		return fmt.Errorf("the %s rule %q %w", given.Verdict, given.Text, err)
	}
	return nil
}

// compileAll reads an allow rule to the letter. A rule that restricts holds under every
// reading, since one that is misread would guard nothing.
func (p *Policy) compileAll(given Rule) (all []rule, failure error) {
	if given.Verdict == session.Allow {
		r, err := p.compile(given, given.Text)
		if r.tool != "" {
			all = append(all, r)
		}
		return all, err
	}
	for _, text := range splitOutside(unquote(plainSpaces(given.Text)), ",;\n", '(', ')') {
		text = unquote(text)
		name, spec, hasSpec := strings.Cut(text, "(")
		forms := []string{text}
		if spec, closed := strings.CutSuffix(spec, ")"); hasSpec && closed {
			if before, _, again := strings.Cut(spec, "("); again && strings.Contains(before, ")") {
				return all, errors.New("cannot hold: give each rule by itself")
			}
			for _, reading := range readings(spec) {
				forms = append(forms, name+"("+reading+")")
			}
		}
		var errs []error
		for _, form := range slices.Compact(forms) {
			r, err := p.compile(given, form)
			errs = append(errs, err)
			if r.tool != "" {
				all = append(all, r)
			}
		}
		if !slices.Contains(errs, nil) {
			failure = errs[0]
		}
	}
	return all, failure
}

// plainSpaces undoes what a web page or a word processor does to spaces.
func plainSpaces(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, text)
}

func unquote(text string) string {
	const quotes = "\"'`“”‘’"
	text = strings.TrimSpace(text)
	if inner := strings.Trim(text, quotes); !strings.HasPrefix(text, inner) && !strings.HasSuffix(text, inner) && !strings.ContainsAny(inner, quotes) {
		return strings.TrimSpace(inner)
	}
	return text
}

// splitOutside splits at the separators that no brackets enclose, and drops empty parts.
func splitOutside(text, separators string, open, close rune) (parts []string) {
	depth := 0
	start := 0
	for i, r := range text {
		switch {
		case r == open:
			depth++
		case r == close:
			depth--
		case depth == 0 && strings.ContainsRune(separators, r):
			parts = append(parts, text[start:i])
			start = i + 1
		}
	}
	parts = slices.DeleteFunc(append(parts, text[start:]), func(part string) bool { return strings.TrimSpace(part) == "" })
	if len(parts) == 0 {
		return []string{text}
	}
	return parts
}

// readings returns a specifier without its quotes, as a list, and with its braces expanded.
func readings(spec string) (all []string) {
	const most = 256
	items := splitOutside(spec, ",", '{', '}')
	isPath := func(word string) bool { return strings.IndexAny(unquote(word), ".*~/") == 0 && word != "*" }
	if words := strings.FieldsFunc(spec, func(r rune) bool { return r == ' ' || r == '|' }); len(items) == 1 && len(words) > 1 &&
		!slices.ContainsFunc(words, func(word string) bool { return !isPath(word) }) {
		items = words
	}
	for len(items) > 0 && len(all) < most {
		item := unquote(items[0])
		items = items[1:]
		for _, argument := range []string{"file_path:", "path:", "command:"} {
			item = strings.TrimPrefix(item, argument)
		}
		open := strings.LastIndexByte(item, '{')
		length := strings.IndexByte(item[max(open, 0):], '}')
		if open < 0 || length < 0 || !strings.Contains(item[open:open+length], ",") || len(items) > most {
			all = append(all, item)
			continue
		}
		for choice := range strings.SplitSeq(item[open+1:open+length], ",") {
			items = append(items, item[:open]+strings.TrimSpace(choice)+item[open+length+1:])
		}
	}
	// A lone star from a list would deny the whole tool.
	return slices.DeleteFunc(all, func(item string) bool { return item == "" || item == "*" && unquote(spec) != "*" })
}
