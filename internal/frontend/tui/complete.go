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
	// moved says that the user has picked the selected one.
	moved   bool
	files   []string
	listing bool
}

// complete brings the menu up to date.
func (m *model) complete() {
	c := &m.completion
	word := m.editor.Word()
	c.choices = nil
	c.selected = 0
	c.moved = false
	switch {
	case strings.HasPrefix(word, "/") && word == m.editor.Shown():
		c.choices = best(m.commandChoices(), ownName(word[1:]))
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
		m.completion.moved = false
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
		folders := map[string]bool{}
		if dir, err := os.Open(start); err == nil {
			defer dir.Close()
			query := grep.Query{Dir: dir, Max: maxFiles, Wants: func(string) bool { return true }, Hidden: func(string) bool { return false }}
			grep.Run(m.ctx, query, func(hit grep.Hit) bool {
				for dir := filepath.Dir(hit.Path); dir != "." && !folders[dir]; dir = filepath.Dir(dir) {
					folders[dir] = true
					files = append(files, dir+"/")
				}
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
		c.moved = true
	case "down", "ctrl+n":
		c.selected = around(c.selected+1, len(c.choices))
		c.moved = true
	case "esc":
		c.choices = nil
	case "tab":
		m.acceptCompletion()
	case "enter":
		return m.completeOnEnter()
	default:
		return false
	}
	return true
}

// completeOnEnter reports whether Enter has only completed the word. It never sends a
// name that the user neither typed nor moved to.
func (m *model) completeOnEnter() bool {
	c := &m.completion
	word := m.editor.Word()
	chosen := c.choices[c.selected].label
	command := strings.HasPrefix(word, "/")
	switch {
	case c.moved && command:
		m.editor.Complete(chosen)
		return false
	case c.moved:
	case command && (IsCommand(word[1:]) || slices.ContainsFunc(m.commandChoices(), func(c choice) bool { return c.label == word })):
		return false
	case !command && (m.exists(word[1:]) || !strings.Contains(strings.ToLower(chosen), strings.ToLower(word[1:]))):
		return false
	}
	m.acceptCompletion()
	return true
}

func (m *model) exists(path string) bool {
	_, err := os.Stat(filepath.Join(m.dir(), path))
	return path != "" && err == nil
}

// acceptCompletion goes on into a folder, and ends any other word.
func (m *model) acceptCompletion() {
	word := m.completion.choices[m.completion.selected].label
	if !strings.HasPrefix(m.editor.Word(), "/") {
		word = "@" + strings.ReplaceAll(word, " ", `\ `)
	}
	if !strings.HasSuffix(word, "/") || word == m.editor.Word() {
		word += " "
	}
	m.editor.Complete(word)
	m.complete()
}

// dir is where relative paths start.
func (m *model) dir() string {
	if m.session != nil {
		return m.session.Dirs().Start
	}
	return cmp.Or(m.Options.Dir, ".")
}
