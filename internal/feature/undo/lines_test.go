package undo

import (
	"fmt"
	"testing"

	"github.com/hame/hame/session"
)

func TestTheAgentsLinesGoBackBesideTheUsers(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.user("seq 7 >a")
		r.run(bash("sed -i s/1/agent/ a; chmod +x a"), bash("sed -i /3/d a"))
		r.user("sed -i s/6/user/ a")
		plan := r.rewind(Target{})
		equal(t, fmt.Sprint(plan.Changes, plan.Kept), "[{a restore "+editsStay+"}] []")
		equal(t, r.user("test ! -x a; xargs <a"), "1 2 3 4 5 user 7\n")
		r.user("echo more >>a")
		r.rewind(Target{Undo: true})
		equal(t, r.user("test -x a; xargs <a"), "agent 2 4 5 user 7 more\n")
	})
}

func TestAFileStaysWholeIfOneOfItsChangesCannotBeMergedOut(t *testing.T) {
	for name, first := range map[string]string{
		"the user changed that line": "sed -i s/6/agent/ a",
		"the agent made the file":    "seq 7 >a",
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, r *rig) {
				if first != "seq 7 >a" {
					r.user("seq 7 >a")
				}
				r.run(bash(first), bash("sed -i s/1/agent/ a"))
				left := r.user("sed -i 6s/.*/user/ a; cat a")
				plan := r.rewind(Target{})
				equal(t, fmt.Sprint(plan.Changes, plan.Kept), "[] [{a  "+changedSince+"}]")
				equal(t, r.user("cat a"), left)
			})
		})
	}
}

func TestTheModelIsToldWhatARewindLeft(t *testing.T) {
	for _, target := range []Target{{}, {Files: true}} {
		r := newRig(t)
		r.user("echo 1 >left")
		r.run(bash("echo 2 >left; touch gone"))
		r.user("echo 3 >left")
		r.rewind(target)
		state, err := session.Load(t.Context(), &r.store, "s")
		must(t, err)
		equal(t, state.Items[len(state.Items)-1].Message.Text(), leftNote+"left")
	}
}
