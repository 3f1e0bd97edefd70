package server_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/client"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestRequestsAreChecked(t *testing.T) {
	s := newSite(t)
	s.http.Hosts = []string{"agents.test"}
	s.http.Origins = []string{"https://tools.test"}
	s.start().server.Mount("/other", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(204) }))
	for _, c := range []struct {
		method, path, body string
		headers            []string
		status             int
	}{
		{"GET", "/v1/sessions", "", nil, 200},
		{"GET", "/v1/sessions", "", []string{"Authorization", "Bearer wrong"}, 401},
		{"GET", "/v1/sessions?token=" + token, "", []string{"Authorization", ""}, 401},
		{"GET", "/healthz", "", []string{"Authorization", ""}, 200},
		{"GET", "/", "", []string{"Authorization", ""}, 200},
		{"GET", "/", "", []string{"Host", "rebound.test"}, 403},
		{"GET", "/v1/sessions", "", []string{"Host", "localhost.rebound.test"}, 403},
		{"GET", "/v1/sessions", "", []string{"Host", "agents.test:443"}, 200},
		{"GET", "/v1/sessions", "", []string{"Origin", "https://stranger.test"}, 403},
		{"GET", "/v1/sessions", "", []string{"Origin", "http://127.0.0.1:1"}, 403},
		{"GET", "/v1/sessions", "", []string{"Origin", "null"}, 403},
		{"GET", "/v1/sessions", "", []string{"Origin", s.URL}, 200},
		{"OPTIONS", "/v1/sessions", "", []string{"Origin", "https://tools.test", "Authorization", ""}, 204},
		{"GET", "/other", "", nil, 204},
		{"GET", "/other", "", []string{"Authorization", ""}, 401},
		{"GET", "/other", "", []string{"Origin", "https://stranger.test"}, 403},
		{"GET", "/v1/sessions/..%2Fx", "", nil, 404},
		{"PUT", "/v1/sessions", "", nil, 405},
		{"POST", "/v1/sessions", `{"max_steps":3.0}`, nil, 201},
		{"POST", "/v1/sessions", "\ufeff{}\r\n", nil, 201},
		{"POST", "/v1/sessions", `{"deny":["Bash(rm *"]}`, nil, 409},
		{"POST", "/v1/sessions", `{"ask":["Bsah(rm *)"]}`, nil, 409},
		{"POST", "/v1/sessions", `{`, nil, 400},
		{"POST", "/v1/sessions", `{"allow":["Bash"]}`, nil, 400},
		{"POST", "/v1/sessions", `{"trust":true}`, nil, 400},
		{"POST", "/v1/sessions", `{"Mode":"full"}`, nil, 400},
		{"POST", "/v1/sessions", `{"name":"` + strings.Repeat("x", 16<<20) + `"}`, nil, 413},
	} {
		if response, body := s.raw(c.method, c.path, c.body, c.headers...); response.StatusCode != c.status {
			t.Errorf("%s %s %.40s %q: %d %.200s, want %d", c.method, c.path, c.body, c.headers, response.StatusCode, body, c.status)
		}
	}
	if log := s.logged(); strings.Contains(log, token) || !strings.Contains(log, `"route":"GET /v1/sessions"`) {
		t.Errorf("the log is %s", log)
	}
}

func TestABadBodyIsToldWhatIsWrong(t *testing.T) {
	s := newSite(t).start()
	for body, want := range map[string]string{"": "send {}", `{"mesage":{}}`: "the schema Create: unexpected additional"} {
		if _, got := s.raw("POST", "/v1/sessions", body); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", body, got, want)
		}
	}
}

func (s *site) logged() string {
	s.log.Lock()
	defer s.log.Unlock()
	return s.log.text.String()
}

func TestAStalledReaderIsLetGo(t *testing.T) {
	s := newSite(t)
	s.http.WriteTimeout = 50 * time.Millisecond
	s.start().ok(s.Create(s.ctx, client.Create{Name: "a"}))
	log, err := session.Open(s.ctx, s.harness.Store(), "a")
	s.must(err)
	for range 16 {
		s.must(log.Append(s.ctx, session.FromHarness, &session.Noticed{Text: strings.Repeat("x", 1<<20)}))
	}
	s.must(log.Close())
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	s.must(err)
	defer conn.Close()
	fmt.Fprintf(conn, "GET /v1/sessions/a/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", token)
	for !strings.Contains(s.logged(), "/events") { // a request is logged when it ends
		s.must(s.ctx.Err())
		runtime.Gosched()
	}
}

func TestWorkspacesStayInTheRoots(t *testing.T) {
	s := newSite(t, llmtest.Say("secret"))
	for _, dir := range []string{"outside", "root-two", "root/sub", "repo/.git", "repo/inner"} {
		s.must(os.MkdirAll(s.top+"/"+dir, 0o755))
	}
	s.must(errors.Join(os.Symlink(s.top+"/outside", s.root+"/link"), os.WriteFile(s.top+"/repo/.git/HEAD", []byte("ref: refs/heads/main\n"), 0o644)))
	s.config.Roots = append(s.config.Roots, s.top+"/repo/inner")
	s.start()
	for _, dir := range []string{"..", "link", "missing", s.top + "/outside", s.top + "/root-two", s.top + "/repo/inner"} {
		s.refused("forbidden")(s.Create(s.ctx, client.Create{Dir: dir}))
	}
	s.ok(s.Create(s.ctx, client.Create{Name: "in", Dir: "sub"}))
	s.must(errors.Join(os.Remove(s.root+"/sub"), os.Symlink(s.top+"/outside", s.root+"/sub")))
	s.refused("forbidden")(s.Send(s.ctx, "in", client.Message{Text: "go"}))

	out, err := s.harness.Open(s.ctx, "out", harness.Options{Dir: s.top + "/outside", Attended: true})
	s.must(err)
	_, err = out.Run(s.ctx, hame.Input{Text: "go"})
	s.must(errors.Join(err, out.Close()))
	for _, op := range s.server.Operations() {
		if parts := strings.Fields(strings.NewReplacer("{id}", "out", "{step}", "1").Replace(op)); strings.Contains(op, "{id}") {
			if response, _ := s.raw(parts[0], parts[1], "{}"); response.StatusCode != 404 {
				t.Errorf("%s: %d", op, response.StatusCode)
			}
		}
	}
	s.refused("exists")(s.Create(s.ctx, client.Create{Name: "out"}))
	if all, _ := s.List(s.ctx); len(all) != 1 {
		t.Errorf("the list is %+v", all)
	}
}

func TestAClientCanOnlyNarrow(t *testing.T) {
	s := newSite(t, write("a.txt"), llmtest.Say("no"))
	s.must(os.MkdirAll(s.data, 0o755))
	s.must(os.WriteFile(s.data+"/settings.json", []byte(`{"permissions":{"defaultMode":"ask"},"budget":{"tokens":900000}}`), 0o644))
	s.config.Options.Tools = []string{"read", "write"}
	s.config.Options.Deny = []string{"Edit(a.txt)"}
	s.start()
	for _, wider := range []client.Create{
		{Mode: "auto"}, {Mode: "full"}, {Tools: []string{"bash"}}, {MaxSteps: 1001}, {MaxTokens: 900001}, {Model: "local/any"}, {Model: "alias"},
	} {
		s.refused("forbidden")(s.Create(s.ctx, wider))
	}
	s.ok(s.Create(s.ctx, client.Create{Name: "a", Tools: []string{"write"}, Deny: []string{"Edit(b.txt)"}, MaxSteps: 1}))
	s.ok(s.Send(s.ctx, "a", client.Message{Text: "go"}))
	if got := s.reaches("a", session.Limit); len(got.Denied) != 1 || hasTool(s.model.Requests()[0], "read") {
		t.Errorf("the server's deny rule or the client's tools did not hold: %+v", got)
	}
}

func TestStoredOptionsCannotWiden(t *testing.T) {
	s := newSite(t, write("a.txt"))
	s.config.Options.Mode = "ask"
	s.start()
	wide, err := s.harness.Open(s.ctx, "a", harness.Options{Dir: s.root, Mode: "auto", Allow: []string{"Edit"}, AddDirs: []string{s.top}, Verify: "true", Attended: true})
	s.must(err)
	s.must(errors.Join(wide.Create(s.ctx), wide.Close()))
	s.ok(s.Send(s.ctx, "a", client.Message{Text: "go"}))
	s.reaches("a", session.Paused)
	state, err := session.Load(s.ctx, s.harness.Store(), "a")
	s.must(err)
	if o := harness.StoredOptions(state); o.Allow != nil || o.AddDirs != nil || o.Verify != "" {
		t.Errorf("it ran with %+v", o)
	}
}
