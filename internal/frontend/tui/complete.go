package tui

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/grep"
)

const (
	maxFiles   = 50_000
	maxMatches = 100
)

// completion is the menu below the prompt, for the word at the cursor.
type completion struct {
	choices  []choice
	selected int
	files    []string
	listing  bool
}

// complete brings the menu up to date.
func (m *model) complete() {
	c := &m.completion
	word := m.editor.Word()
	c.choices = nil
	c.selected = 0
	switch {
	case strings.HasPrefix(word, "/") && word == m.editor.Shown():
		c.choices = best(m.commandChoices(), word[1:])
	case strings.HasPrefix(word, "@"):
		if word == "@" || c.files == nil {
			m.listFiles()
		}
		m.matchFiles()
	}
}

func (m *model) matchFiles() {
	if query, ok := strings.CutPrefix(m.editor.Word(), "@"); ok {
		all := make([]choice, len(m.completion.files))
		for i, file := range m.completion.files {
			all[i].label = file
		}
		m.completion.choices = best(all, query)
		m.completion.selected = 0
	}
}

// listFiles reads the names of the files that git does not ignore.
func (m *model) listFiles() {
	if m.completion.listing {
		return
	}
	m.completion.listing = true
	start := m.dir()
	m.spawn(func() func() {
		files := []string{}
		if dir, err := os.Open(start); err == nil {
			defer dir.Close()
			query := grep.Query{Dir: dir, Max: maxFiles, Wants: func(string) bool { return true }, Hidden: func(string) bool { return false }}
			grep.Run(m.ctx, query, func(hit grep.Hit) bool {
				files = append(files, hit.Path)
				return len(files) < maxFiles
			})
		}
		return func() {
			m.completion.files = files
			m.completion.listing = false
			m.matchFiles()
		}
	})
}

// best returns the choices whose labels match, the closest first.
func best(all []choice, query string) []choice {
	var ranks [4][]choice
	query = strings.ToLower(query)
	for _, c := range all {
		label := strings.ToLower(c.label)
		rank := 3
		switch base := filepath.Base(label); {
		case base == query || label == query:
			rank = 0
		case strings.HasPrefix(base, query):
			rank = 1
		case strings.Contains(label, query):
			rank = 2
		case !scattered(label, query):
			continue
		}
		if len(ranks[rank]) < maxMatches {
			ranks[rank] = append(ranks[rank], c)
		}
	}
	return slices.Concat(ranks[:]...)
}

// scattered reports whether s has the letters of query, in order.
func scattered(s, query string) (found bool) {
	for _, r := range query {
		_, s, found = strings.Cut(s, string(r))
		if !found {
			return false
		}
	}
	return true
}

// completionKey reports whether the menu used the key.
func (m *model) completionKey(name string) bool {
	c := &m.completion
	if len(c.choices) == 0 {
		return false
	}
	switch name {
	case "up", "ctrl+p":
		c.selected = around(c.selected-1, len(c.choices))
	case "down", "ctrl+n":
		c.selected = around(c.selected+1, len(c.choices))
	case "esc":
		c.choices = nil
	case "tab", "enter":
		word := c.choices[c.selected].label
		command := strings.HasPrefix(m.editor.Word(), "/")
		if !command {
			word = "@" + strings.ReplaceAll(word, " ", `\ `)
		}
		typed := word == m.editor.Word()
		c.choices = nil
		if name == "enter" && (command || typed) {
			m.editor.Complete(word)
			return false // Enter goes on to send it
		}
		m.editor.Complete(word + " ")
	default:
		return false
	}
	return true
}

// dir is where relative paths start.
func (m *model) dir() string {
	if m.session != nil {
		return m.session.Dirs().Start
	}
	return cmp.Or(m.Options.Dir, ".")
}
