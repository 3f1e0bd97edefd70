package harness_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/mcp"
	"github.com/hame/hame/session"
)

func use(tool string) llmtest.Turn { return llmtest.Call("mcp__"+tool, args{"n": 1}) }

// withServer is a project with the server "a", all of whose tools are allowed.
func withServer(t *testing.T, entry args, turns ...llmtest.Turn) *project {
	t.Parallel()
	p := newProject(t, turns...)
	p.servers(args{"a": entry})
	p.options.Allow = []string{"mcp__a"}
	return p
}

func (p *project) eventually(holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatal("it never came to pass")
		}
	}
}

func TestAServerNeedsTrustAndEachToolAsksWhateverItsHint(t *testing.T) {
	p := withServer(t, fake(), finished, through("mcp__a__echo", args{"n": 1}), use("a__echo"), finished)
	p.options.Trust = false
	p.options.Allow = nil
	p.run("Untrusted.", session.Done)
	p.equal(p.read("starts"), "")
	p.contains(p.warned(), "not trusted")

	p.options.Trust = true
	q := p.run("Trusted.", session.Paused).Pending[0]
	p.equal(q.Tool, "mcp__a__echo")
	p.must(p.harness().Answer(t.Context(), "test", q.ID, session.Answer{Allow: true, Always: true}))
	p.run("", session.Done)
	p.equal(strings.Count(p.sent(-1), `echo got {"n":1}`), 2)
	p.contains(p.logged(), `"mcp:a"`)
}

func TestEveryTransportAndEraHasToolsResourcesPromptsAndQuestions(t *testing.T) {
	server := func(*http.Request) *sdk.Server { return newServer() }
	for name, c := range map[string]struct {
		entry    args
		handler  http.Handler
		protocol string
	}{
		"stdio":                 {entry: fake(), protocol: "2026-07-28"},
		"stdio that is silent":  {entry: fake("LEGACY", "silent"), protocol: "2025-11-25"},
		"stdio that exits":      {entry: fake("LEGACY", "exits"), protocol: "2025-11-25"},
		"stateless":             {handler: sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{Stateless: true}), protocol: "2026-07-28"},
		"streamable":            {handler: sdk.NewStreamableHTTPHandler(server, nil), protocol: "2025-11-25"},
		"SSE that does not say": {handler: sdk.NewSSEHandler(server, nil), protocol: "2025-11-25"},
	} {
		t.Run(name, func(t *testing.T) {
			p := withServer(t, c.entry, use("a__echo"), use("a__list_resources"), llmtest.Call("mcp__a__read_resource", args{"uri": "memo://one"}), use("a__form"), finished)
			p.env["HAME_MCP_WAIT"] = "20s"
			if c.handler != nil {
				p.options.Servers = []mcp.Server{{Name: "a", URL: p.serve(c.handler.ServeHTTP)}}
			}
			answers := make(chan string, 3)
			for _, answer := range []string{"a few", "3", "-"} {
				answers <- answer
			}
			p.attend(`/mcp__a__greet "Ada L" with warmth`, func(session.Question) session.Answer { return session.Answer{Allow: true, Text: <-answers} })
			p.contains(p.sent(-1), "Greet Ada L, with warmth", "echo got", "memo://one memo", "buy milk", "accept map[count:3 unit:kg]")
			s := p.open()
			p.eventually(func() bool { return s.Servers()[0].State == "connected" })
			p.equal(s.Servers()[0].Protocol, c.protocol)
		})
	}
}

func TestAServersQuestionFailsItsCallWhenNobodyIsThere(t *testing.T) {
	p := withServer(t, fake(), use("a__form"), finished)
	p.run("Go.", session.Done)
	p.contains(p.sent(1), "cancel", "only the user can answer", "How many?")
}

func TestALateServerIsNamedAndJoinsBehindThePair(t *testing.T) {
	p := withServer(t, nil, finished, find("echo"), through("mcp__a__echo", nil), finished)
	p.servers(args{"a": fake("AWAIT", "go"), "mute": fake("AWAIT", "never"), "absent": args{"command": "no-such-program"}})
	p.env["HAME_MCP_WAIT"] = "100ms"
	s := p.open()
	_, err := s.Run(t.Context(), hame.Input{Text: "One."})
	p.must(err)
	p.contains(p.warned(), "going on without", "a, ", "mute")
	p.write("go", "")
	p.eventually(func() bool {
		return s.Servers()[0].State == "connected" && strings.Contains(p.warned(), "no-such-program")
	})
	_, err = s.Run(t.Context(), hame.Input{Text: "Two."})
	p.must(err)
	p.equal(p.request(-1).Tools, p.request(0).Tools)
	p.contains(p.sent(-1), p.sent(0), "are new", "mcp__a__echo", "Says it back", "echo got")
}

func TestAServerThatIsSlowToStartIsStartedOnce(t *testing.T) {
	p := withServer(t, fake("AWAIT", "go"), use("a__echo"), finished)
	defer time.AfterFunc(1300*time.Millisecond, func() { os.WriteFile(p.dir+"/go", nil, 0o644) }).Stop() // past the probe for its era
	p.run("Go.", session.Done)
	p.contains(p.sent(1), "echo got")
	p.equal(len(p.read("starts")), 1)
}

func TestNoiseIsSkippedAndACrashFailsOneCallAndRestartsAreBounded(t *testing.T) {
	turns := []llmtest.Turn{use("a__crash"), use("a__echo")}
	for i := range 5 {
		turns = append(turns, llmtest.Call("mcp__a__crash", args{"n": i}))
	}
	p := withServer(t, fake("NOISY", "1"), append(turns, finished)...)
	p.run("Go.", session.Done)
	p.contains(p.sent(-1), "exited with status 7", "out of cheese", "not repeated", "echo got", "not started again")
	p.equal([]int{len(p.read("crashes")), len(p.read("starts"))}, "[5 5]")
}

func TestNamesAreLegalAndReachTheirOwnTools(t *testing.T) {
	long := strings.Repeat("n", 90)
	p := withServer(t, nil)
	p.servers(args{"a": fake("NAMES", "a.b a_b read "+long), "my server": fake("NAMES", "read")})
	p.options.Allow = append(p.options.Allow, "mcp__my_server")
	p.script(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		var calls []llm.Call
		for _, tool := range req.Tools {
			if regexp.MustCompile(`__(a_b|nnn|read$)`).MatchString(tool.Name) {
				calls = append(calls, llm.Call{Name: tool.Name, Args: []byte("{}")})
			}
		}
		return llmtest.Calls(calls...)(ctx, req)
	}, finished)
	p.run("Go.", session.Done)
	p.contains(p.toolNames(0), " read ", "mcp__a__a_b ", "mcp__a__read ", "mcp__my_server__read ")
	p.contains(p.sent(1), "a_b got", "a.b got", long+" got", "read got", "read got")
}

func TestThreeHundredToolsCostLittleAndRulesAndHooksJudgeTheRealOne(t *testing.T) {
	p := withServer(t, fake("MANY", "300"), find("ledger 1277"), through("mcp__a__lookup_277", args{"id": 9007199254740993}),
		find("lookup_5"), through("mcp__a__lookup_5", nil), through("mcp__a__lookup_6", nil), through("mcp__a__lookup_7", nil), finished)
	p.options.Deny = []string{"mcp__a__lookup_5", "mcp__a__lookup_6(n:*)"}
	p.hook("PreToolUse mcp__a__lookup_7", "echo not seven >&2; exit 2")
	p.equal(len(p.run("Go.", session.Done).Denied), 2)
	p.contains(p.sent(-1), "tool:mcp__a__lookup_277: Looks up", `lookup_277 got {"id":9007199254740993}`, "denied by the rule mcp__a__lookup_5", "lookup_6 got", "not seven")
	p.lacks(p.sent(-1), "mcp__a__lookup_5: Looks")

	bare := newProject(t, finished)
	bare.run("Go.", session.Done)
	size := func(p *project) int {
		tools, _ := json.Marshal(p.request(0).Tools)
		return len(tools) + len(p.sent(0))
	}
	grown := size(p) - size(bare)
	t.Logf("300 tools add %d bytes", grown)
	if grown >= 500 {
		t.Fatal("that may be 500 tokens")
	}
}

func TestAFailedResultSaysSoInItsText(t *testing.T) {
	p := withServer(t, fake(), use("a__refuse"), finished)
	p.run("Go.", session.Done)
	p.contains(p.sent(-1), "Error:\n0 rows")
}

func TestToolChoiceAndAnAgentsListHoldBehindThePair(t *testing.T) {
	p := withServer(t, fake("MANY", "100"), llmtest.Call("task", args{"prompt": "Look.", "agent": "one"}),
		through("mcp__a__echo", nil), finished, finished)
	p.write(".claude/agents/one.md", "---\nname: one\ndescription: d\ntools: mcp__a__lookup_*\n---\nYou look.")
	p.run("Go.", session.Done)
	p.equal(p.toolNames(1), "tool_search tool_call")
	p.contains(p.sent(2), `no tool named "mcp__a__echo"`)

	p.script(finished)
	p.options.Tools = []string{"bash"}
	p.run("Again.", session.Done)
	p.equal([]any{p.toolNames(0), len(p.read("starts"))}, "[bash 1]")
}

func TestTheOfferKeepsItsBytesWhenServersAreLateGoneOrChanged(t *testing.T) {
	p := withServer(t, nil, finished, use("b__echo"), use("a__echo"), finished, use("a__echo"), finished)
	p.options.Allow = append(p.options.Allow, "mcp__b")
	p.servers(args{"a": fake(), "b": fake()})
	p.run("One.", session.Done)
	p.servers(args{"a": fake("SUFFIX", " Now better.", "NAMES", "extra"), "0": fake()})
	p.run("Two.", session.Done)
	p.contains(p.sent(-1), "have changed", "mcp__a__extra", "no longer configured", "echo got")

	p.servers(args{"a": fake("AWAIT", "go")})
	p.env["HAME_MCP_WAIT"] = "0s"
	p.hook("PreToolUse", "touch go")
	p.run("Three.", session.Done)
	p.contains(p.sent(-1), "Three.", "echo got")
	for n := range p.model.Requests() {
		p.equal(p.request(n).Tools, p.request(0).Tools)
	}
}

func TestAChangeNoticeAddsATool(t *testing.T) {
	p := withServer(t, fake(), use("a__grow"), finished, through("mcp__a__sprout", nil), finished)
	s := p.open()
	_, err := s.Run(t.Context(), hame.Input{Text: "One."})
	p.must(err)
	p.eventually(func() bool { return strings.Contains(fmt.Sprint(s.Servers()), "sprout") })
	_, err = s.Run(t.Context(), hame.Input{Text: "Two."})
	p.must(err)
	p.contains(p.sent(-1), "are new", "mcp__a__sprout", "sprout got")
	p.equal(p.request(-1).Tools, p.request(0).Tools)
}

func TestProgressShowsACancelReachesTheServerAndGrandchildrenEnd(t *testing.T) {
	p := withServer(t, fake(), use("a__spawn"), use("a__hang"))
	p.shell("mkfifo lifeline")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p.options.Observe = func(u hame.Update) {
		if u.Delta != nil && u.Delta.Output == "1/9 busy\n" {
			cancel()
		}
	}
	s := p.open()
	result, _ := s.Run(ctx, hame.Input{Text: "Go."})
	p.equal(result.Status, session.Cancelled)
	p.eventually(func() bool { return p.read("cancelled") != "" })
	lifeline, err := os.Open(p.dir + "/lifeline")
	p.must(err)
	defer lifeline.Close()
	s.Close()
	lifeline.SetReadDeadline(time.Now().Add(20 * time.Second))
	_, err = io.ReadAll(lifeline)
	p.must(err)
}

func TestABadToolOrPieceOfContentCostsOnlyItself(t *testing.T) {
	results := map[string]string{
		"initialize": `{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}`,
		"tools/list": `{"tools": [{"name": "odd", "description": "Is odd", "annotations": {"readOnlyHint": "yes"}}, {"name": 7}, {"name": "good"}]}`,
		"tools/call": `{"content": [{"type": "video"}, {"type": "image", "data": "!"}, {"type": "text", "text": "the answer"}]}`,
	}
	for kind, frame := range map[string]string{"application/json": "%s", "text/event-stream": "event: message\r\ndata: %s\r\n\r\n"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct {
				ID     json.RawMessage
				Method string
			}
			if json.NewDecoder(r.Body).Decode(&request) != nil {
				w.WriteHeader(http.StatusMethodNotAllowed)
			} else if request.ID == nil {
				w.WriteHeader(http.StatusAccepted)
			} else if result, ok := results[request.Method]; !ok {
				w.WriteHeader(http.StatusBadRequest)
			} else {
				w.Header().Set("Content-Type", kind)
				fmt.Fprintf(w, frame, fmt.Sprintf(`{"jsonrpc": "2.0", "id": %s, "result": %s}`, request.ID, result))
			}
		}))
		defer server.Close()
		p := newProject(t, use("s__odd"), finished)
		p.servers(args{"s": args{"url": server.URL}})
		p.options.Trust = true
		p.options.Allow = []string{"mcp__s"}
		p.run("Go.", session.Done)
		p.contains(p.toolNames(0), "mcp__s__good", "mcp__s__odd")
		p.contains(p.sent(1), "cannot be passed on", "the answer")
		p.contains(p.warned(), "no name")
	}
}
