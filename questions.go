package hame

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// askTimeout is how long a running call waits for a person.
const askTimeout = 10 * time.Minute

// idSuffix tells a question from another with the same id.
const idSuffix = "_2"

// Answer answers the pending question with that id. A paused run goes on at
// the next Run.
func (s *Session) Answer(ctx context.Context, id string, answer session.Answer) error {
	_, err := s.log.Answer(ctx, id, answer)
	return err
}

// ask logs questions for a call, each under an id that no other has.
func (s *Session) ask(ctx context.Context, j *job, questions []session.Question) error {
	if j.FromProgram {
		return s.askLive(ctx, j, questions)
	}
	return s.log.Update(ctx, session.FromHarness, func(state *session.State) ([]session.Data, error) {
		asked := &session.Asked{Call: j.ID}
		pending := state.Pending()
		for _, q := range questions {
			if q.Tool == "" {
				q.Tool = j.Tool.Name
				q.Args = j.Args
			}
			q.ID = cmp.Or(q.ID, j.ID)
			// A late or repeated answer to an earlier approval must not fit this one.
			for (q.ID != j.ID && state.UsedCallID(q.ID)) || hasID(pending, q.ID) || q.Text == "" && hasID(j.Questions, q.ID) {
				q.ID += idSuffix
			}
			q.Answer = nil
			q.Args = objectOr(q.Args)
			asked.Questions = append(asked.Questions, q)
			pending = append(pending, q)
		}
		return []session.Data{asked}, nil
	})
}

// askLive waits for the answers, and keeps them with the call for its next try.
func (s *Session) askLive(ctx context.Context, j *job, questions []session.Question) error {
	for _, q := range questions {
		if q.Tool == "" {
			q.Tool = j.Tool.Name
			q.Args = j.Args
		}
		answer, err := s.Ask(ctx, q)
		if err != nil {
			why := fmt.Sprintf("Not run: it needs an answer from the user (%s), and %v. A call that you make yourself can wait for one.",
				cmp.Or(q.Reason, q.Text), err)
			refusal := session.Decision{Verdict: session.Deny, Basis: session.ByAnswer, Reason: err.Error(), Rule: q.Rule, Source: q.Source}
			return errors.Join(s.log.Append(ctx, session.FromHarness, decided(j.Call, refusal)), s.endCall(ctx, j.ID, session.CallDenied, why))
		}
		q.Answer = &answer
		j.Questions = append(slices.Clip(j.Questions), q)
	}
	return nil
}

func hasID(questions []session.Question, id string) bool {
	return slices.ContainsFunc(questions, func(q session.Question) bool { return q.ID == id })
}

// pause has the first pending question answered, or else stops the run for it.
func (s *Session) pause(ctx context.Context) error {
	pending := s.State().Pending()
	switch {
	case len(pending) == 0:
		return nil // answered this very moment
	case s.agent.Approve != nil:
		return s.approveOrPause(ctx, pending[0])
	case s.agent.Asking == Refuse:
		return s.refuse(ctx, pending)
	}
	return pauseFor(pending[0])
}

func pauseFor(q session.Question) *Stop {
	reason := "waiting for an answer: " + text.Line(q.Text, 200)
	if q.Text == "" {
		reason = fmt.Sprintf("waiting for approval of %s %s", q.Tool, text.Line(text.MainArgument(q.Args), 200))
	}
	return &Stop{Status: session.Paused, Cause: session.CauseQuestion, Reason: reason}
}

// waitsForPerson reports whether err only says that a question is unanswered.
func waitsForPerson(err error) bool {
	stop, ok := errors.AsType[*Stop](err)
	return ok && stop.Cause == session.CauseQuestion || errors.Is(err, errWaiting)
}

func (s *Session) refuse(ctx context.Context, pending []session.Question) error {
	for _, q := range pending {
		no := session.Answer{Text: ErrUnattended.Error()}
		if q.Reason != "" {
			no.Text += ", and " + q.Reason
		}
		if err := s.log.Append(ctx, session.FromHarness, &session.Answered{ID: q.ID, Answer: no}); err != nil {
			return err
		}
	}
	return nil
}

// approveOrPause leaves the question pending if Agent.Approve has no answer.
func (s *Session) approveOrPause(ctx context.Context, q session.Question) error {
	if err := s.approve(ctx, q); err != nil {
		return errors.Join(pauseFor(q), err)
	}
	return nil
}

// approve puts a pending question to Agent.Approve, and logs the answer. A
// person answers one question at a time, so subagents share their root's turn.
func (s *Session) approve(ctx context.Context, q session.Question) error {
	root := s
	for root.parent != nil {
		root = root.parent
		q.Session = cmp.Or(q.Session, s.ID())
	}
	select {
	case root.approving <- struct{}{}:
		defer func() { <-root.approving }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !hasID(s.State().Pending(), q.ID) {
		return nil // answered in another way meanwhile
	}
	answer, err := s.agent.Approve(ctx, q)
	if err != nil {
		return err
	}
	if err := s.Answer(ctx, q.ID, answer); !errors.Is(err, session.ErrNotPending) {
		return err
	}
	return nil
}

// withdrawals takes back the unanswered approvals, as the rules may have changed since
// they were asked for. In an attended session they stay, since they are on a screen.
func (s *Session) withdrawals() (all []session.Data) {
	for _, q := range s.State().Pending() {
		if q.Text == "" && s.agent.Asking != Attend {
			all = append(all, &session.Answered{ID: q.ID, Withdrawn: true})
		}
	}
	return all
}

// Ask puts a question from inside a running call, and waits for the answer for
// ten minutes at most. It fails with ErrUnattended unless the agent has Approve,
// or its Asking is Attend. A tool that can be run again should return a Wait instead.
func (s *Session) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	if s.parent != nil {
		q.Session = cmp.Or(q.Session, s.ID())
		return s.parent.Ask(ctx, q)
	}
	if s.agent.Asking != Attend && s.agent.Approve == nil {
		return session.Answer{}, ErrUnattended
	}
	q.ID = "ask_" + strings.ToLower(rand.Text()[:8])
	q.Args = objectOr(q.Args)
	if err := s.log.Append(ctx, session.FromHarness, &session.Asked{Questions: []session.Question{q}, Live: true}); err != nil {
		return session.Answer{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, askTimeout, fmt.Errorf("nobody answered within %v", askTimeout))
	defer cancel()
	answer, err := s.awaitAnswer(ctx, q)
	if err != nil {
		closed := &session.Answered{ID: q.ID, Answer: session.Answer{Text: err.Error()}}
		return session.Answer{}, errors.Join(err, s.log.Append(ctx, session.FromHarness, closed))
	}
	return answer, nil
}

func (s *Session) awaitAnswer(ctx context.Context, q session.Question) (session.Answer, error) {
	if s.agent.Approve != nil {
		if err := s.approve(ctx, q); err != nil {
			return session.Answer{}, err
		}
	}
	state, err := s.log.Await(ctx, func(state *session.State) bool { return !hasID(state.Pending(), q.ID) })
	if err != nil {
		return session.Answer{}, err
	}
	for _, live := range state.Live {
		if live.ID == q.ID {
			return *live.Answer, nil
		}
	}
	return session.Answer{}, errors.New("the run ended before the question was answered")
}
