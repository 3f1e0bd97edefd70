package undo

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/text"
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

	head    int64
	now     snapshot.ID
	changes []snapshot.Change
}

// Item is a path in the workspace; a folder's ends in a slash.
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
	list(&out, p.Changes)
	if len(p.Changes) == 0 {
		out.WriteString("No file needs to change.\n")
	}
	list(&out, p.Kept)
	fmt.Fprintf(&out, "Snapshots leave out .git, ignored files and files over %d MB: those stay as they are.\n", snapshot.MaxFileBytes>>20)
	return out.String()
}

func list(out *strings.Builder, items []Item) {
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
