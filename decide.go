package hame

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/session"
)

// decide passes a call through the gates and logs the verdict. Unless the call
// is allowed, it also logs the refusal or the question.
func (s *Session) decide(ctx context.Context, j *job) (allowed bool, err error) {
	d, err := s.judge(ctx, j.Call)
	if err != nil {
		return false, s.endCall(ctx, j.ID, session.CallFailed, "Error: "+err.Error())
	}
	d, by := j.withAnswer(ctx, d)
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
		verdicts[i] = gate.Check(ctx, c)
		if verdicts[i].Rewrite == nil {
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
	c.Access = nil
	if c.Tool.Access != nil {
		c.Access, err = c.Tool.Access(c)
	}
	return err
}

func strictest(verdicts []session.Decision) session.Decision {
	ranks := []session.Verdict{"", session.Allow, session.Ask, session.Deny}
	var d session.Decision
	outside := false
	asks := 0
	for _, v := range verdicts {
		if !slices.Contains(ranks, v.Verdict) {
			v.Reason = fmt.Sprintf("a gate gave the unknown verdict %q", v.Verdict)
			v.Verdict = session.Deny
		}
		if slices.Index(ranks, v.Verdict) > slices.Index(ranks, d.Verdict) {
			d = v
		}
		outside = outside || v.Outside
		if v.Verdict == session.Ask {
			asks++
		}
	}
	if asks > 1 {
		d.Save = nil // One gate's rule would not keep the other from asking.
	}
	if d.Verdict == "" {
		d = session.Decision{Verdict: session.Allow, Basis: session.ByDefault, Reason: "no gate objected"}
	}
	d.Outside = outside
	d.Rewrite = nil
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
		d.Verdict = session.Deny
		d.Reason = "middleware changed the call into one that needs approval: " + d.Reason
	}
	if err := s.log.Append(ctx, session.FromHarness, decided(c, d)); err != nil {
		return err
	}
	c.Outside = d.Outside
	if d.Verdict == session.Deny {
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

// askAhead asks about the turn's later calls too, so that a person can answer
// all at once. Each is judged again when its time comes.
func (s *Session) askAhead(ctx context.Context) error {
	calls := s.State().Turn.Calls
	for _, state := range calls {
		if state.Result != nil || state.Running || len(state.Questions) > 0 {
			continue
		}
		j := s.prepare(state)
		if j.invalid != nil {
			continue
		}
		d, err := s.judge(ctx, j.Call)
		if err != nil || d.Verdict != session.Ask {
			continue
		}
		if err := s.log.Append(ctx, session.FromHarness, decided(j.Call, d)); err != nil {
			return err
		}
		if err := s.ask(ctx, j, approvalOf(ctx, j.Call, d)); err != nil {
			return err
		}
	}
	return nil
}
