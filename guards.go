package hame

import (
	"context"
	"errors"
	"fmt"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// A circle is up to maxPeriod turns that come round with the same calls and the
// same results. The model is warned after warnAt rounds, and stopped at stopAt.
const (
	maxPeriod = 6
	warnAt    = 3
	stopAt    = 8
)

// circles is the middleware, part of every agent, that ends a run going nowhere.
func circles() Middleware {
	return Middleware{Name: "circles", BeforeModel: func(_ context.Context, r *Run) (session.Jump, error) {
		state := r.State()
		period, turns := circle(state.Run.Prints)
		switch {
		case turns >= stopAt*period:
			return session.Continue, &Stop{session.Limit, fmt.Sprintf("going in circles: the same calls gave the same results %d times (a loop)", stopAt)}
		case turns == warnAt*period && state.Items[len(state.Items)-1].Topic != "loop":
			return session.Continue, r.Note("loop", fmt.Sprintf("You are repeating yourself: the same calls have given the same results %d times. "+
				"Try something different, or stop and say what blocks you. If this loop goes on, the run will be stopped.", warnAt))
		}
		return session.Continue, nil
	}}
}

// circle finds the period that has come round most often at the end of prints,
// and how many turns it covers.
func circle(prints []uint64) (period, turns int) {
	period = 1
	for p := 1; p <= min(maxPeriod, len(prints)); p++ {
		n := p
		for n < len(prints) && prints[len(prints)-1-n] == prints[len(prints)-1-n+p] {
			n++
		}
		if n*period > turns*p {
			period, turns = p, n
		}
	}
	return period, turns
}

// maxAgain is how often an answer that is cut short, or misfits the schema, is
// asked for again.
const maxAgain = 3

// answers is the middleware, part of every agent, that takes only a whole
// answer that fits the run's schema.
func answers() Middleware {
	return Middleware{Name: "answers", BeforeAgent: showSchema, AfterModel: wholeAnswer, AfterAgent: fittingAnswer}
}

func showSchema(_ context.Context, r *Run) (session.Jump, error) {
	wanted := r.State().Run.Schema
	if wanted == nil {
		return session.Continue, nil
	}
	ask := "Your final answer must be JSON alone, and fit this JSON Schema:\n" + string(wanted)
	return session.Continue, r.Append(&session.Noted{Topic: "schema", Key: "schema", Pinned: true, Parts: []llm.Part{llm.Text(ask)}})
}

func wholeAnswer(_ context.Context, r *Run) (session.Jump, error) {
	state := r.State()
	switch {
	case state.Turn.Reply.Stop == llm.StopRefusal:
		return session.Continue, again(r, session.AfterModel, fmt.Errorf("the model refused to answer (%s); reword the request, or try another model", state.Turn.Reply.StopRaw))
	case state.Run.Cuts > maxAgain:
		return session.Continue, again(r, session.AfterModel, &Stop{session.Limit, fmt.Sprintf("the model's output limit cut its answer %d times", state.Run.Cuts)})
	case state.Run.Cuts > 0:
		return session.ToModel, r.Note("cut", "The output limit cut your reply short. Go on from exactly where it stopped.")
	}
	return session.Continue, nil
}

// again ends the run with cause, such that resuming it asks the model again.
func again(r *Run, point session.Point, cause error) error {
	return errors.Join(cause, r.session.jump(context.Background(), point, session.ToModel, r.origin))
}

func fittingAnswer(_ context.Context, r *Run) (session.Jump, error) {
	run := r.State().Run
	if run.Schema == nil {
		return session.Continue, nil
	}
	checker, err := schema.Compile(run.Schema)
	if err != nil {
		return session.Continue, err
	}
	misfit := checker.Check([]byte(schema.Extract(run.Text)))
	if misfit == nil {
		return session.Continue, nil
	}
	var tries struct{ Run, Count int64 }
	if r.Get("misfits", &tries); tries.Run != run.Seq {
		tries.Run, tries.Count = run.Seq, 0
	}
	tries.Count++
	ask := fmt.Sprintf("Your answer does not fit the schema: %v\nAnswer again, with JSON alone that fits:\n%s", misfit, run.Schema)
	if err := errors.Join(r.Set("misfits", tries), r.Note("schema", ask)); err != nil || tries.Count%(maxAgain+1) != 0 {
		return session.ToModel, err
	}
	return session.Continue, again(r, session.AfterAgent, fmt.Errorf("the answer did not fit the schema in %d tries: %w", maxAgain+1, misfit))
}
