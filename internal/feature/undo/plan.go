package undo

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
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
	// Message goes back to before a message of the user's, by the Seq of its session.Item.
	Message int64
	// Path takes back only that file. With no other point it goes back to the session's start.
	Path string
	// Files or Conversation alone rewinds only that.
	Files, Conversation bool
	// Key names the request. If a rewind with that key was cut short, the plan finishes it.
	Key string
}

// Plan is what a rewind will do.
type Plan struct {
	// ID is the same for two plans only if they do the same to the same session and files.
	ID      string `json:"id"`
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
	// Messages are what the user said, or queued, that the rewind takes away, in order.
	Messages []Message `json:"messages,omitempty"`

	path string
	key  string
	// resumed is the rewind that this plan finishes, if any.
	resumed   *rewound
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
	// Action is "restore", "recreate" or "remove"; Reason says why there is none, or how far it goes.
	Action string `json:"action,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// TargetError says that a session has no such point to go back to.
type TargetError struct{ error }

// Resumes reports whether the plan is the rest of a rewind that was begun.
func (p *Plan) Resumes() bool { return p.resumed != nil }

// intent is the event that comes before the rewind's first effect.
func (p *Plan) intent() session.Data {
	if p.resumed != nil {
		return stored(rewindValue, p.resumed)
	}
	return stored(rewindValue, rewound{version, p.head, p.Files, p.Conversation, p.path, p.key, p.To, p.Point})
}

// identify sets the ID, from all that a person is shown and the state of each file to be replaced.
func (p *Plan) identify(state *session.State) {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(p) // Plain data, into a hash.
	fmt.Fprintln(sum, state.Run.Seq, state.Steps)
	for _, e := range p.edits {
		fmt.Fprintln(sum, e.path, e.now.Kind, e.now.Perm)
		if e.now.HasContent() {
			fmt.Fprintln(sum, e.now.Stamp)
		}
	}
	p.ID = hex.EncodeToString(sum.Sum(nil)[:12])
}

// String describes the plan for a person.
func (p *Plan) String() string {
	what := "the files and conversation"
	if !p.Files {
		what = "the conversation"
	} else if p.path != "" {
		what = text.Line(p.path, 300)
	} else if !p.Conversation {
		what = "the files"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Rewind %s of %s to %s.\n", what, p.Session, p.Point)
	for _, m := range p.Messages {
		if m.Queued {
			fmt.Fprintf(&out, "A queued message is taken back: %s\n", text.Line(m.Text, 200))
		}
	}
	if !p.Files {
		return out.String()
	}
	printItems(&out, foldFolders(p.Changes))
	if len(p.Changes)+len(p.Kept)+len(p.Gaps) == 0 {
		out.WriteString("No file needs to change.\n")
	}
	printItems(&out, p.Kept)
	for _, gap := range p.Gaps {
		fmt.Fprintf(&out, "Not all can be put back: %s.\n", text.Line(gap, 500))
	}
	return out.String()
}

// foldFolders gives one line to a large folder that goes or comes back whole, so that a
// build's output does not bury the files that matter.
func foldFolders(items []Item) (folded []Item) {
	const mostListed = 5
	inside := map[string]int{}
	for _, item := range items {
		for _, folder := range foldersAbove(item.Path) {
			inside[folder]++
		}
	}
	whole := map[string]bool{}
	for _, item := range items {
		if slices.ContainsFunc(foldersAbove(item.Path), func(folder string) bool { return whole[folder] }) {
			continue
		}
		if item.Action != "restore" && inside[item.Path] > mostListed {
			whole[item.Path] = true
			item.Reason = fmt.Sprintf("with the %d files and folders in it", inside[item.Path])
		}
		folded = append(folded, item)
	}
	return folded
}

// foldersAbove returns the folders of an Item's path, each with its slash.
func foldersAbove(path string) (folders []string) {
	for i, c := range strings.TrimSuffix(path, "/") {
		if c == '/' {
			folders = append(folders, path[:i+1])
		}
	}
	return folders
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
