package smallmodel

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	maxFiles   = 5
	maxSymbols = 5
	// maxWords bounds the work for a prompt with a long paste in it.
	maxWords = 500
)

// attachFiles reads, through the gates, the short files that a message names or
// that hold a symbol which it names. A small model would guess at them instead.
func (c Config) attachFiles(ctx context.Context, r *hame.Run, parts []llm.Part) ([]llm.Part, error) {
	if !active(r) || !offered(r.Setup().Tools, "read") {
		return parts, nil
	}
	names, err := c.filesFor(ctx, r, llm.JoinText(parts))
	if err != nil {
		return nil, err
	}
	// All are read before any is noted: a read may pause the run, and then this runs again.
	outputs := make([]hame.Output, len(names))
	for i, name := range names {
		if outputs[i], err = r.CallTool(ctx, "read", map[string]string{"path": name}); err != nil {
			return nil, err
		}
	}
	for i, out := range outputs {
		if out.Failed || out.Media != nil {
			continue
		}
		note := &session.Noted{Topic: "named-file", Parts: []llm.Part{llm.Text("The file " + names[i] + " holds:\n" + text.Fenced("", out.Text))}}
		if err := r.Session().Log().Append(ctx, session.FromProject.Named(names[i]), note); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func (c Config) filesFor(ctx context.Context, r *hame.Run, message string) ([]string, error) {
	var names, symbols []string
	add := func(name string) bool {
		name = path.Clean(name)
		size, ok := c.Readable(r, name)
		if ok && size <= shortFile && len(names) < maxFiles && !slices.Contains(names, name) {
			names = append(names, name)
		}
		return ok
	}
	symbol := regexp.MustCompile(`^(\w*[[:alnum:]]_\w+|\w*[a-z][A-Z]\w*)$`)
	// A word with an @ in front is attached in any case, and so matches nothing here.
	for _, word := range regexp.MustCompile(`[\pL\pN_@./-]+`).FindAllString(message, maxWords) {
		word = strings.TrimRight(word, ".")
		if !add(word) && symbol.MatchString(word) && len(symbols) < maxSymbols {
			symbols = append(symbols, word)
		}
	}
	if symbols == nil || !offered(r.Setup().Tools, "search") {
		return names, nil
	}
	holders, err := filesWith(ctx, r, symbols)
	if len(holders) <= maxFiles {
		for _, name := range holders {
			add(name)
		}
	}
	return names, err
}

// filesWith names the files that hold any of the symbols. It names none if there
// are too many to list.
func filesWith(ctx context.Context, r *hame.Run, symbols []string) (names []string, _ error) {
	out, err := r.CallTool(ctx, "search", map[string]string{"pattern": `\b(` + strings.Join(symbols, "|") + `)\b`})
	if err != nil || out.Failed {
		return nil, err
	}
	for line := range strings.Lines(out.Text) {
		if name, _, ok := strings.Cut(line, ":"); ok && line[0] != '[' && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}
