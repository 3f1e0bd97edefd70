package a2a

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/session"
)

// A context is a session, and a task is one of its runs: "SESSION:SEQ". So the
// log is the only store of tasks, and they outlive the server.

func taskID(id string, run int64) a2a.TaskID { return a2a.TaskID(fmt.Sprintf("%s:%d", id, run)) }

// find returns a task's session, and the last state of its run. current says that
// no later run has begun.
func (h *handler) find(ctx context.Context, task a2a.TaskID) (id string, state *session.State, current bool, err error) {
	at := strings.LastIndexByte(string(task), ':')
	id = string(task[:max(at, 0)])
	run, _ := strconv.ParseInt(string(task[at+1:]), 10, 64)
	if err := h.sessions.Check(ctx, id); run < 1 || errors.Is(err, session.ErrNotFound) {
		return "", nil, false, a2a.ErrTaskNotFound
	} else if err != nil {
		return "", nil, false, err
	}
	state, err = session.Load(ctx, h.sessions.Store, id)
	if err != nil || state.Run.Seq == run {
		return id, state, true, err
	}
	for m, err := range session.History(ctx, h.sessions.Store, id) {
		if err != nil || m.Before.Run.Seq == run && m.After.Run.Seq != run {
			return id, m.Before, false, err
		}
	}
	return "", nil, false, a2a.ErrTaskNotFound
}

func taskOf(id string, state *session.State, current bool) *a2a.Task {
	r := hame.ResultOf(id, state)
	task := &a2a.Task{ID: taskID(id, state.Run.Seq), ContextID: id, Status: a2a.TaskStatus{Timestamp: &state.Time}}
	say := func(state a2a.TaskState, parts ...*a2a.Part) {
		task.Status.State = state
		task.Status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, task, parts...)
	}
	switch {
	case r.Status == session.Done:
		task.Status.State = a2a.TaskStateCompleted
		task.Artifacts = []*a2a.Artifact{{ID: "answer", Name: "answer", Parts: a2a.ContentParts{a2a.NewTextPart(r.Text)}}}
	case r.Status == session.Failed || r.Status == session.Limit || r.Status == session.Halted:
		say(a2a.TaskStateFailed, a2a.NewTextPart(strings.TrimSpace(r.Reason+"\n"+r.Account)))
	case r.Status == session.Cancelled || !current:
		task.Status.State = a2a.TaskStateCanceled
	case len(r.Pending) > 0:
		say(a2a.TaskStateInputRequired, a2a.NewTextPart(asking(r.Pending)), a2a.NewDataPart(map[string]any{"pending": r.Pending}))
	case r.Status == session.Paused && r.Cause != session.CauseQuestion:
		say(a2a.TaskStateInputRequired, a2a.NewTextPart(r.Reason+"\nAnswer yes to go on."))
	default:
		task.Status.State = a2a.TaskStateWorking
	}
	return task
}

func asking(pending []session.Question) string {
	if q := pending[0]; q.Text != "" && len(q.Choices) > 0 {
		return q.Text + "\nChoices: " + strings.Join(q.Choices, " | ")
	} else if q.Text != "" {
		return q.Text
	}
	lines := []string{"May these run? Answer yes, or no and why."}
	for _, q := range pending {
		if q.Text == "" {
			lines = append(lines, fmt.Sprintf("- %s (%s)", narrate.Call(q.Tool, q.Args), q.Reason))
		}
	}
	return strings.Join(lines, "\n")
}
