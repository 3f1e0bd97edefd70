package hame

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// decide passes a call through the gates and logs the verdict. Unless the call
// is allowed, it also logs the refusal or the question.
func (s *Session) decide(ctx context.Context, j *job) (allowed bool, err error) {
	d, err := s.judge(ctx, j.Call)
	if err != nil {
		return false, s.endCall(ctx, j.ID, session.CallFailed, "Error: "+err.Error())
	}
	by := session.FromHarness
	if q := j.approval(d); q != nil && d.Verdict != session.Deny {
		d, by = answered(d, q), session.FromUser
	}
	if err := s.log.Append(ctx, by, decided(j.Call, d)); err != nil {
		return false, err
	}
	switch d.Verdict {
	case session.Deny:
		return false, s.endCall(ctx, j.ID, session.CallDenied, denial(d))
	case session.Ask:
		return false, s.ask(ctx, j, approvalOf(ctx, j.Call, d))
	}
	j.Outside = d.Outside
	return true, nil
}

// judge returns the strictest verdict of the gates. Its error is the call's.
func (s *Session) judge(ctx context.Context, c *Call) (session.Decision, error) {
	if err := findAccess(c); err != nil {
		return session.Decision{}, err
	}
	verdicts := make([]session.Decision, len(s.agent.Gates))
	for i, gate := range s.agent.Gates {
		if verdicts[i] = gate.Check(ctx, c); verdicts[i].Rewrite == nil {
			continue
		}
		c.Args = verdicts[i].Rewrite
		if err := cmp.Or(s.checkArgs(c), findAccess(c)); err != nil {
			return session.Decision{}, err
		}
		for k, earlier := range s.agent.Gates[:i] {
			verdicts[k] = earlier.Check(ctx, c)
		}
	}
	return strictest(verdicts), nil
}

func findAccess(c *Call) (err error) {
	if c.Access = nil; c.Tool.Access != nil {
		c.Access, err = c.Tool.Access(c)
	}
	return err
}

func strictest(verdicts []session.Decision) session.Decision {
	ranks := []session.Verdict{"", session.Allow, session.Ask, session.Deny}
	var d session.Decision
	outside := false
	for _, v := range verdicts {
		if !slices.Contains(ranks, v.Verdict) {
			v.Verdict, v.Reason = session.Deny, fmt.Sprintf("a gate gave the unknown verdict %q", v.Verdict)
		}
		if slices.Index(ranks, v.Verdict) > slices.Index(ranks, d.Verdict) {
			d = v
		}
		outside = outside || v.Outside
	}
	if d.Verdict == "" {
		d.Verdict, d.Reason = session.Allow, "no gate objected"
	}
	d.Outside, d.Rewrite = outside, nil
	return d
}

// judgeChanged judges a call that middleware changed after it was allowed.
func (s *Session) judgeChanged(ctx context.Context, c *Call) error {
	if err := s.checkArgs(c); err != nil {
		return err
	}
	d, err := s.judge(ctx, c)
	if err != nil {
		return err
	}
	if d.Verdict == session.Ask {
		d.Verdict, d.Reason = session.Deny, "middleware changed the call into one that needs approval: "+d.Reason
	}
	if err := s.log.Append(ctx, session.FromHarness, decided(c, d)); err != nil {
		return err
	}
	if c.Outside = d.Outside; d.Verdict == session.Deny {
		return errors.New(denial(d))
	}
	return nil
}

func decided(c *Call, d session.Decision) *session.Decided {
	return &session.Decided{Call: c.ID, Tool: c.Tool.Name, Args: c.Args, Access: c.Access, ReadOnly: c.Tool.ReadOnly, Decision: d}
}

func denial(d session.Decision) string {
	why := "Denied: " + cmp.Or(d.Reason, "a gate refused this call")
	if !strings.Contains(why, d.Rule) {
		why += " (rule " + d.Rule + ")"
	}
	return why + "\nThe call did not run. Do not try to get around this; if you need it, say so."
}

// approval finds the person's answer for exactly this call. A refusal always
// stands; consent covers the arguments, and the reach, that were shown.
func (j *job) approval(d session.Decision) *session.Question {
	for i, q := range slices.Backward(j.Questions) {
		if q.Answer == nil || q.Text != "" || q.Session != "" {
			continue
		}
		if !q.Answer.Allow || (q.Tool == j.Tool.Name && schema.Equal(q.Args, j.Args) && (q.Outside || !d.Outside)) {
			return &j.Questions[i]
		}
	}
	return nil
}

func answered(d session.Decision, q *session.Question) session.Decision {
	d.Rule, d.Source, d.Save = q.Rule, q.Source, nil
	d.Verdict, d.Reason = session.Allow, "the user approved it"
	if !q.Answer.Allow {
		d.Verdict, d.Reason = session.Deny, "approval was refused"
	}
	if q.Answer.Text != "" {
		d.Reason += ": " + q.Answer.Text
	}
	return d
}

func approvalOf(ctx context.Context, c *Call, d session.Decision) []session.Question {
	const maxPreview = 200_000
	q := session.Question{Reason: d.Reason, Rule: d.Rule, Source: d.Source, Save: d.Save, Outside: d.Outside}
	if c.Tool.Preview != nil {
		q.Preview = text.Clip(c.Tool.Preview(ctx, c), maxPreview, "")
	}
	return []session.Question{q}
}

// ask logs questions for a call, each under an id that no other has.
func (s *Session) ask(ctx context.Context, j *job, questions []session.Question) error {
	return s.log.Update(ctx, session.FromHarness, func(state *session.State) ([]session.Data, error) {
		asked, pending := &session.Asked{Call: j.ID}, state.Pending()
		for _, q := range questions {
			if q.Tool == "" {
				q.Tool, q.Args = j.Tool.Name, j.Args
			}
			for q.ID = cmp.Or(q.ID, j.ID); (q.ID != j.ID && state.UsedCallID(q.ID)) || hasID(pending, q.ID); {
				q.ID += idSuffix
			}
			q.Answer, q.Args = nil, objectOr(q.Args)
			asked.Questions, pending = append(asked.Questions, q), append(pending, q)
		}
		return []session.Data{asked}, nil
	})
}

// idSuffix tells a question from another with the same id.
const idSuffix = "_2"

func hasID(questions []session.Question, id string) bool {
	return slices.ContainsFunc(questions, func(q session.Question) bool { return q.ID == id })
}

// askAhead asks about the turn's later calls too, so that a person can answer
// all at once. Each is judged again when its time comes.
func (s *Session) askAhead(ctx context.Context) error {
	calls := s.State().Turn.Calls
	for _, state := range calls {
		if state.Result != nil || state.Running || len(state.Questions) > 0 {
			continue
		}
		j := s.prepare(state, len(calls))
		if j.invalid != nil {
			continue
		}
		if d, err := s.judge(ctx, j.Call); err == nil && d.Verdict == session.Ask {
			if err := errors.Join(s.log.Append(ctx, session.FromHarness, decided(j.Call, d)), s.ask(ctx, j, approvalOf(ctx, j.Call, d))); err != nil {
				return err
			}
		}
	}
	return nil
}

// pause stops the run for a person or, if the agent may not wait, says no.
func (s *Session) pause(ctx context.Context) error {
	pending := s.State().Pending()
	if len(pending) == 0 {
		return nil // answered this very moment
	}
	if s.agent.Asking != Refuse {
		q := pending[0]
		if q.Text != "" {
			return &Stop{session.Paused, "waiting for an answer: " + text.Line(q.Text, 200)}
		}
		return &Stop{session.Paused, fmt.Sprintf("waiting for approval of %s %s", q.Tool, text.Line(Describe(q.Args), 200))}
	}
	for _, q := range pending {
		no := session.Answer{Text: strings.TrimSuffix(ErrUnattended.Error()+", and "+q.Reason, ", and ")}
		if err := s.log.Append(ctx, session.FromHarness, &session.Answered{ID: q.ID, Answer: no}); err != nil {
			return err
		}
	}
	return nil
}
