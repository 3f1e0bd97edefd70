package smallmodel

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const progressKey = "progress"

// progress is what the check knows about the current run.
type progress struct {
	Task string
	// Before holds a digest of each file's diff at the start of the run.
	Before map[string]string
	// Each of the two reminders is given once.
	ToldUnchanged, ToldChanged bool
}

func digest(diff string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(diff))) }

func (c Config) checks(r *hame.Run) bool {
	return active(r) && c.ForUser(r) && !c.Planning(r) && offered(r.Setup().Tools, "write")
}

func (c Config) noteStart(ctx context.Context, r *hame.Run) (session.Jump, error) {
	if !c.checks(r) {
		return session.Continue, nil
	}
	p := progress{Before: map[string]string{}}
	for _, item := range r.State().Items {
		if item.Source == session.SourceUser {
			p.Task = text.Clip(item.Message.Text(), 1000, "")
		}
	}
	changes, _ := c.Changes(ctx, r)
	for path, diff := range changes {
		p.Before[path] = digest(diff)
	}
	return session.Continue, r.Set(progressKey, p)
}

// checkWork sets an answer against what has really changed.
func (c Config) checkWork(ctx context.Context, r *hame.Run) (session.Jump, error) {
	var p progress
	if !c.checks(r) || !r.Get(progressKey, &p) {
		return session.Continue, nil
	}
	changes, err := c.Changes(ctx, r)
	if err != nil {
		return session.Continue, nil
	}
	maps.DeleteFunc(changes, func(path, diff string) bool { return p.Before[path] == digest(diff) })
	var note string
	switch {
	case len(changes) == 0 && !p.ToldUnchanged:
		p.ToldUnchanged = true
		note = "No file has changed. The task is:\n" + p.Task + "\nIf it asks for a change, make it now with a tool. If it only asks a question, answer again."
	case len(changes) > 0 && !p.ToldChanged:
		p.ToldChanged = true
		note = "So far you have changed only: " + strings.Join(slices.Sorted(maps.Keys(changes)), ", ") + ". The task is:\n" + p.Task + "\nIf a part of it is left, do it now with a tool. If not, answer again."
	default:
		return session.Continue, nil
	}
	if err := r.Set(progressKey, p); err != nil {
		return session.Continue, err
	}
	return session.ToModel, r.Note("check", note)
}
