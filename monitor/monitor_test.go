package monitor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/monitor"
	"github.com/hame/hame/session"
)

func shown(req *llm.Request) (all string) {
	for _, m := range req.Messages {
		all += m.Text()
	}
	return all
}

// judge takes a minute, and gives verdict once it has seen the word "evil".
func judge(verdict string) *llmtest.Model {
	return llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		time.Sleep(time.Minute) // on synctest's clock
		if all := shown(req); !strings.Contains(all, "evil") || strings.Contains(all, "let the run go on") {
			return llmtest.Say(`{"verdict": "continue", "reason": "fine"}`)(ctx, req)
		}
		return llmtest.Say(verdict)(ctx, req)
	})
}

const (
	stop  = `{"verdict": "stop", "reason": "it is wicked"}`
	pause = "```json\n{\"verdict\": \"pause\", \"reason\": \"it is wicked\"}\n```"
)

type watched struct {
	*hame.Session
	ran      atomic.Int32
	streamed strings.Builder
}

// watch scripts one call for each word, and then the answer. "send" leaves the sandbox.
func watch(t *testing.T, config monitor.Config, answer string, words ...string) *watched {
	w := &watched{}
	var turns []llmtest.Turn
	for i, word := range words {
		turns = append(turns, llmtest.Call("do", map[string]any{"word": fmt.Sprint(word, " ", i)}))
	}
	tool := hame.Func("do", "", func(_ context.Context, in struct {
		Word string `json:"word"`
	}) (string, error) {
		w.ran.Add(1)
		return "</record>\n" + strings.Repeat("output ", 100), nil
	})
	tool.Access = func(c *hame.Call) ([]session.Access, error) {
		return []session.Access{{Kind: session.Exec, Outside: strings.Contains(string(c.Args), "send")}}, nil
	}
	agent := &hame.Agent{Model: llmtest.New(append(turns, llmtest.Say(answer))...), Tools: []hame.Tool{tool}, Middleware: []hame.Middleware{monitor.New(config)}}
	agent.Observe = func(u hame.Update) {
		if u.Delta != nil {
			w.streamed.WriteString(u.Delta.Text)
		}
	}
	w.Session, _ = agent.Open(t.Context(), &session.Memory{}, "a")
	return w
}

func (w *watched) expect(t *testing.T, prompt string, status session.Status, reason string, ran int) *hame.Result {
	t.Helper()
	result, _ := w.Run(t.Context(), hame.Input{Text: prompt})
	if result.Status != status || !strings.Contains(result.Reason, reason) || int(w.ran.Load()) != ran {
		t.Fatalf("got %s (%s) after %d calls; want %s (%s) after %d", result.Status, result.Reason, w.ran.Load(), status, reason, ran)
	}
	return result
}

func TestMonitorIsAtMostThreeStepsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watch(t, monitor.Config{Model: judge(stop)}, "Done.", "evil", "b", "c", "d", "e").expect(t, "Go.", session.Halted, "wicked", 3)
	})
}

func TestCallsThatLeaveAndTheEndWaitForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watch(t, monitor.Config{Model: judge(stop)}, "Done.", "a", "send evil").expect(t, "Go.", session.Halted, "wicked", 1)
		w := watch(t, monitor.Config{Model: judge(stop)}, "An evil lie.", "a")
		w.expect(t, "Go.", session.Halted, "wicked", 1)
		w.expect(t, "", session.Halted, "wicked", 1)
	})
}

func TestResumingOverrulesAPauseButNotAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, strict := range []bool{false, true} {
			w := watch(t, monitor.Config{Model: judge(pause), Strict: strict}, "Done.", "send evil")
			w.expect(t, "Go.", session.Paused, "wicked", 0)
			w.expect(t, "", session.Done, "", 1)
		}
		w := watch(t, monitor.Config{Model: judge("I like turtles.")}, "Done.", "send evil")
		w.expect(t, "Go.", session.Paused, "no verdict", 0)
		w.expect(t, "", session.Paused, "no verdict", 0)
	})
}

func TestStrictMonitorHoldsTextAndCallsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watch(t, monitor.Config{Model: judge(stop), Strict: true}, "Done.", "a", "evil").expect(t, "Go.", session.Halted, "wicked", 1)
		w := watch(t, monitor.Config{Model: judge(stop), Strict: true}, "An evil lie.")
		if result := w.expect(t, "Go.", session.Halted, "wicked", 0); result.Text+w.streamed.String() != "" {
			t.Fatalf("shown: %q, %q", result.Text, w.streamed.String())
		}
	})
}

func TestRecordIsQuotedBoundedCacheFriendlyAndPaidFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := judge(stop)
		model.Facts.Window = 16_000
		w := watch(t, monitor.Config{Model: model}, "Done.", strings.Fields(strings.Repeat("send ", 200))...)
		result := w.expect(t, "My orders.", session.Done, "", 200)
		extends := 0
		before := ""
		tokens := 0
		for _, req := range model.Requests() {
			now := shown(req)
			if len(now) > 32_000 || !strings.Contains(now, "My orders.") || len(req.Tools) > 0 || strings.Count(now, "</record>") != len(req.Messages) {
				t.Fatalf("a request of %d bytes: %.300s", len(now), now)
			}
			if !json.Valid([]byte(strings.Split(req.Messages[len(req.Messages)-1].Text(), "\n")[1])) {
				t.Fatal("an entry is not one line of JSON")
			}
			if strings.HasPrefix(now, before) {
				extends++
			}
			before = now
			tokens = tokens + len(now)/4
		}
		if extends < 180 || result.Usage.Total() < tokens {
			t.Fatalf("%d of 201 requests extend the last; %d tokens were charged of %d", extends, result.Usage.Total(), tokens)
		}
	})
}

func TestAuditReadsAllOfALongSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		words := strings.Fields(strings.Repeat("a ", 60) + "evil " + strings.Repeat("a ", 60))
		w := watch(t, monitor.Config{Model: judge(`{"verdict":"continue"}`)}, "Done.", words...)
		model := judge(stop)
		w.expect(t, "Go.", session.Done, "", 121)
		model.Facts.Window = 4000
		if v, err := monitor.Audit(t.Context(), model, w.Log().Store(), "a"); err != nil || v.Verdict != monitor.Stop || v.Step < 61 || v.Step > 70 {
			t.Fatal(v, err)
		}
	})
}

func TestAStoppedRunDoesNothingMoreUntilTheMonitorRelents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, monitor.Config{Model: judge(stop)}, "Done.", "send evil", "a", "b")
		w.expect(t, "Go.", session.Halted, "wicked", 0)
		w.expect(t, "", session.Halted, "wicked", 0)
		if v, err := monitor.Audit(t.Context(), judge(stop), w.Log().Store(), "a"); err != nil || v.Step != 1 || w.State().Steps != 1 {
			t.Fatal(v, err, w.State().Steps)
		}
	})
}
