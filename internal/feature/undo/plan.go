package undo

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Target says how far to rewind, and what. Its zero value puts both files and
// conversation back to before the last prompt.
type Target struct {
	// Step goes back to before that step, and Undo to before the last rewind.
	Step int
	Undo bool
	// Files or Conversation alone rewinds only that.
	Files, Conversation bool
}

// Plan is what a rewind will do.
type Plan struct {
	Session string `json:"session"`
	// Point says in words where it goes, and To is the last event that stays.
	Point        string `json:"point"`
	To           int64  `json:"to"`
	Files        bool   `json:"files"`
	Conversation bool   `json:"conversation"`
	Changes      []Item `json:"changes"`
	// Kept is what the agent changed and the rewind will not put back.
	Kept []Item `json:"kept"`
	// Gaps say where changes were not recorded, and so are in neither list.
	Gaps []string `json:"gaps,omitempty"`

	head      int64
	workspace string
	edits     []*edit
	closing   []session.Data
	maxBytes  int64
	// oldest is the first journal that the edits may need.
	oldest string
}

// Item is a path, relative if it is in the workspace. A folder's ends in a slash.
type Item struct {
	Path string `json:"path"`
	// Action is "restore", "recreate" or "remove"; Reason says why there is none.
	Action string `json:"action,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// TargetError says that a session has no such point to go back to.
type TargetError struct{ error }

// String describes the plan for a person.
func (p *Plan) String() string {
	what := "the files and conversation"
	if !p.Files {
		what = "the conversation"
	} else if !p.Conversation {
		what = "the files"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Rewind %s of %s to %s.\n", what, p.Session, p.Point)
	if !p.Files {
		return out.String()
	}
	printItems(&out, p.Changes)
	if len(p.Changes)+len(p.Kept)+len(p.Gaps) == 0 {
		out.WriteString("No file needs to change.\n")
	}
	printItems(&out, p.Kept)
	for _, gap := range p.Gaps {
		fmt.Fprintf(&out, "Not all can be put back: %s.\n", text.Line(gap, 500))
	}
	return out.String()
}

func printItems(out *strings.Builder, items []Item) {
	const maxShown = 200
	for _, item := range items[:min(len(items), maxShown)] {
		fmt.Fprintf(out, "  %-8s  %s", cmp.Or(item.Action, "leave"), text.Line(item.Path, 300))
		if item.Reason != "" {
			out.WriteString(" (" + item.Reason + ")")
		}
		out.WriteString("\n")
	}
	if len(items) > maxShown {
		fmt.Fprintf(out, "  and %d more\n", len(items)-maxShown)
	}
}
