package undo

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/session"
)

const (
	name    = "checkpoint"
	version = 1

	// The names of the session's values. All outlast a rewind.
	treeValue   = name + "/tree"
	rewindValue = name + "/rewind"
	savedValue  = name + "/saved"

	byAgent  = "agent"
	byRewind = "rewind"
)

// record says that the workspace is Tree, and who makes the changes from here
// to the next record: By, or else the user.
type record struct {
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
}

func stored(name string, value any) *session.Stored {
	encoded, _ := json.Marshal(value) // Only our own plain structs come here.
	return &session.Stored{Name: name, Value: encoded, Lasting: true}
}

func (r record) event() *session.Stored {
	r.Version = version
	return stored(treeValue, r)
}

// hasOpenSpan reports changes that no snapshot has followed yet.
func hasOpenSpan(state *session.State) bool {
	var last record
	return state.Value(treeValue, &last) && last.By != ""
}

// span is a stretch in which the agent or a rewind changed files.
type span struct {
	seq      int64
	from, to snapshot.ID
	paths    []string
}

// spans reads a session's records. now closes the last span if a run was
// killed in it, or is still going.
func spans(ctx context.Context, store session.Store, id string, now snapshot.ID) ([]span, error) {
	var all []span
	open := false
	for e, err := range store.Read(ctx, id, 0) {
		if err != nil {
			return nil, err
		}
		value, ok := e.Data.(*session.Stored)
		if !ok || value.Name != treeValue {
			continue
		}
		var r record
		if err := json.Unmarshal(value.Value, &r); err != nil || r.Version > version {
			return nil, fmt.Errorf("event %d holds a snapshot that this hame cannot read: upgrade hame", e.Seq)
		}
		last := len(all) - 1
		if open && r.More {
			if all[last].paths != nil && r.Paths != nil {
				r.Paths = append(r.Paths, all[last].paths...)
			} else {
				r.Paths = nil
			}
			all[last].paths = r.Paths
			continue
		}
		if open {
			all[last].to = r.Tree
		}
		open = r.By != ""
		if open {
			all = append(all, span{e.Seq, r.Tree, now, r.Paths})
		}
	}
	return all, nil
}

// changes leaves out what someone else changed meanwhile, where that is known.
func (s span) changes(ctx context.Context, from snapshot.Source) ([]snapshot.Change, error) {
	changes, err := snapshot.Diff(ctx, from, s.from, s.to)
	if s.paths == nil {
		return changes, err
	}
	return slices.DeleteFunc(changes, func(c snapshot.Change) bool {
		return !slices.ContainsFunc(s.paths, func(path string) bool {
			return strings.EqualFold(path, c.Path) || strings.HasPrefix(path, c.Path+"/")
		})
	}), err
}
