// Package mockapi is a strict, scripted model service on loopback, for tests.
// It speaks all four wires, and refuses what the real services refuse.
//
//	api := mockapi.Start(t, mockapi.Use("bash", `{"command":"ls"}`), mockapi.Say("Done."))
//	// Run with --model openai-chat/test --base-url api.BaseURL("openai-chat").
//	result := api.Requests()[1].Results()[0]
package mockapi

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hame/hame/llm"
)

// Wires lists the wires by the names of their providers.
func Wires() []string { return []string{"anthropic", "openai", "openai-chat", "gemini"} }

// Turn is the answer to one request.
type Turn struct {
	Text string
	// Reasoning is signed, and must come back unchanged if it comes back.
	Reasoning string
	Calls     []Call
	// Searches of the vendor's own found Sources. The request must have allowed them.
	Searches int
	Sources  []llm.Source
	// Truncated ends the reply at the output limit.
	Truncated bool
	// Usage defaults to a token for every four bytes.
	Usage llm.Usage
	// Charge, if set, is the price in US dollars that Chat Completions reports, as OpenRouter does.
	Charge float64

	// Status answers with that HTTP error, Text as its message, and Header.
	Status int
	Header http.Header
	Fault  Fault
}

// Fault is a way to fail. All but Overflow strike before the reply's last events.
type Fault string

// The kinds of Fault.
const (
	Overflow    Fault = "overflow"     // The wire's error for a request that is too long.
	Drop        Fault = "drop"         // The connection breaks.
	Unfinished  Fault = "unfinished"   // The stream ends cleanly.
	StreamError Fault = "stream error" // An error event that is worth a retry.
	Stall       Fault = "stall"        // Silence until the client leaves.
)

// Call is a tool call. Args are sent as they are, so they may be broken. The
// server fills in an empty ID.
type Call struct{ ID, Name, Args string }

// Say is a turn of text.
func Say(text string) Turn { return Turn{Text: text} }

// Use is a turn that calls one tool with JSON arguments.
func Use(name, args string) Turn { return Turn{Calls: []Call{{Name: name, Args: args}}} }

// Server is a running service.
type Server struct {
	// URL is its origin.
	URL string
	// Window, if it is set, is the most tokens that a request may have.
	Window atomic.Int64
	// Connections counts those accepted.
	Connections atomic.Int64

	script     func(*Request) Turn
	closing    chan struct{}
	mu         sync.Mutex
	requests   []*Request
	violations []string
	signed     map[string]string // Reasoning, by wire and signature.
}

// Start serves turns in order, and then repeats the last.
func Start(t testing.TB, turns ...Turn) *Server {
	var served atomic.Int64
	return StartFunc(t, func(*Request) Turn { return turns[min(int(served.Add(1)), len(turns))-1] })
}

// StartFunc serves what script returns for each valid request; it may be called
// concurrently. The test fails at its end for each violation not yet taken.
func StartFunc(t testing.TB, script func(*Request) Turn) *Server {
	s := &Server{script: script, closing: make(chan struct{}), signed: map[string]string{}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.Connections.Add(1)
		}
	}
	server.Start()
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
		for _, violation := range s.TakeViolations() {
			t.Errorf("the model service refused a request: %s", violation)
		}
	})
	return s
}

// BaseURL is what to give as the base URL of a provider.
func (s *Server) BaseURL(provider string) string {
	if provider == "anthropic" || provider == "gemini" {
		return s.URL
	}
	return s.URL + "/v1"
}

// Requests lists the model requests so far, refused ones too.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// TakeViolations returns the rules that requests have broken, and forgets them.
func (s *Server) TakeViolations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.violations
	s.violations = nil
	return taken
}

func wireAt(path string) string {
	for suffix, wire := range map[string]string{
		"/v1/messages": "anthropic", "/responses": "openai", "/chat/completions": "openai-chat", ":streamGenerateContent": "gemini",
	} {
		if strings.HasSuffix(path, suffix) {
			return wire
		}
	}
	return ""
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	req := &Request{Wire: wireAt(r.URL.Path), Path: r.URL.Path, Header: r.Header}
	var err error
	req.Body, err = io.ReadAll(r.Body)
	if err != nil || req.Wire == "" {
		http.NotFound(w, r)
		return
	}
	turn := s.decide(req)
	if turn.Fault == Overflow {
		turn.Status = http.StatusBadRequest
		turn.Text = overflowMessage(req.Wire, req.Tokens(), cmp.Or(int(s.Window.Load()), req.Tokens()*3/4))
	}
	maps.Copy(w.Header(), turn.Header)
	if turn.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(turn.Status)
		fmt.Fprint(w, marshal(errorBody(turn.Status, turn.Text)))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	body, end := s.complete(turn, req).events(req.Wire)
	fmt.Fprint(w, body)
	switch turn.Fault {
	case "":
		fmt.Fprint(w, end)
	case StreamError:
		fmt.Fprint(w, event(errorBody(http.StatusServiceUnavailable, "overloaded")))
	case Drop:
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	case Stall:
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
		case <-s.closing:
		}
	}
}

func (s *Server) decide(req *Request) Turn {
	s.mu.Lock()
	err := req.admit(s.signed)
	s.requests = append(s.requests, req)
	if err != nil {
		s.violations = append(s.violations, fmt.Sprintf("request %d (%s): %v", len(s.requests), req.Wire, err))
	}
	s.mu.Unlock()
	if err != nil {
		return Turn{Status: http.StatusBadRequest, Text: err.Error()}
	}
	if window := int(s.Window.Load()); window > 0 && req.Tokens() > window {
		return Turn{Fault: Overflow}
	}
	return s.script(req)
}

func (s *Server) complete(turn Turn, req *Request) answer {
	a := answer{Turn: turn, signature: base64.StdEncoding.EncodeToString([]byte(rand.Text()))}
	a.Calls = slices.Clone(a.Calls)
	if !req.WebSearch {
		a.Searches = 0
		a.Sources = nil
	}
	written := len(a.Text) + len(a.Reasoning)
	for i, call := range a.Calls {
		a.Calls[i].ID = cmp.Or(call.ID, "call_"+rand.Text())
		written += len(call.Args)
	}
	a.Usage = cmp.Or(a.Usage, llm.Usage{Input: req.Tokens(), Output: written/4 + 1})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.signed[req.Wire+a.signature] = a.Reasoning
	return a
}
