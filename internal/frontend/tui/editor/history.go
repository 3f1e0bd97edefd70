package editor

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/files/atomicfile"
)

const (
	maxEntries = 1000
	maxEntry   = 16 << 10
)

// History is the earlier prompts, oldest first, and a place among them.
type History struct {
	Entries []Draft
	back    int
	draft   Draft
}

// entry is a line of the history file.
type entry struct {
	Version int `json:"v"`
	Draft
}

// Add makes a message the latest entry.
func (h *History) Add(d Draft) {
	h.Entries = append(slices.DeleteFunc(h.Entries, func(old Draft) bool { return old.Text == d.Text }), d)
	h.Entries = h.Entries[max(0, len(h.Entries)-maxEntries):]
	h.back = 0
}

// Step shows an older entry in e, or a newer one if by is negative. Past the
// newest, what was being typed comes back.
func (h *History) Step(e *Editor, by int) {
	to := h.back + by
	if to < 0 || to > len(h.Entries) {
		return
	}
	if h.back == 0 {
		h.draft = e.Draft()
	}
	h.back = to
	if to == 0 {
		e.Set(h.draft)
	} else {
		e.Set(h.Entries[len(h.Entries)-to])
	}
}

// Load reads a history file, skipping what is damaged, and trims a long one.
func Load(path string) (h History, err error) {
	data, err := settings.ReadFile(path, 64<<20)
	if settings.Missing(err) {
		return h, nil
	}
	lines := bytes.SplitAfter(data, []byte("\n"))
	if len(lines) > 2*maxEntries {
		lines = lines[len(lines)-maxEntries:]
		err = atomicfile.Write(path, bytes.Join(lines, nil), 0o600)
	}
	for _, line := range lines {
		var e entry
		if json.Unmarshal(line, &e) == nil && e.Text != "" {
			h.Add(e.Draft)
		}
	}
	return h, err
}

// Save adds a prompt to a history file that only the user can read. A very
// long one is left out.
func Save(path string, d Draft) error {
	if len(d.Text) > maxEntry {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(entry{1, d}), file.Close())
}
