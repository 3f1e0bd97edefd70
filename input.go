package hame

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Input is a message from the user.
type Input struct {
	Text        string
	Attachments []llm.Part
	// Pasted holds the byte ranges of Text that were pasted. They are only text: a
	// command or an @file in them has no effect.
	Pasted [][2]int
	// Schema is a JSON Schema that the run's answer must fit.
	Schema json.RawMessage
	// Key is logged with the message, so that a sender can avoid repeating it.
	Key string
}

func (in Input) checkSchema() error {
	if in.Schema == nil {
		return nil
	}
	if _, err := schema.Compile(in.Schema); err != nil {
		return fmt.Errorf("the schema is not valid: %w", err)
	}
	return nil
}

// queued returns nil for an empty input.
func (in Input) queued(followUp bool) *session.Queued {
	parts := validParts(in.Text, in.Attachments)
	if len(parts) == 0 {
		return nil
	}
	return &session.Queued{Parts: parts, Pasted: in.Pasted, FollowUp: followUp, Schema: in.Schema, Key: in.Key}
}

// Steer queues a message that the model sees at its next step. If the run ends
// first, the message waits for the next Run.
func (s *Session) Steer(ctx context.Context, in Input) error {
	if in.Schema != nil {
		return errors.New("only a message that starts a run can have a schema: use FollowUp")
	}
	return s.queue(ctx, in.queued(false))
}

// FollowUp queues a message that starts a new run once this one is done. If the
// run stops short of that, the message waits until it has been resumed.
func (s *Session) FollowUp(ctx context.Context, in Input) error {
	if err := in.checkSchema(); err != nil {
		return err
	}
	return s.queue(ctx, in.queued(true))
}

// Withdraw takes back a message of State().Queue, by its Seq. It fails with
// session.ErrNotQueued once a run has taken the message up.
func (s *Session) Withdraw(ctx context.Context, seq int64) error { return s.log.Withdraw(ctx, seq) }

func (s *Session) queue(ctx context.Context, queued *session.Queued) error {
	if queued == nil {
		return errors.New("the message is empty")
	}
	if err := s.Create(ctx); err != nil {
		return err
	}
	if name := s.State().Created.Workflow; name != "" {
		return fmt.Errorf("session %q belongs to the workflow %q, which takes no messages", s.ID(), name)
	}
	return s.log.Append(ctx, s.inputOrigin(), queued)
}

// start logs the beginning of a run, or the resumption of an unfinished one.
func (s *Session) start(ctx context.Context, in Input) error {
	if err := errors.Join(in.checkSchema(), s.checkWorkflow()); err != nil {
		return err
	}
	budget := s.agent.budget()
	if queued := in.queued(false); queued != nil {
		if err := errors.Join(s.Create(ctx), s.skipForNewPrompt(ctx)); err != nil {
			return err
		}
		return s.log.Append(ctx, s.inputOrigin(), queued, &session.Started{Budget: budget, Schema: in.Schema})
	}
	state := s.State()
	switch {
	case state.Run.Seq > 0 && state.Run.Status != session.Done:
		events := append(s.withdrawals(), &session.Resumed{Budget: budget, Schema: in.Schema})
		return s.log.Append(ctx, s.inputOrigin(), events...)
	case len(state.Queue) > 0:
		return s.log.Append(ctx, s.inputOrigin(), &session.Started{Prompt: state.Queue[0].Seq, Budget: budget, Schema: in.Schema})
	case state.Run.Seq == 0:
		return ErrNoPrompt
	}
	return nil
}

// follow starts a run for the first waiting message, unless it was just withdrawn.
func (s *Session) follow(ctx context.Context) error {
	return s.log.Update(ctx, s.inputOrigin(), func(state *session.State) ([]session.Data, error) {
		if len(state.Queue) == 0 {
			return nil, nil
		}
		return []session.Data{&session.Started{Prompt: state.Queue[0].Seq, Budget: s.agent.budget()}}, nil
	})
}

// resume goes on with a run whose questions have been answered.
func (s *Session) resume(ctx context.Context) error {
	return s.log.Append(ctx, session.FromHarness, &session.Resumed{Budget: s.State().Run.Budget})
}

// inputOrigin keeps a subagent's task from passing for the user's own words.
func (s *Session) inputOrigin() session.Origin {
	if s.parent != nil {
		return session.FromModel.Named("parent")
	}
	return session.FromUser
}

// admit moves the first waiting message into the conversation.
func (s *Session) admit(ctx context.Context) error {
	if err := s.configure(ctx); err != nil {
		return err
	}
	queue := s.State().Queue
	first := slices.IndexFunc(queue, func(w session.Waiting) bool { return !w.FollowUp })
	if first < 0 {
		return nil // withdrawn this very moment
	}
	waiting := queue[first]
	parts := waiting.Parts
	for _, m := range s.layers {
		if m.OnInput == nil {
			continue
		}
		run := s.runFor(m.Name, fmt.Sprint("on_input ", waiting.Seq))
		changed, err := m.OnInput(ctx, run, slices.Clone(parts))
		if err != nil {
			return s.dropInput(ctx, run, waiting.Seq, err)
		}
		parts = changed
	}
	admitted := &session.Admitted{Seq: waiting.Seq}
	if !reflect.DeepEqual(parts, waiting.Parts) {
		admitted.Parts = validParts("", parts)
		if admitted.Parts == nil {
			admitted.Dropped = "middleware left nothing of it"
		}
	}
	return s.log.Update(ctx, session.FromHarness, func(state *session.State) ([]session.Data, error) {
		if !slices.ContainsFunc(state.Queue, func(w session.Waiting) bool { return w.Seq == waiting.Seq }) {
			return nil, nil // withdrawn while the hooks ran
		}
		return []session.Data{admitted}, nil
	})
}

// dropInput ends the run if the message was its prompt, and else goes on. A
// message whose hook was only interrupted stays in the queue.
func (s *Session) dropInput(ctx context.Context, by *Run, seq int64, cause error) error {
	if ctx.Err() != nil || waitsForPerson(cause) {
		return cause
	}
	if err := s.log.Append(ctx, by.origin, &session.Admitted{Seq: seq, Dropped: cause.Error()}); err != nil {
		return err
	}
	if s.State().Run.Phase == session.Beginning {
		return cause
	}
	return by.Notice("Your message was not passed on: " + cause.Error())
}
