package a2a

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/hame/hame/internal/feature/subagents/remote"
	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// send takes a message in, and returns its task. The message's id is its key.
func (h *handler) send(ctx context.Context, m *a2a.Message) (a2a.TaskID, error) {
	if m == nil || m.ID == "" {
		return "", a2a.NewError(a2a.ErrInvalidParams, "a message with a messageId is needed")
	}
	var message service.Message
	var texts []string
	for _, p := range m.Parts {
		if p == nil || p.Raw() == nil {
			if line := strings.TrimRightFunc(remote.Text(a2a.ContentParts{p}), unicode.IsSpace); line != "" {
				texts = append(texts, line)
			}
		} else if part, err := media.Part(cmp.Or(p.Filename, "a file"), p.Raw()); err != nil {
			return "", a2a.NewError(a2a.ErrUnsupportedContentType, err.Error())
		} else {
			message.Attachments = append(message.Attachments, part)
		}
	}
	message.Text = strings.TrimSpace(strings.Join(texts, "\n"))
	if err := message.Check(); err != nil {
		return "", a2a.NewError(a2a.ErrInvalidParams, err.Error())
	}
	if m.TaskID != "" {
		return m.TaskID, h.reply(ctx, m, message)
	}
	id := m.ContextID
	key := service.NewKey(m.ID, []byte(message.Text))
	err := h.sessions.Check(ctx, id)
	if id == "" || errors.Is(err, session.ErrNotFound) {
		id, err = h.commands.Create(ctx, service.Create{Name: id, Message: &message}, key)
	} else if err == nil {
		err = h.commands.Send(ctx, id, message, key)
	}
	if err != nil {
		return "", a2a.NewError(a2a.ErrServerError, err.Error())
	}
	return h.taskFor(ctx, id, key)
}

// taskFor names the run that read a message, or else the latest, which is about to.
// A repeated message thus gets its own task, whatever has been sent since.
func (h *handler) taskFor(ctx context.Context, id string, key service.Key) (a2a.TaskID, error) {
	receipt, err := key.FindStored(ctx, h.sessions.Store, id)
	if receipt == nil {
		return "", cmp.Or(err, a2a.ErrTaskNotFound)
	}
	run := receipt.Run
	for e, err := range h.sessions.Store.Read(ctx, id, receipt.Seq) {
		if err != nil {
			return "", err
		}
		switch d := e.Data.(type) {
		case *session.Started:
			run = e.Seq
		case *session.Admitted:
			if d.Seq == receipt.Seq {
				return taskID(id, run), nil
			}
		}
	}
	return taskID(id, run), nil
}

// reply answers what a task asks, or steers one that works.
func (h *handler) reply(ctx context.Context, m *a2a.Message, message service.Message) error {
	id, state, current, err := h.find(ctx, m.TaskID)
	if err != nil {
		return err
	}
	key := service.NewKey(m.ID, []byte(message.Text))
	// A repeated yes must not answer the task's next question.
	if receipt, err := key.FindStored(ctx, h.sessions.Store, id); receipt != nil || err != nil {
		return err
	}
	pending := state.Pending()
	yes := agrees(message.Text)
	switch status := taskOf(id, state, current).Status.State; {
	case status.Terminal():
		return a2a.NewError(a2a.ErrUnsupportedOperation, "the task is over; send the message with its contextId alone")
	case status == a2a.TaskStateWorking:
		message.As = service.Steer
		return h.commands.Send(ctx, id, message, key)
	case len(pending) == 0 && yes:
		return h.commands.Resume(ctx, id, key)
	case len(pending) == 0:
		return h.commands.Cancel(ctx, id, key)
	case pending[0].Text != "":
		return h.commands.Answer(ctx, id, pending[0].ID, session.Answer{Allow: true, Text: message.Text}, key)
	}
	for _, q := range pending {
		if q.Text == "" && err == nil {
			err = h.commands.Answer(ctx, id, q.ID, session.Answer{Allow: yes, Text: message.Text}, key)
			key = ""
		}
	}
	return err
}

// agrees takes only a plain yes for one: "yes, but…" is not consent to the call as it is.
func agrees(answer string) bool {
	return slices.Contains([]string{"y", "yes", "approve", "approved", "allow", "ok"}, strings.Trim(strings.ToLower(answer), " .!\n"))
}
