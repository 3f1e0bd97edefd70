package tui

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/setup"
	"github.com/hame/hame/internal/frontend/tui/style"
)

func (m *model) trust(string) {
	files, err := settings.Load(m.dirs, m.session.Dirs(), m.Options.Trust)
	if !m.check(err) {
		return
	}
	for _, r := range files.Requests() {
		if !r.Trusted {
			m.offerTrust(files, true, func() {
				m.whenFree(m.renewSandbox)
			})
			return
		}
	}
	m.note("Nothing in this project waits for trust.")
}

// offerTrust asks about the project's files that need trust, and then goes on.
// Unless again is set, a no holds until those files change.
func (m *model) offerTrust(files *settings.Settings, again bool, then func()) {
	requests := slices.DeleteFunc(setup.Requests(files), func(r settings.Request) bool { return r.Trusted })
	description := m.DescribeTrust(requests)
	declined := m.declinedFile(description)
	if _, err := os.Stat(declined); len(requests) == 0 || (err == nil && !again) {
		then()
		return
	}
	m.printRequests(strings.ReplaceAll(description, files.Workspace+"/", ""))
	m.confirmOrSend(&dialog{title: "Trust this project's settings?", cancel: then, choices: []choice{
		{"y", "Yes", "until they change", func() {
			for _, r := range requests {
				m.check(files.Trust(r))
			}
			then()
		}},
		{"n", "No", "work without them; /trust asks again", func() {
			m.check(touch(declined))
			then()
		}},
	}})
}

// printRequests styles an outline of three levels: files, what they want, and its values.
func (m *model) printRequests(outline string) {
	var lines []string
	for line := range strings.Lines(style.Exact(outline)) {
		body := strings.TrimLeft(strings.TrimSuffix(line, "\n"), " ")
		depth := len(line) - len(strings.TrimLeft(line, " "))
		indent := strings.Repeat(" ", 2+min(depth, 8))
		st := []style.Style{m.theme.Bold, "", m.theme.Code}[min(depth/2, 2)]
		lines = append(lines, style.Break(st.On(body), m.log.Width, indent, indent+"  ")...)
	}
	m.log.Print(lines...)
}

// declinedFile exists once the user has refused to trust what is so described.
func (m *model) declinedFile(description string) string {
	return filepath.Join(m.dirs.Data, "declined", fmt.Sprintf("%x", sha256.Sum256([]byte(description))))
}

func touch(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}
