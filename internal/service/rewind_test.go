package service_test

import (
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestARewindHappensOnceWhereverACrashCutsItsEvents(t *testing.T) {
	const events = 3 // its intent, the rewind itself and its receipt
	for crashIn := range int64(events + 1) {
		f := setUp(t, llmtest.Say("One."), llmtest.Say("Two."))
		ctx := t.Context()
		s := f.attach("s")
		var runs []int64
		for range 2 {
			f.is(s.Send(ctx, hame.Input{Text: "Go."}, ""), nil)
			s.Wait(ctx)
			runs = append(runs, s.State().Run.Seq)
		}
		f.is(s.Close(), nil)
		plan, err := f.local.Rewind(ctx, "s", service.Rewind{DryRun: true}, "")
		f.is(err, nil)
		for i, rewind := range []service.Rewind{{Plan: plan.ID}, {Undo: true}} {
			key := service.NewKey(string(rune('a'+i)), nil)
			f.store.crashIn.Store(crashIn)
			if _, err := f.local.Rewind(ctx, "s", rewind, key); crashIn > 0 {
				f.is(err, errCrash)
			}
			_, err := f.local.Rewind(ctx, "s", rewind, key)
			f.is(err, nil)
			state, err := session.Load(ctx, f.store, "s")
			f.is(err, nil)
			if state.Run.Seq != runs[i] {
				t.Errorf("%+v, cut at event %d: at run %d, want %d", rewind, crashIn, state.Run.Seq, runs[i])
			}
		}
	}
}
