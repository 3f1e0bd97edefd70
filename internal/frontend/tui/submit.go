package tui

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/llm"
)

// submit acts on a message or a command, and reports whether it was taken.
func (m *model) submit(d editor.Draft, followUp bool) bool {
	if strings.TrimSpace(d.Text) == "" {
		if m.job == nil && m.session != nil && m.dialog == nil && m.session.State().Unfinished() {
			m.resumeRun()
		}
		return true
	}
	line := d.Line()
	if m.dialog != nil && m.isCommand(d) && line != "/quit" {
		m.note("Answer the question first.") // a command could take its place, or its session
		return false
	}
	m.remember(d)
	if command, ok := strings.CutPrefix(line, "!"); ok {
		m.shell(strings.TrimSpace(command))
		return true
	}
	if taken, isCommand := m.command(line); isCommand {
		return taken
	}
	named, err := m.Attach(m.images(d.Typed()))
	for _, image := range named {
		// A message that was given back has its images already.
		if !slices.ContainsFunc(d.Attachments, func(p llm.Part) bool { return bytes.Equal(p.Data, image.Data) }) {
			d.Attachments = append(slices.Clip(d.Attachments), image)
		}
	}
	return m.check(err) && m.send(d, followUp)
}

func (m *model) historyFile() string { return filepath.Join(m.dirs.Data, "history.jsonl") }

// vault knows the secrets that a session here would.
func (m *model) vault() *secrets.Vault {
	var folders []string
	if m.session != nil {
		folders = []string{m.session.Dirs().Workspace, m.session.Dirs().Start}
	}
	return secrets.New(m.dirs.Data, folders...).Add("key", "hame", m.harness.Secrets()...)
}

// remember keeps a message in the history; on disk only if it holds no secret.
func (m *model) remember(d editor.Draft) {
	m.history.Add(d)
	vault := m.vault()
	m.spawn(func() func() {
		if vault.Export(d.Text) != d.Text {
			return nil
		}
		err := editor.Save(m.historyFile(), d)
		return func() { m.check(err) }
	})
}

// images finds the images that a line names. What follows an @ is left to the
// harness, which reads it through the gates.
func (m *model) images(line string) (paths []string) {
	for _, word := range words(line) {
		path, marked := strings.CutPrefix(strings.TrimRight(word, ".,;:!?)"), "@")
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(m.dirs.Home, rest)
		} else if here, _ := os.Getwd(); !filepath.IsAbs(path) && here != m.dir() {
			path = filepath.Join(m.dir(), path)
		}
		if marked || !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path))) {
			continue
		}
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// words splits a line at spaces, apart from those that a terminal quotes or
// escapes when a file is dropped on it.
func words(line string) (all []string) {
	line = strings.NewReplacer(`\ `, "\x00", "\n", " ", "\t", " ").Replace(line)
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		end := " "
		if quote := line[:1]; strings.Contains(`"'`, quote) && strings.Contains(line[1:], quote) {
			end = quote
			line = line[1:]
		}
		var word string
		word, line, _ = strings.Cut(line, end)
		all = append(all, strings.ReplaceAll(word, "\x00", " "))
	}
	return all
}
