package harness_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// attempting gives each attempt a script of its own, and then has it say that it is done.
// The session's own model does the same with the first.
func attempting(t *testing.T, scripts ...[]llmtest.Turn) *project {
	p := newProject(t)
	p.write("a", "0\n")
	p.options.Attempts = len(scripts) - 1
	p.options.Verify = "grep -qx good a"
	store := p.harness().Store()
	p.model = llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		number := 0
		for _, id := range []string{"test", "fork"} {
			state, err := session.Load(ctx, store, id)
			if err != nil {
				continue
			}
			for _, a := range state.Attempts() {
				if strings.Contains(req.System, worktree.Name(a.Session)) {
					number = a.Number
				}
			}
		}
		step := 0
		for _, m := range req.Messages {
			step += min(len(m.Calls()), 1)
		}
		if step < len(scripts[number]) {
			return scripts[number][step](ctx, req)
		}
		return llmtest.Say(fmt.Sprint("Done by ", number, "."))(ctx, req)
	})
	return p
}

func does(turns ...llmtest.Turn) []llmtest.Turn { return turns }

func neverAnswers(ctx context.Context, _ *llm.Request) (*llm.Reply, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAnAttemptGetsAMentionedFileAsTheProjectsText(t *testing.T) {
	p := attempting(t, nil, does(bash("echo good >a")), does(neverAnswers))
	p.write("hint", "try the obvious\n")
	result := p.run("Follow @hint", session.Done)
	state, err := session.Load(t.Context(), p.harness().Store(), result.Attempts[0].Session)
	p.must(err)
	var holders []session.Origin
	for _, item := range state.Items {
		if strings.Contains(item.Message.Text(), "try the obvious") {
			holders = append(holders, item.Origin)
		}
	}
	p.equal(holders, []session.Origin{session.FromProject.Named("hint")})
}

func TestTheFirstAttemptToPassIsAppliedAndTheRestStop(t *testing.T) {
	p := attempting(t, nil, does(bash("echo bad >a; touch wrong")), does(bash("echo good >a; echo x >a_test.py")), does(neverAnswers))
	p.options.AppendSystem = "Mind the gap."
	result := p.run("Make it good.", session.Done)
	p.equal(p.shell("ls; cat a"), "a\na_test.py\ngood\n")
	p.equal(result.Text, "Done by 2.")
	p.contains(narrate.Result(result), "\n  2 ", "passed, and was applied; changed the tests (a_test.py)", "\n  3 ", "stopped")
	p.contains(p.sent(0), "Mind the gap.", "Make it good.")

	s := p.open()
	manager := undo.New(p.home+"/.hame", p.dir)
	defer manager.Close()
	plan, err := manager.Plan(t.Context(), s.Log(), undo.Target{Files: true})
	p.must(err)
	p.must(manager.Apply(t.Context(), s.Log(), plan))
	p.equal(p.shell("ls; cat a"), "a\n0\n")
}

func TestATaskAfterARewindGetsAttemptsOfItsOwn(t *testing.T) {
	p := attempting(t, nil, does(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		task := regexp.MustCompile(`task-\w+`).FindString(req.Messages[len(req.Messages)-1].Text())
		return bash("echo good >a; touch "+task)(ctx, req)
	}))
	p.run("Do task-one.", session.Done)
	s := p.open()
	manager := undo.New(p.home+"/.hame", p.dir)
	defer manager.Close()
	plan, err := manager.Plan(t.Context(), s.Log(), undo.Target{})
	p.must(err)
	p.must(manager.Apply(t.Context(), s.Log(), plan))
	p.must(s.Close())
	p.run("Do task-two.", session.Done)
	p.equal(p.shell("ls; cat a"), "a\ntask-two\ngood\n")
}

func TestAForkOfUnfinishedAttemptsMakesItsOwn(t *testing.T) {
	p := attempting(t, nil, does(bash("echo half >a"), bash("echo good >a")))
	p.options.Budget.Steps = 1
	p.run("Go.", session.Limit)
	h := p.harness()
	state, err := session.Load(t.Context(), h.Store(), "test")
	p.must(err)
	p.must(session.Fork(t.Context(), h.Store(), "test", state.Seq, "fork"))
	p.options.Budget.Steps = 100
	fork, err := h.Open(t.Context(), "fork", p.options)
	p.must(err)
	defer fork.Close()
	result, err := fork.Run(t.Context(), hame.Input{})
	p.must(err)
	p.equal(p.read("a"), "good\n")
	p.contains(result.Attempts[0].Session, "fork.")
}

func TestAMessageSentDuringTheAttemptsIsAnswered(t *testing.T) {
	var steer func(context.Context, hame.Input) error
	p := attempting(t, does(bash("touch b")), does(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		if err := steer(ctx, hame.Input{Text: "Also make b."}); err != nil {
			return nil, err
		}
		return bash("echo good >a")(ctx, req)
	}))
	s := p.open()
	steer = s.Steer
	result, err := s.Run(t.Context(), hame.Input{Text: "Go."})
	p.must(err)
	p.equal([]any{result.Text, p.shell("ls")}, []any{"Done by 0.", "a\nb\n"})
	p.contains(p.sent(-1), "modified  a", "Also make b.")
}

func TestALaterPromptGoesToTheSessionsOwnModel(t *testing.T) {
	p := attempting(t, nil, does(bash("echo good >a")))
	p.run("Make it good.", session.Done)
	result := p.run("What changed?", session.Done)
	p.equal([]any{result.Text, len(result.Attempts)}, "[Done by 0. 0]")
	p.contains(p.sent(-1), "Make it good.", "modified  a", "Done by 1.", "What changed?")
}

func TestAttemptsShareOneBudgetAndGoOnWithTheRun(t *testing.T) {
	slow := does(bash("echo 1"), bash("echo 2"), bash("echo 3"), bash("echo good >a"))
	p := attempting(t, nil, slow, slow)
	p.options.Budget.Steps = 3
	result := p.run("Go.", session.Limit)
	p.equal([]any{result.Cause, len(p.model.Requests()), p.read("a")}, []any{session.CauseSteps, 3, "0\n"})
	p.options.Budget.Steps = 100
	p.run("", session.Done)
	p.equal(p.read("a"), "good\n")
}

func TestWithNoPassNothingIsApplied(t *testing.T) {
	p := attempting(t, nil, does(bash("echo bad >a")), nil)
	result := p.run("Go.", session.Limit)
	p.equal([]any{result.Cause, p.read("a")}, []any{session.CauseAttempts, "0\n"})
	p.contains(narrate.Result(result), "did not pass", "--attempt N")
}

func TestComparedAttemptsAllFinishAndNoneIsApplied(t *testing.T) {
	p := attempting(t, nil, does(bash("echo good >a")), does(bash("echo 1"), bash("echo good >a; touch b")))
	p.options.Compare = true
	result := p.run("Go.", session.Done)
	p.equal(p.read("a"), "0\n")
	for i, a := range result.Attempts {
		p.equal([]any{a.Status, a.Changes, a.Steps, a.Applied}, []any{session.Done, i + 1, i + 2, false})
	}
}

func TestAnAttemptsQuestionHoldsUpNoOther(t *testing.T) {
	p := attempting(t, nil, does(bash("touch asked")), does(bash("echo 1"), bash("echo 2"), bash("echo good >a")))
	p.options.Ask = []string{"Bash(touch *)"}
	p.equal(len(p.run("Go.", session.Done).Pending), 0)
	p.equal(p.shell("ls; cat a"), "a\ngood\n")
}

func TestAttemptsThatAllAskPauseTheRun(t *testing.T) {
	asks := does(bash("touch asked"), bash("echo good >a"))
	p := attempting(t, nil, asks, asks)
	p.options.Ask = []string{"Bash(touch *)"}
	pending := p.run("Go.", session.Paused).Pending
	p.equal(len(pending), 2)
	for _, q := range pending {
		p.must(p.harness().Answer(t.Context(), "test", q.ID, session.Answer{Allow: true}))
	}
	p.run("", session.Done)
	p.equal(p.shell("ls"), "a\nasked\n")
}

func TestAWinnerThatConflictsWithTheUserIsNotApplied(t *testing.T) {
	var p *project
	p = attempting(t, nil, does(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		p.write("a", "the user's\n")
		return bash("echo good >a")(ctx, req)
	}))
	p.contains(p.run("Go.", session.Limit).Reason, "passed, but was not applied", "--resolve")
	p.equal(p.read("a"), "the user's\n")
}

func TestAttemptsNeedACheckAndANewSession(t *testing.T) {
	p := attempting(t, nil, nil)
	p.options.Verify = ""
	_, err := p.harness().Open(t.Context(), "test", p.options)
	p.contains(fmt.Sprint(err), "needs --verify")
	p.options.Attempts = 0
	p.run("Go.", session.Done)
	p.options.Attempts = 2
	_, err = p.harness().Open(t.Context(), "test", p.options)
	p.contains(fmt.Sprint(err), "first task")
}

func TestASubagentsCopyHasUncommittedWorkAndMergesBesideIt(t *testing.T) {
	apply := func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		id := regexp.MustCompile(`id (\w+) and apply`).FindStringSubmatch(req.Messages[len(req.Messages)-1].Text())
		return llmtest.Call("task", args{"id": id[1], "apply": true})(ctx, req)
	}
	for _, setUp := range []string{"true", "git init -q; git add a; git -c user.name=u -c user.email=u@example.com commit -qm one"} {
		p := newProject(t, llmtest.Call("task", args{"prompt": "Work.", "worktree": true}), bash("echo agent >>a"), llmtest.Say("Finished."), apply, llmtest.Say("Done."))
		p.shell("echo one >a; " + setUp + "; echo uncommitted >>a")
		p.run("Go.", session.Done)
		p.equal(p.read("a"), "one\nuncommitted\nagent\n")
	}
}
