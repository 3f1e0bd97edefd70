package hame_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// relay is a tool that says "paid", and then its own word, through inner calls.
func relay() hame.Tool {
	tool := hame.NewTool("relay", "", func(ctx context.Context, c *hame.Call, in word) (hame.Output, error) {
		if _, err := c.Run.CallTool(ctx, "say", word{Word: "paid"}); err != nil {
			return hame.Output{}, err
		}
		return c.Run.CallTool(ctx, "say", in)
	})
	tool.Repeatable = true
	return tool
}

func relays(words ...string) llmtest.Turn {
	var calls []llm.Call
	for _, w := range words {
		calls = append(calls, call("id_"+w, "relay", w))
	}
	return llmtest.Calls(calls...)
}

// sayBeforeAgent is middleware that says the words through inner calls.
func sayBeforeAgent(words ...string) hame.Middleware {
	return hame.Middleware{Name: "first", BeforeAgent: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
		for _, w := range words {
			if _, err := r.CallTool(ctx, "say", word{Word: w}); err != nil {
				return session.Continue, err
			}
		}
		return session.Continue, nil
	}}
}

func askBeforeSaying(ctx context.Context, c *hame.Call) session.Decision {
	if c.Tool.Name != "say" {
		return session.Decision{}
	}
	return gate(session.Ask, "ask").Check(ctx, c)
}

// useLog puts a log that the first release wrote in the fixture's store.
func (f *fixture) useLog(name string) {
	f.Helper()
	log, err := os.ReadFile(filepath.Join("testdata", "v1", name+".jsonl"))
	f.must(err)
	store := session.NewFiles(f.TempDir())
	f.must(os.MkdirAll(filepath.Dir(store.Path("test")), 0o700))
	f.must(os.WriteFile(store.Path("test"), log, 0o600))
	f.store = store
}

func TestTwoCallsOfOneReplyEachMakeTheirInnerCall(t *testing.T) {
	for _, parallel := range []bool{false, true} {
		f := setUp(t, llmtest.Calls(call("one", "relay", "paid"), call("two", "relay", "paid")), llmtest.Say("ok"))
		tool := relay()
		tool.Parallel = parallel
		f.agent.Tools = append(f.agent.Tools, tool)
		f.run("Go.", session.Done)
		f.equal(f.ran, "paid paid paid paid")
	}
}

func TestAWrapperChecksAfreshAfterEachCall(t *testing.T) {
	f := setUp(t, say("good", "broken"), llmtest.Say("ok"))
	check := hame.Func("check", "", func(context.Context, struct{}) (string, error) { return "saw " + f.ran.String(), nil })
	f.agent.Tools = append(f.agent.Tools, check)
	f.agent.Middleware = []hame.Middleware{{WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
		out, err := next(ctx, c)
		if err != nil || c.Tool.Name == "check" {
			return out, err
		}
		return c.Run.CallTool(ctx, "check", nil)
	}}}
	f.run("Go.", session.Done)
	f.inOrder(f.sent(), "tool:saw good\n", "tool:saw good broken")
}

func TestEachMessageAndHookMakesItsOwnInnerCall(t *testing.T) {
	f := setUp(t, llmtest.Say("ok"))
	sayOnce := func(ctx context.Context, r *hame.Run) error {
		_, err := r.CallTool(ctx, "say", word{Word: "x"})
		return err
	}
	m := sayBeforeAgent("x")
	m.OnInput = func(ctx context.Context, r *hame.Run, parts []llm.Part) ([]llm.Part, error) {
		return parts, sayOnce(ctx, r)
	}
	f.agent.Middleware = []hame.Middleware{m}
	s := f.open()
	f.must(s.Steer(t.Context(), hame.Input{Text: "First."}))
	f.runIn(t.Context(), s, hame.Input{Text: "Second."}, session.Done)
	f.equal(f.ran, "x x x")
	for range 2 {
		f.must(s.Between(t.Context(), "first", func(r *hame.Run) error { return sayOnce(t.Context(), r) }))
	}
	f.equal(f.ran, "x x x x x")
}

func TestACallThatPausedKeepsItsFinishedInnerCalls(t *testing.T) {
	f := setUp(t, relays("ask", "b"), llmtest.Say("ok"))
	f.agent.Tools = append(f.agent.Tools, relay())
	f.agent.Gates = []hame.Gate{hame.GateFunc(askBeforeSaying)}
	f.answer(f.run("Go.", session.Paused).Pending[0].ID, session.Answer{Allow: true})
	f.run("", session.Done)
	f.equal(f.ran, "paid ask paid b")
}

func TestFirstReleaseLogsGoOnWithoutRepeatingAnInnerCall(t *testing.T) {
	for name, want := range map[string]string{"paused-in-tool": "ask paid b", "paused-in-hook": "ask"} {
		f := setUp(t, llmtest.Say("ok"))
		f.useLog(name)
		f.agent.Tools = append(f.agent.Tools, relay())
		f.agent.Gates = []hame.Gate{hame.GateFunc(askBeforeSaying)}
		f.agent.Middleware = []hame.Middleware{sayBeforeAgent("paid", "paid", "ask")}
		s := f.open()
		pending := f.runIn(t.Context(), s, hame.Input{}, session.Paused).Pending
		f.must(s.Close())
		s = f.open()
		f.must(s.Answer(t.Context(), pending[0].ID, session.Answer{Allow: true}))
		f.runIn(t.Context(), s, hame.Input{}, session.Done)
		f.equal(f.ran, want)
	}
}

func TestAToolThatCannotPauseLeavesNoQuestionBehind(t *testing.T) {
	f := setUp(t, llmtest.Calls(call("one", "relay", "ask"), call("two", "relay", "ask")), llmtest.Say("ok"))
	tool := relay()
	tool.Repeatable = false
	f.agent.Tools = append(f.agent.Tools, tool)
	f.agent.Gates = []hame.Gate{hame.GateFunc(askBeforeSaying)}
	_, err := f.agent.Run(t.Context(), "Go.")
	f.must(err)
	for _, result := range f.agent.Model.(*llmtest.Model).Requests()[1].Messages[2:] {
		if !strings.Contains(result.Text(), "mark that tool Repeatable") {
			t.Errorf("got %q", result.Text())
		}
	}
}
