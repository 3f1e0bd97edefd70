// Package route chooses the model of each step: by a function of yours, or down
// a chain when a model fails. The loop logs each change, with what it lost.
//
// Put Router before Fallback, and both before compaction.
package route

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Func picks the model of one step, and says why. A nil model leaves it as it is.
type Func func(ctx context.Context, r *hame.Run) (model llm.Model, why string, err error)

// Router returns the middleware that asks pick before every step.
func Router(pick Func) hame.Middleware {
	return hame.Middleware{Name: "router", WrapModel: func(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
		model, why, err := pick(ctx, c.Run)
		if err != nil {
			return nil, err
		}
		if model != nil {
			c.Model = model
			c.Why = why
		}
		return next(ctx, c)
	}}
}

// Failures counts the latest calls of the run that failed in a row.
func Failures(state *session.State) (n int) {
	for _, item := range slices.Backward(state.Items) {
		if item.Seq < state.Run.Seq || item.Source == session.SourceResult && !item.Message.IsError {
			break
		}
		if item.Source == session.SourceResult {
			n++
		}
	}
	return n
}

// Opener opens a model when it is needed. It may be called at every step.
type Opener func(ctx context.Context) (llm.Model, error)

// Ready is the Opener of a model that is open already.
func Ready(model llm.Model) Opener {
	return func(context.Context) (llm.Model, error) { return model, nil }
}

// quickRetries is how often a model is tried again while another could take over.
const quickRetries = 2

// outage is the models that have failed in one run.
type outage struct {
	Run    int64
	Failed []string
	Why    string
}

// Fallback returns the middleware that passes a step down the chain when its
// model fails. That model is left alone for the rest of the run. A cancel and a
// spent budget are no failures.
func Fallback(chain ...Opener) hame.Middleware {
	return hame.Middleware{Name: "fallback", WrapModel: func(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
		var out outage
		if run := c.Run.State().Run.Seq; !c.Run.Get("outage", &out) || out.Run != run {
			out = outage{Run: run}
		}
		var failures []error
		for i, open := range slices.Concat([]Opener{Ready(c.Model)}, chain) {
			model, err := open(ctx)
			if err != nil {
				failures = append(failures, fmt.Errorf("a fallback could not be opened: %w", err))
				continue
			}
			name := model.Info().Name()
			try := c
			if slices.Contains(out.Failed, name) {
				continue
			}
			try.Model = model
			if i > 0 {
				try.Why = out.Why
			}
			if i < len(chain) {
				try.Retries = min(c.Retries, quickRetries)
			}
			reply, err := next(ctx, try)
			if !modelFailed(ctx, c.Run, err) {
				return reply, err
			}
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
			out.Failed = append(out.Failed, name)
			out.Why = fmt.Sprintf("fallback, since %s failed: %s", name, text.Line(err.Error(), 200))
			if err := c.Run.Set("outage", out); err != nil {
				return nil, err
			}
		}
		if failures == nil {
			failures = append(failures, errors.New("every model has failed; the last: "+out.Why))
		}
		// Whoever resumes the run starts at the top of the chain again.
		return nil, errors.Join(append(failures, c.Run.Set("outage", nil))...)
	}}
}

func modelFailed(ctx context.Context, r *hame.Run, err error) bool {
	_, stop := errors.AsType[*hame.Stop](err)
	return err != nil && !stop && ctx.Err() == nil && !errors.Is(err, session.ErrConflict) && len(r.State().Pending()) == 0
}
