package hame

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hame/hame/internal/model/texttools"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// maxEmpty is how many empty replies in a row fail a step.
const maxEmpty = 3

// think takes one step: the hooks before the model, the model inside its
// wrappers, and the hooks after it.
func (s *Session) think(ctx context.Context) error {
	release, err := s.reserveStep()
	if err != nil {
		return err
	}
	defer release()
	if err := s.configure(ctx); err != nil {
		return err
	}
	if err := s.logSetup(ctx); err != nil {
		return err
	}
	jump, by, err := s.hooks(ctx, session.BeforeModel)
	if err != nil {
		return err
	}
	if jump != session.Continue || s.State().Turn != nil {
		return s.jump(ctx, session.BeforeModel, jump, by)
	}
	if items := s.State().Items; len(items) > 0 && items[len(items)-1].Source == session.SourceReply {
		// Providers refuse a request that ends with the model's own words.
		if err := s.own().Note("continue", "Go on."); err != nil {
			return err
		}
	}
	step := &thought{Session: s}
	started := time.Now()
	reply, err := step.wrapped(0)(ctx, ModelCall{Model: s.setup.Load().Model, Retries: s.retries()})
	if err == nil && (reply == nil || reply.Message == nil) {
		err = errors.New("middleware returned neither a reply nor an error")
	}
	if err != nil {
		return errors.Join(err, step.chargeAll(ctx))
	}
	if err := step.record(ctx, *reply, time.Since(started)); err != nil {
		return err
	}
	release()
	s.jumps = 0
	return s.passConfigured(ctx, session.AfterModel)
}

// own returns the handle with which the loop itself acts.
func (s *Session) own() *Run {
	return &Run{session: s, origin: session.FromHarness, scope: "harness", caller: "harness"}
}

// thought is one step's requests. Middleware may make several and keep one,
// but all are paid for.
type thought struct {
	*Session
	mu   sync.Mutex
	paid []*session.Spent
}

// wrapped returns the model inside the wrappers from layer i on.
func (t *thought) wrapped(i int) ModelFunc {
	for ; i < len(t.layers); i++ {
		m := t.layers[i]
		if m.WrapModel == nil {
			continue
		}
		run := t.runFor(m.Name, "wrap_model")
		next := t.wrapped(i + 1)
		return func(ctx context.Context, c ModelCall) (*llm.Reply, error) {
			c.Run = run
			return m.WrapModel(ctx, c, next)
		}
	}
	return t.ask
}

// ask gets a reply that is not empty, mending the history if the provider
// refuses a part of it.
func (t *thought) ask(ctx context.Context, c ModelCall) (*llm.Reply, error) {
	c.Run = t.own()
	var mended []llm.Class
	for empty := 0; ; {
		if err := errors.Join(t.chargeAll(ctx), t.affordable()); err != nil {
			return nil, err
		}
		reply, err := t.send(ctx, c)
		if class := llm.ClassOf(err); err != nil && !slices.Contains(mended, class) {
			if mended = append(mended, class); mend(c, err) {
				continue
			}
		}
		if err != nil || reply.Stop == llm.StopRefusal || !session.Empty(reply.Message) {
			return reply, err
		}
		if empty++; empty == maxEmpty {
			return nil, fmt.Errorf("%s gave %d empty replies in a row; try again, or another model", c.Model.Info().Name(), empty)
		}
		retried := &session.Retried{Attempt: empty, Of: maxEmpty - 1, Error: "the reply was empty"}
		if err := c.Run.Append(retried); err != nil {
			return nil, err
		}
		if empty == 1 {
			if err := c.Run.Note("empty-reply", "Your reply was empty. Call a tool, or give your answer."); err != nil {
				return nil, err
			}
		}
	}
}

// send logs the request and sends it, with retries.
func (t *thought) send(ctx context.Context, c ModelCall) (*llm.Reply, error) {
	model, isPrompted := t.usable(c.Model)
	if err := t.logModel(c, isPrompted); err != nil {
		return nil, err
	}
	var req *llm.Request
	err := t.log.Update(ctx, session.FromHarness, func(state *session.State) ([]session.Data, error) {
		req = session.Project(state, c.Edit)
		hash, size, err := digest(model, req)
		return []session.Data{&session.Requested{Step: state.Steps + 1, Hash: hash, Bytes: size, Edit: c.Edit}}, err
	})
	if err != nil {
		return nil, err
	}
	show := c.Run.emit
	if c.Quiet {
		show = nil
	}
	reply, err := t.retry(ctx, c.Retries, func() (*llm.Reply, error) { return t.stream(ctx, model, req, show) })
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paid = append(t.paid, spentOn("unused reply", model, reply))
	if len(req.Tools) > 0 && !req.NoCalls && len(reply.Message.Calls()) == 0 {
		reply.Message = texttools.Recover(reply.Message, req.Tools)
	}
	return reply, nil
}

// usable gives a model without tool calling the prompted loop in its place.
func (s *Session) usable(model llm.Model) (_ llm.Model, isPrompted bool) {
	if s.State().Facts(model.Info()).NoTools {
		return texttools.Wrap(model), true
	}
	return model, false
}

// chargeAll logs the cost of the replies that were not kept.
func (t *thought) chargeAll(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; len(t.paid) > 0; t.paid = t.paid[1:] {
		if err := t.charge(ctx, session.FromHarness, t.paid[0]); err != nil {
			return err
		}
	}
	return nil
}

// record logs the step's reply, at the price of the last request.
func (t *thought) record(ctx context.Context, reply llm.Reply, took time.Duration) error {
	last := &session.Spent{Cost: new(0.0)} // middleware answered by itself
	if n := len(t.paid); n > 0 {
		last, t.paid = t.paid[n-1], t.paid[:n-1]
	}
	if err := t.chargeAll(ctx); err != nil {
		return err
	}
	reply.Usage, reply.Cost, reply.Message = last.Usage, last.Cost, tidy(t.State(), withFewCalls(reply.Message))
	if err := t.log.Append(ctx, session.FromModel, &session.Replied{Reply: reply, Took: took}); err != nil {
		return err
	}
	last.Purpose, last.Steps = "subagent", 1
	return t.chargeParents(ctx, last)
}
