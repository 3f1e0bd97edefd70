package provider_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/provider"
)

func environment(pairs ...string) func(string) string {
	return func(name string) string {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1]
			}
		}
		return ""
	}
}

func open(t testing.TB, name string, cfg provider.Config) llm.Model {
	t.Helper()
	if cfg.Getenv == nil {
		cfg.Getenv = environment()
	}
	model, err := provider.Open(t.Context(), name, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func openAt(t testing.TB, name string, api *mockapi.Server) llm.Model {
	wire, _, _ := strings.Cut(name, "/")
	return open(t, name, provider.Config{BaseURL: api.BaseURL(wire)})
}

func complete(t testing.TB, model llm.Model, req *llm.Request) *llm.Reply {
	t.Helper()
	reply, err := llm.Complete(t.Context(), model, req)
	if err != nil {
		t.Fatalf("%s: %v", model.Info().Name(), err)
	}
	return reply
}

func ask(messages ...*llm.Message) *llm.Request {
	return &llm.Request{Messages: append([]*llm.Message{llm.User("hi")}, messages...), Tools: []llm.Tool{{Name: "bash"}}}
}

func result(call llm.Call, parts ...llm.Part) *llm.Message {
	return &llm.Message{Role: llm.RoleTool, CallID: call.ID, Name: call.Name, Parts: parts}
}

func eachWire(t *testing.T, test func(t *testing.T, wire string)) {
	for _, wire := range mockapi.Wires() {
		t.Run(wire, func(t *testing.T) { test(t, wire) })
	}
}

func TestAReplyIsReadWhole(t *testing.T) {
	eachWire(t, func(t *testing.T, wire string) {
		usage := llm.Usage{Input: 100, CacheRead: 1000, Output: 10}
		api := mockapi.Start(t, mockapi.Turn{Text: "Looking.", Reasoning: "Hmm.", Calls: []mockapi.Call{{ID: "a", Name: "bash", Args: `{"x": 1}`}}, Usage: usage})
		prices := map[string]json.RawMessage{wire + "/m": []byte(`{"price":{"input":2e6,"output":1e7,"cache_read":1e6}}`)}
		var seen llm.Chunk
		for chunk, err := range open(t, wire+"/m", provider.Config{BaseURL: api.BaseURL(wire), Models: prices}).Stream(t.Context(), ask()) {
			if err != nil {
				t.Fatal(err)
			}
			seen = llm.Chunk{Text: seen.Text + chunk.Text, Reasoning: seen.Reasoning + chunk.Reasoning, Calling: seen.Calling + chunk.Calling, Reply: chunk.Reply}
		}
		reply := seen.Reply
		if seen.Text != "Looking." || seen.Reasoning != "Hmm." || seen.Calling != "bash" || reply.Message.Text() != seen.Text {
			t.Errorf("streamed %+v", seen)
		}
		want := []llm.Call{{ID: "a", Name: "bash", Args: []byte(`{"x":1}`)}}
		if !reflect.DeepEqual(reply.Message.Calls(), want) || reply.Stop != llm.StopCalls || reply.Usage != usage || *reply.Cost != 1300 {
			t.Errorf("got %+v with calls %+v", reply, reply.Message.Calls())
		}
	})
}

func TestH5ReasoningGoesBackOnlyToItsModel(t *testing.T) {
	eachWire(t, func(t *testing.T, wire string) {
		api := mockapi.Start(t, mockapi.Turn{Reasoning: "Hmm.", Calls: []mockapi.Call{{Name: "bash", Args: "{}"}}})
		own := openAt(t, wire+"/a", api)
		said := complete(t, own, ask()).Message
		stale := said.Clone()
		stale.Stale = true
		for _, c := range []struct {
			model llm.Model
			said  *llm.Message
			want  bool
		}{{own, said, true}, {openAt(t, wire+"/b", api), said, false}, {own, stale, wire != "anthropic"}} {
			complete(t, c.model, ask(c.said, result(said.Calls()[0])))
			sent := api.Requests()
			if got := len(sent[len(sent)-1].Messages[1].Reasoning) == 1; got != c.want {
				t.Errorf("to %s, stale %v: reasoning sent is %v", c.model.Info().Name(), c.said.Stale, got)
			}
		}
	})
}

func TestN1BrokenAndCutCallsHaveAProblem(t *testing.T) {
	eachWire(t, func(t *testing.T, wire string) {
		for _, turn := range []mockapi.Turn{
			mockapi.Use("bash", `{"a": oops}`), mockapi.Use("bash", `[1]`),
			{Calls: []mockapi.Call{{Name: "bash", Args: `{"a": "hal`}}, Truncated: true},
			{Calls: []mockapi.Call{{Name: "bash", Args: `{"a": "mended"}`}}, Truncated: true},
			{Calls: []mockapi.Call{{Name: "bash"}}, Truncated: true},
		} {
			model := openAt(t, wire+"/m", mockapi.Start(t, turn))
			reply := complete(t, model, ask())
			call := reply.Message.Calls()[0]
			if call.Problem == "" || strings.Contains(call.Problem, "output limit") != turn.Truncated || (reply.Stop == llm.StopLength) != turn.Truncated {
				t.Errorf("%+v gave %+v, stop %s", turn, call, reply.Stop)
			}
			complete(t, model, ask(reply.Message, result(call, llm.Text(call.Problem))))
		}
	})
}

func TestL4FaultsAreSorted(t *testing.T) {
	eachWire(t, func(t *testing.T, wire string) {
		for _, c := range []struct {
			turn mockapi.Turn
			want llm.Error
		}{
			{mockapi.Turn{Text: "half", Fault: mockapi.Drop}, llm.Error{Class: llm.Retry}},
			{mockapi.Turn{Text: "half", Fault: mockapi.Unfinished}, llm.Error{Class: llm.Retry}},
			{mockapi.Turn{Text: "half", Fault: mockapi.StreamError}, llm.Error{Class: llm.Retry}},
			{mockapi.Turn{Status: 429, Header: map[string][]string{"Retry-After": {"1.5"}}}, llm.Error{Class: llm.Retry, RetryAfter: 1500 * time.Millisecond}},
			{mockapi.Turn{Status: 500, Header: map[string][]string{"X-Should-Retry": {"false"}}}, llm.Error{Class: llm.Final}},
			{mockapi.Turn{Status: 402}, llm.Error{Class: llm.Final}},
			{mockapi.Turn{Fault: mockapi.Overflow}, llm.Error{Class: llm.Overflow, Window: map[bool]int{true: 5000}[wire != "openai"]}},
		} {
			api := mockapi.Start(t, c.turn)
			api.Window.Store(5000)
			_, err := llm.Complete(t.Context(), openAt(t, wire+"/m", api), ask())
			e, ok := errors.AsType[*llm.Error](err)
			if !ok || e.Class != c.want.Class || e.RetryAfter != c.want.RetryAfter || e.Window != c.want.Window || len(api.Requests()) != 1 {
				t.Errorf("%+v gave %#v", c.turn, err)
			}
		}
	})
}

func TestCancellingEndsAStalledStream(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range openAt(t, "anthropic/m", mockapi.Start(t, mockapi.Turn{Fault: mockapi.Stall})).Stream(ctx, ask()) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
}

func TestConnectionsAreReused(t *testing.T) {
	api := mockapi.Start(t, mockapi.Say("hi"))
	model := openAt(t, "anthropic/m", api)
	for range 50 {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := llm.Complete(ctx, model, ask())
		if cancel(); err != nil {
			t.Fatal(err)
		}
	}
	if n := api.Connections.Load(); n > 10 {
		t.Errorf("50 requests made %d connections", n)
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomText(r *rand.Rand) string {
	return pick(r, "", " \n", "plain", "caf\xe9", `"],"role":"x"} \ud83d`, "東京 🙂", "\x00\x1c", "<think>a</think>b")
}

func randomParts(r *rand.Rand) (parts []llm.Part) {
	for range r.IntN(3) {
		parts = append(parts, pick(r, llm.Text(randomText(r)), llm.Text(randomText(r)), llm.Image("image/png", []byte("png")),
			llm.Image("image/bmp", []byte("bmp")), llm.Image("image/png", nil), llm.PDF("a.pdf", []byte("pdf"))))
	}
	return parts
}

func randomTurn(r *rand.Rand) mockapi.Turn {
	turn := mockapi.Turn{Text: randomText(r), Reasoning: pick(r, "", "Hmm."), Truncated: r.IntN(8) == 0}
	for range r.IntN(3) {
		turn.Calls = append(turn.Calls, mockapi.Call{
			ID:   fmt.Sprint(pick(r, "call_", "functions.bash:", "é|", strings.Repeat("x", 70)), r.Int()),
			Name: pick(r, "bash", "a.b", "", "9 lives", strings.Repeat("n", 90)),
			Args: pick(r, "", "{}", `{"a":"\ud83d"}`, `{"a":"\ud83d\ude42\\ud83d"}`, `{"a":`, "[]"),
		})
	}
	return turn
}

func oddTools() []llm.Tool {
	return []llm.Tool{
		{Name: "bash"},
		{Name: "a.b", Schema: []byte(`{"oneOf":[{"$ref":"#/$defs/n"},{"properties":{"f[x]":{"type":"array"}}}],"$defs":{"n":{"properties":{"next":{"$ref":"#/$defs/n"}}}}}`)},
	}
}

// The strict server fails the test if it refuses any of these requests.
func TestRandomHistoriesMoveBetweenAllWires(t *testing.T) {
	names := []string{"anthropic/claude-opus-5-5", "anthropic/x", "openai/gpt-6.1-sol", "openai-chat/x", "gemini/gemini-3.8-flash",
		"gemini/gemini-2.5-pro", "deepseek/deepseek-v4-pro", "openrouter/anthropic/claude-opus-5.5", "vllm/x"}
	turns := make(chan mockapi.Turn, 1)
	api := mockapi.StartFunc(t, func(*mockapi.Request) mockapi.Turn { return <-turns })
	var models []llm.Model
	for _, name := range names {
		models = append(models, openAt(t, name, api))
	}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		history, results := []*llm.Message{llm.User(randomText(r))}, 0
		for range 12 {
			model := pick(r, models...)
			req := &llm.Request{System: randomText(r), Tools: pick(r, nil, oddTools(), oddTools()), Messages: history, NoCalls: r.IntN(5) == 0, Effort: pick[llm.Effort](r, "", "none", "max")}
			turns <- randomTurn(r)
			said := complete(t, model, req).Message
			sent := api.Requests()[len(api.Requests())-1]
			if got := len(sent.Results()); got != results && (req.Tools != nil || sent.Wire != "anthropic") {
				t.Fatalf("seed %d: %s got %d of %d results", seed, model.Info().Name(), got, results)
			}
			if rebuilt := rebuild(t, model.Info(), req); !bytes.Equal(rebuilt, sent.Body) {
				t.Fatalf("seed %d: sent\n%s\nbut rebuilt\n%s", seed, sent.Body, rebuilt)
			}
			said.Stale = r.IntN(6) == 0
			history = append(history, said)
			for _, call := range said.Calls() {
				history, results = append(history, result(call, randomParts(r)...)), results+1
			}
			for n := r.IntN(3); n > 0 || history[len(history)-1] == said; n-- {
				history = append(history, &llm.Message{Role: llm.RoleUser, Parts: randomParts(r)})
			}
		}
	}
}

// rebuild encodes a request from its model's facts as a log would hold them.
func rebuild(t *testing.T, info llm.Info, req *llm.Request) []byte {
	var logged llm.Info
	data, err := json.Marshal(info)
	if err := errors.Join(err, json.Unmarshal(data, &logged)); err != nil {
		t.Fatal(err)
	}
	encoder, err := provider.Encoder(logged)
	if err != nil {
		t.Fatal(err)
	}
	var body bytes.Buffer
	if err := encoder.Encode(&body, req); err != nil {
		t.Fatal(err)
	}
	return body.Bytes()
}

func TestEachBodyExtendsTheOneBefore(t *testing.T) {
	for _, name := range []string{"anthropic/m", "openai/m", "openai-chat/m", "gemini/m", "openrouter/anthropic/m"} {
		api := mockapi.Start(t, mockapi.Turn{Reasoning: "Hmm.", Calls: []mockapi.Call{{Name: "bash", Args: "{}"}}})
		model, req, before := openAt(t, name, api), ask(), ""
		req.System = "Be brief."
		for step := range 4 {
			said := complete(t, model, req).Message
			req.Messages = append(req.Messages, said, result(said.Calls()[0], llm.Text("ok")))
			body := string(api.Requests()[step].Body)
			if marks := strings.Count(body, "cache_control"); strings.Contains(name, "anthropic") && marks != min(2+step, 3) {
				t.Errorf("%s: step %d has %d cache marks", name, step, marks)
			}
			body = strings.ReplaceAll(body, `,"cache_control":{"type":"ephemeral"}`, "")
			if !strings.HasPrefix(body, before) {
				t.Errorf("%s: %s does not extend %s", name, body, before)
			}
			before = strings.TrimSuffix(body, "]}")
		}
	}
}

func TestRequestSettingsReachTheBody(t *testing.T) {
	for _, c := range []struct {
		name   string
		window int
		req    llm.Request
		want   string
	}{
		{"anthropic/claude-opus-5-5", 0, llm.Request{Effort: llm.EffortNone}, `"output_config":{"effort":"low"}`},
		{"anthropic/claude-haiku-4-5-20251001", 0, llm.Request{Effort: llm.EffortLow}, `"budget_tokens":4096`},
		{"anthropic/m", 8000, llm.Request{}, `"max_tokens":1600`},
		{"openai/gpt-6-astra", 0, llm.Request{Effort: llm.EffortMinimal}, `"effort":"low"`},
		{"openai/m", 0, llm.Request{CacheKey: "k"}, `"prompt_cache_key":"k"`},
		{"gemini/gemini-3.8-flash", 0, llm.Request{Effort: llm.EffortMax}, `"thinkingLevel":"HIGH"`},
		{"gemini/gemini-2.5-flash", 0, llm.Request{Effort: llm.EffortNone}, `"thinkingBudget":0`},
		{"deepseek/deepseek-v4-pro", 0, llm.Request{Effort: llm.EffortNone}, `"thinking":{"type":"disabled"}`},
		{"deepseek/deepseek-v4-pro", 0, llm.Request{Messages: []*llm.Message{llm.User("", llm.Image("image/png", []byte("x")))}}, "was left out"},
		{"openrouter/a/b", 0, llm.Request{Effort: llm.EffortHigh}, `"reasoning":{"effort":"high"}`},
	} {
		model := open(t, c.name, provider.Config{Getenv: func(name string) string { return map[bool]string{true: "k"}[strings.HasSuffix(name, "_KEY")] }, Window: c.window})
		if body := rebuild(t, model.Info(), &c.req); !bytes.Contains(body, []byte(c.want)) {
			t.Errorf("%s: %s lacks %s", c.name, body, c.want)
		}
	}
}

func BenchmarkEncode1000Messages(b *testing.B) {
	req := ask()
	for i := range 500 {
		call := llm.Call{ID: fmt.Sprint("call_", i), Name: "bash", Args: []byte(`{"command":"go test ./..."}`)}
		req.Messages = append(req.Messages, &llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.KindCall, Call: &call}}}, result(call, llm.Text(strings.Repeat("ok\n", 300))))
	}
	for _, wire := range mockapi.Wires() {
		b.Run(wire, func(b *testing.B) {
			encoder, err := provider.Encoder(llm.Info{Encoder: wire + "/1"})
			for err == nil && b.Loop() {
				err = encoder.Encode(io.Discard, req)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
