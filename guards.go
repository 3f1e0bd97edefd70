package hame

import (
	"context"
	"errors"
	"fmt"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// A loop is up to maxPeriod turns that repeat with the same calls and the same
// results. The model is warned after warnAt rounds, and stopped at stopAt.
const (
	maxPeriod = 6
	warnAt    = 3
	stopAt    = 8
)

// loopGuard is the middleware, part of every agent, that ends a run that repeats itself.
func loopGuard() Middleware { return Middleware{Name: "circles", BeforeModel: checkForLoop} }

func checkForLoop(_ context.Context, r *Run) (session.Jump, error) {
	state := r.State()
	period, turns := findLoop(state.Run.TurnHashes)
	switch {
	case turns >= stopAt*period:
		reason := fmt.Sprintf("going in circles: the same calls gave the same results %d times (a loop)", stopAt)
		return session.Continue, limit(session.CauseLoop, reason)
	case turns == warnAt*period && state.Items[len(state.Items)-1].Topic != "loop":
		return session.Continue, r.Note("loop", fmt.Sprintf("You are repeating yourself: the same calls have given the same results %d times. "+
			"Try something different, or stop and say what blocks you. If this loop goes on, the run will be stopped.", warnAt))
	}
	return session.Continue, nil
}

// findLoop finds the period that has repeated most often at the end of hashes,
// and how many turns it covers.
func findLoop(hashes []uint64) (period, turns int) {
	period = 1
	last := len(hashes) - 1
	for p := 1; p <= min(maxPeriod, len(hashes)); p++ {
		n := p
		for n <= last && hashes[last-n] == hashes[last-n+p] {
			n++
		}
		if n*period > turns*p {
			period = p
			turns = n
		}
	}
	return period, turns
}

// maxReasks is how often an answer that is cut short, or misfits the schema, is
// asked for again.
const maxReasks = 3

// answerGuard is the middleware, part of every agent, that takes only a whole
// answer that fits the run's schema.
func answerGuard() Middleware {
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
		reason := fmt.Sprintf("the model refused to answer (%s); reword the request, or try another model", state.Turn.Reply.StopRaw)
		return session.ToModel, &Stop{Status: session.Failed, Cause: session.CauseRefusal, Reason: reason}
	case state.Run.Truncations > maxReasks:
		reason := fmt.Sprintf("the model's output limit cut its answer %d times", state.Run.Truncations)
		return session.ToModel, limit(session.CauseOutput, reason)
	case state.Run.Truncations > 0:
		return session.ToModel, r.Note("cut", "The output limit cut your reply short. Go on from exactly where it stopped.")
	}
	return session.Continue, nil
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
	mismatch := checker.Check([]byte(schema.Extract(run.Text)))
	if mismatch == nil {
		return session.Continue, nil
	}
	var tries struct{ Run, Count int64 }
	r.Get("misfits", &tries)
	if tries.Run != run.Seq {
		tries.Run = run.Seq
		tries.Count = 0
	}
	tries.Count++
	ask := fmt.Sprintf("Your answer does not fit the schema: %v\nAnswer again, with JSON alone that fits:\n%s", mismatch, run.Schema)
	if err := errors.Join(r.Set("misfits", tries), r.Note("schema", ask)); err != nil {
		return session.Continue, err
	}
	if tries.Count%(maxReasks+1) != 0 {
		return session.ToModel, nil
	}
	reason := fmt.Sprintf("the answer did not fit the schema in %d tries: %v", maxReasks+1, mismatch)
	return session.ToModel, &Stop{Status: session.Failed, Cause: session.CauseSchema, Reason: reason}
}
