package undo

import (
	"context"
	"errors"
	"testing"

	"github.com/hame/hame/session"
)

// crashing is a store that fails once the files of a rewind are back.
type crashing struct{ *session.Memory }

func (c crashing) Append(ctx context.Context, id string, head int64, events []session.Event) error {
	if _, last := events[len(events)-1].Data.(*session.Rewound); last {
		return errors.New("crash")
	}
	return c.Memory.Append(ctx, id, head, events)
}

func TestARepeatFinishesARewindThatCrashedAfterItsFiles(t *testing.T) {
	r := newRig(t)
	r.run(bash("echo 1 >f"))
	first := r.items()
	r.run(bash("echo 2 >f"))
	second := r.items()
	for _, step := range []struct {
		target Target
		file   string
		items  int
	}{{Target{Key: "back"}, "1\n", first}, {Target{Key: "forth", Undo: true}, "2\n", second}} {
		manager := New(r.data, r.dir)
		log, err := session.Open(t.Context(), crashing{&r.store}, "s")
		must(t, err)
		plan, err := manager.Plan(t.Context(), log, step.target)
		must(t, err)
		if manager.Apply(t.Context(), log, plan) == nil {
			t.Fatal("it did not crash")
		}
		must(t, errors.Join(log.Close(), manager.Close()))
		r.rewind(step.target)
		equal(t, r.user("cat f"), step.file)
		equal(t, r.items(), step.items)
	}
}
