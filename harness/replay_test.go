package harness_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/internal/inspect/replay"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// crashing is a store whose process dies at a chosen append.
type crashing struct {
	*session.Memory
	mu   sync.Mutex
	left int
}

func (s *crashing) Append(ctx context.Context, id string, head int64, events []session.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left--
	if s.left < 0 {
		return errors.New("crashed")
	}
	return s.Memory.Append(ctx, id, head, events)
}

// chaos plays a model, and a user who steers and switches models as it goes.
type chaos struct {
	mu      sync.Mutex
	random  *rand.Rand
	session *harness.Session
}

func (c *chaos) turn(r *mockapi.Request) mockapi.Turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.random.IntN(1000)
	if len(r.Tools) == 0 || r.NoCalls || strings.Contains(r.System, "subagent") && n%2 == 0 || n < 40 {
		return mockapi.Say(fmt.Sprint("So far: ", n))
	}
	turn := mockapi.Use("bash", fmt.Sprintf(`{"command":"seq %d"}`, 300+n))
	switch n % 12 {
	case 0:
		turn = mockapi.Use("task", fmt.Sprintf(`{"prompt":"Part <%d>."}`, n))
	case 1:
		c.session.Steer(context.Background(), hame.Input{Text: fmt.Sprint("Mind ", n)})
	case 2:
		c.session.SetModel(context.Background(), mockapi.Wires()[n/12%4]+"/test")
	case 3:
		turn.Calls = append(turn.Calls, mockapi.Call{Name: "bash", Args: `{"command":"rm x"}`}, mockapi.Call{Name: "read", Args: `{"pa`})
	}
	turn.Reasoning = fmt.Sprint("Thinking ", n)
	return turn
}

// Random sessions with compaction, model switches, steering, hooks, subagents and
// crashes: every request is rebuilt to the byte, and a replay finds no difference.
func TestRandomSessionsRebuildAndReplayExactly(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(4) {
		p := newProject(t)
		c := &chaos{random: rand.New(rand.NewPCG(seed, 7))}
		store := &crashing{Memory: &session.Memory{}}
		api := mockapi.StartFunc(t, c.turn)
		var providers, models []string
		for _, wire := range mockapi.Wires() {
			providers = append(providers, fmt.Sprintf(`%q: {"wire": %[1]q, "base_url": %q}`, wire, api.BaseURL(wire)))
			models = append(models, fmt.Sprintf(`"%s/test": {"window": 9000}`, wire))
		}
		p.write("~/.hame/settings.json", fmt.Sprintf(`{"providers": {%s}, "models": {%s}, "permissions": {"deny": ["Bash(rm *)"]},
			"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo hooked"}]}]}}`, strings.Join(providers, ","), strings.Join(models, ",")))
		p.env["ANTHROPIC_API_KEY"] = "dummy"
		p.env["OPENAI_API_KEY"] = "dummy"
		p.env["GEMINI_API_KEY"] = "dummy"
		p.config.Store = store
		p.options.Model = "anthropic/test"
		p.options.Budget.Steps = 15
		for round := range 6 {
			store.left = 30 + c.random.IntN(150)
			c.session = p.open()
			c.session.Run(t.Context(), hame.Input{Text: []string{fmt.Sprint("Task ", round), ""}[round%2]})
			c.session.Close()
			p.options.Model = ""
		}
		sent := map[string]bool{}
		for _, r := range api.Requests() {
			sent[string(r.Body)] = true
		}
		all, _ := session.List(t.Context(), store)
		for _, s := range all {
			var last explain.Request
			for m, err := range session.History(t.Context(), store, s.ID) {
				p.must(err)
				if d, ok := m.Data.(*session.Requested); ok {
					last = explain.Request{Requested: d, State: m.Before}
				} else if _, ok := m.Data.(*session.Replied); ok {
					if body, err := last.Body(); err != nil || !sent[string(body)] {
						t.Fatalf("seed %d: step %d of %s was not rebuilt: %v", seed, last.Step, s.ID, err)
					}
				}
				seen[m.Data.Type()]++
				seen[string(m.Origin.Kind())]++
			}
		}
		h := p.harness()
		report, err := replay.Run(t.Context(), store, "test", replay.Rules{Gate: func(s *session.State) (hame.Gate, error) { return h.Judge(s, harness.Options{}) }})
		if err != nil || !report.Same || report.Decisions == 0 {
			t.Fatalf("seed %d: %+v, %v", seed, report, err)
		}
		steps, err := explain.Timeline(t.Context(), store, "test")
		p.must(err)
		for _, step := range steps {
			whole, err := explain.ContextAt(t.Context(), store, "test", step.Step)
			p.must(err)
			p.equal(step.Sources, whole.Sources)
			if whole.BrokeAt != nil && whole.CacheBreaks == nil {
				t.Fatalf("seed %d: the cache broke at step %d, and no event says why", seed, step.Step)
			}
		}
	}
	for _, kind := range []string{"compacted", "model_set", "resumed", "noted", "subagent"} {
		if seen[kind] < 8 {
			t.Errorf("only %d events of the kind %s", seen[kind], kind)
		}
	}
}

func TestReplayListsACallThatWaitedOnce(t *testing.T) {
	p := newProject(t, llmtest.Call("task", args{"prompt": "Work."}), bash("touch a"), finished, finished)
	p.options.Mode = "ask"
	pending := p.run("Go.", session.Paused).Pending
	s := p.open()
	p.must(s.Answer(t.Context(), pending[0].ID, session.Answer{Allow: true}))
	p.must(s.Close())
	p.run("", session.Done)
	h := p.harness()
	report, err := replay.Run(t.Context(), h.Store(), "test", replay.Rules{Gate: func(s *session.State) (hame.Gate, error) {
		return h.Judge(s, harness.Options{Deny: []string{"Agent"}})
	}})
	p.must(err)
	p.equal(len(report.Differences), 1)
}
