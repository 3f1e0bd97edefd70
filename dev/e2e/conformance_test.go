package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/hame/hame/client"
	"github.com/hame/hame/dev/conformance"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/session"
)

// The terminal and the fleet play the same suite in their own packages.

func userWith(t *testing.T, api *mockapi.Server) *user {
	u := newUserOf(t)
	u.api = api
	return u
}

func (u *user) store() session.Store { return session.NewFiles(u.home + "/.hame/sessions") }

func TestThePagesCommandsConform(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T, api *mockapi.Server) *conformance.HTTP {
		u := userWith(t, api)
		return &conformance.HTTP{T: t, Client: &client.Client{URL: u.serve(conformance.Flags()...), Token: token}, Store: u.store()}
	})
}

// script uses hame run, hame approve and hame deny.
type script struct {
	*user
	last *command
}

func TestRunConforms(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T, api *mockapi.Server) *script {
		s := &script{user: userWith(t, api)}
		t.Cleanup(s.finish)
		return s
	})
}

func (s *script) finish() {
	if s.last != nil {
		s.last.Wait()
		s.last = nil
	}
}

func (s *script) Session() (session.Store, string) { return s.store(), "s" }

func (s *script) Prompt(text string) {
	s.finish()
	s.last = s.command(s.runArgs(append(conformance.Flags(), "--session", "s", text)...)...)
	s.must(s.last.Start())
}

func (s *script) Answer(question string, allow bool) {
	s.finish()
	s.hame(0, map[bool]string{true: "approve", false: "deny"}[allow], "s", question)
	s.Prompt("")
}

func (s *script) Cancel() { s.must(s.last.Process.Signal(os.Interrupt)) }

// acpUser is an editor that does not wait for its turn to end.
type acpUser struct {
	*editor
	id string
	// asked has the id of each request for permission, and turn ends with a prompt.
	asked chan json.RawMessage
	turn  chan struct{}
}

func TestACPConforms(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T, api *mockapi.Server) *acpUser {
		e := userWith(t, api).editor(conformance.Flags()...)
		a := &acpUser{editor: e, id: e.newSession(), asked: make(chan json.RawMessage, 1), turn: make(chan struct{}, 1)}
		go a.listen()
		return a
	})
}

func (a *acpUser) listen() {
	for {
		var m struct {
			ID     json.RawMessage
			Method string
		}
		if a.from.Decode(&m) != nil {
			return
		}
		switch m.Method {
		case "session/request_permission":
			a.asked <- m.ID
		case "":
			<-a.turn
		}
	}
}

func (a *acpUser) Session() (session.Store, string) { return a.store(), a.id }

func (a *acpUser) Prompt(text string) {
	a.turn <- struct{}{}
	a.send(object{"id": text, "method": "session/prompt", "params": object{"sessionId": a.id, "prompt": []any{object{"type": "text", "text": text}}}})
}

func (a *acpUser) Answer(_ string, allow bool) {
	option := map[bool]string{true: "allow", false: "reject"}[allow]
	a.send(object{"id": <-a.asked, "result": object{"outcome": object{"outcome": "selected", "optionId": option}}})
}

func (a *acpUser) Cancel() {
	a.send(object{"method": "session/cancel", "params": object{"sessionId": a.id}})
}

// peer is another agent, which speaks A2A.
type peer struct {
	*user
	url, task string
	sent      int
}

func TestA2AConforms(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T, api *mockapi.Server) *peer {
		u := userWith(t, api)
		return &peer{user: u, url: u.serve(conformance.Flags()...)}
	})
}

// rpc returns the id of the task in the result.
func (p *peer) rpc(method string, params object) string {
	body, _ := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	request, err := http.NewRequest("POST", p.url+"/a2a", bytes.NewReader(body))
	p.must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	p.must(err)
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body)
	var reply struct {
		Result *struct{ Task struct{ ID string } }
	}
	if json.Unmarshal(body, &reply) != nil || reply.Result == nil {
		p.Fatalf("%s: %s", method, body)
	}
	return reply.Result.Task.ID
}

func (p *peer) say(task, text string) {
	p.sent++
	message := object{"messageId": fmt.Sprint(p.sent), "contextId": "s", "taskId": task, "role": "ROLE_USER", "parts": []any{object{"text": text}}}
	p.task = p.rpc("SendMessage", object{"message": message, "configuration": object{"returnImmediately": true}})
}

func (p *peer) Session() (session.Store, string) { return p.store(), "s" }
func (p *peer) Prompt(text string)               { p.say("", text) }
func (p *peer) Steer(text string)                { p.say(p.task, text) }
func (p *peer) Cancel()                          { p.rpc("CancelTask", object{"id": p.task}) }

func (p *peer) Answer(_ string, allow bool) {
	p.say(p.task, map[bool]string{true: "yes", false: "no"}[allow])
}
