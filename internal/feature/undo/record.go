package undo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/session"
)

const (
	name    = "checkpoint"
	version = 1

	// The names of the session's values. All outlast a rewind.
	spanValue   = name + "/span"
	rewindValue = name + "/rewind"
	savedValue  = name + "/saved"
	waivedValue = name + "/waived"
	// treeValue is how the first release logged spans.
	treeValue = name + "/tree"

	// ImportValue holds the fingerprint of what an imported session was made from. Its
	// imported events end with a note on ImportTopic.
	ImportValue = "import/source"
	ImportTopic = "import"

	// trailing ends the name of the journal that follows a span's calls, in which
	// background jobs go on.
	trailing = "+"
)

// record describes a span. It is logged before the span's first change, and again,
// whole, when there is more to say.
type record struct {
	Version int    `json:"v"`
	Journal string `json:"journal"`
	place
	// MaxBytes is the bound on the store, if it is not the default.
	MaxBytes int64  `json:"max,omitempty"`
	Scans    []scan `json:"scans,omitempty"`
	// Gap says what the span could not record.
	Gap string `json:"gap,omitempty"`
	// BesideJobs are paths that changed after its calls, while an unwatched job ran.
	BesideJobs []string `json:"besideJobs,omitempty"`
	// Wrote names a journal, of this span or the one before, that is not empty.
	Wrote string `json:"wrote,omitempty"`
}

// scan is a pair of snapshots. After is zero until the span has ended.
type scan struct {
	snapshot.Scope
	Before snapshot.ID `json:"before"`
	After  snapshot.ID `json:"after,omitzero"`
	// Only, if set, are all the paths that the span can have changed.
	Only []string `json:"only,omitempty"`
	// Doubtful paths were changed after hame was killed.
	Doubtful []string `json:"doubtful,omitempty"`
}

// treeRecord says that the workspace is Tree. In the first release's spans, By makes
// the changes from here to the next record.
type treeRecord struct {
	Version int         `json:"v"`
	Tree    snapshot.ID `json:"tree"`
	By      string      `json:"by,omitempty"`
	// Paths, if set, are all that By can have changed.
	Paths []string `json:"paths,omitempty"`
	// More adds a call to the record before, with no snapshot in between.
	More bool `json:"more,omitempty"`
}

// rewound is the last rewind, for its undoing.
type rewound struct {
	Version int `json:"v"`
	// Head is the session's last event before it.
	Head         int64 `json:"head"`
	Files        bool  `json:"files"`
	Conversation bool  `json:"conversation"`
	// Path is set if only that file was taken back.
	Path string `json:"path,omitempty"`
	// Key is the Target's, and To the Plan's, so that a repeat after a crash goes to the same point.
	Key   string `json:"key,omitempty"`
	To    int64  `json:"to,omitempty"`
	Point string `json:"point,omitempty"`
}

func stored(name string, value any) *session.Stored {
	encoded, _ := json.Marshal(value) // Only our own plain structs come here.
	return &session.Stored{Name: name, Value: encoded, Lasting: true}
}

// span is a stretch in which the agent or a rewind changed files.
type span struct {
	record
	seq   int64
	began time.Time
	// copy is where a fork has the span's workspace, if not in the same place.
	copy string
}

// history is all of a session's spans.
type history struct {
	spans []*span
	// written are the journals that must exist.
	written map[string]bool
	origin  place
	// imported is the last event that came from another agent, or 0.
	imported int64
}

func readHistory(ctx context.Context, store session.Store, id string) (*history, error) {
	h := &history{written: map[string]bool{}}
	for e, err := range store.Read(ctx, id, 0) {
		if err != nil {
			return nil, err
		}
		readable := true
		switch data := e.Data.(type) {
		case *session.Created:
			h.origin.Workspace = cmp.Or(data.Workspace, data.Dir)
		case *session.Noted:
			if data.Topic == ImportTopic {
				h.imported = e.Seq
			}
		case *session.Stored:
			if data.Name == spanValue {
				readable = h.add(e, data.Value)
			} else if data.Name == treeValue {
				readable = h.addTree(e, data.Value)
			} else if data.Name == copiedValue {
				for _, s := range h.spans {
					readable = readable && json.Unmarshal(data.Value, &s.copy) == nil
				}
			}
		}
		if !readable {
			return nil, fmt.Errorf("event %d holds a checkpoint that this hame cannot read: upgrade hame", e.Seq)
		}
	}
	return h, nil
}

func (h *history) last() *span {
	if len(h.spans) == 0 {
		return &span{}
	}
	return h.spans[len(h.spans)-1]
}

func (h *history) add(e session.Event, value []byte) bool {
	var r record
	if json.Unmarshal(value, &r) != nil || r.Version > version {
		return false
	}
	h.written[r.Wrote] = true
	if last := h.last(); last.Journal == r.Journal {
		last.record = r
	} else {
		h.spans = append(h.spans, &span{record: r, seq: e.Seq, began: e.Time})
	}
	return true
}

func (h *history) addTree(e session.Event, value []byte) bool {
	var r treeRecord
	if json.Unmarshal(value, &r) != nil || r.Version > version {
		return false
	}
	if last := h.last(); last.Journal == "" && last.unfinished() {
		open := &last.Scans[0]
		if !r.More {
			open.After = r.Tree
		} else if open.Only != nil && r.Paths != nil {
			open.Only = append(r.Paths, open.Only...)
			return true
		} else {
			open.Only = nil
			return true
		}
	}
	if r.By != "" {
		first := scan{Scope: snapshot.Scope{Root: h.origin.Workspace}, Before: r.Tree, Only: r.Paths}
		h.spans = append(h.spans, &span{record: record{place: h.origin, Scans: []scan{first}}, seq: e.Seq, began: e.Time})
	}
	return true
}

// unfinished reports snapshots that no other has followed yet.
func (r record) unfinished() bool { return len(r.Scans) > 0 && r.Scans[0].After == snapshot.ID{} }

// closingEvent logs the record again, in the form of its release.
func (r record) closingEvent() *session.Stored {
	if r.Journal == "" {
		return stored(treeValue, treeRecord{Version: version, Tree: r.Scans[0].After})
	}
	return stored(spanValue, r)
}

// mayHaveChanges is quicker than reading the history.
func mayHaveChanges(state *session.State) bool {
	_, logged := state.Values[spanValue]
	_, loggedBefore := state.Values[treeValue]
	_, imported := state.Values[ImportValue]
	return logged || loggedBefore || imported
}

// hasUnfinishedSpan reports that hame was killed between a span's snapshots.
func hasUnfinishedSpan(state *session.State) bool {
	var last record
	var tree treeRecord
	if state.Value(spanValue, &last) {
		return last.unfinished()
	}
	return state.Value(treeValue, &tree) && tree.By != ""
}
