package e2e

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

type object = map[string]any

// editor speaks ACP as plain JSON-RPC, so that the tests see what is on the wire.
type editor struct {
	*user
	to   io.WriteCloser
	from *json.Decoder
	seen string // every notification and request so far
	// choose answers a request for permission with an option's id, or "" to cancel.
	choose func() string
}

func (u *user) editor(flags ...string) *editor {
	c := u.command(append([]string{"acp"}, u.runArgs(flags...)[1:]...)...)
	c.Stdout = nil
	to, _ := c.StdinPipe()
	from, _ := c.StdoutPipe()
	u.must(c.Start())
	u.Cleanup(func() { c.Wait() })
	e := &editor{user: u, to: to, from: json.NewDecoder(from)}
	e.contains(e.call("initialize", object{"protocolVersion": 1}), `"protocolVersion":1`, `"loadSession":true`)
	return e
}

func (e *editor) send(message object) {
	message["jsonrpc"] = "2.0"
	e.must(json.NewEncoder(e.to).Encode(message))
}

// call returns the result or the error, as JSON.
func (e *editor) call(method string, params object) string {
	e.Helper()
	e.send(object{"id": method, "method": method, "params": params})
	for {
		if reply, ok := e.receive(); ok {
			return reply
		}
	}
}

// receive takes one message, and returns it if it is a reply.
func (e *editor) receive() (reply string, ok bool) {
	e.Helper()
	var m struct {
		ID, Params, Result, Error json.RawMessage
		Method                    string
	}
	e.must(e.from.Decode(&m))
	if m.Method == "" {
		return string(m.Result) + string(m.Error), true
	}
	e.seen += string(m.Params) + "\n"
	if m.Method == "session/request_permission" {
		outcome := object{"outcome": "cancelled"}
		if option := e.choose(); option != "" {
			outcome = object{"outcome": "selected", "optionId": option}
		}
		e.send(object{"id": m.ID, "result": object{"outcome": outcome}})
	}
	return "", false
}

func (e *editor) newSession() string {
	var made struct{ SessionID string }
	e.must(json.Unmarshal([]byte(e.call("session/new", object{"cwd": e.dir, "mcpServers": []any{}})), &made))
	return made.SessionID
}

func (e *editor) prompt(id, text string) string {
	return e.call("session/prompt", object{"sessionId": id, "prompt": []any{object{"type": "text", "text": text}}})
}

func TestEditorGetsPlansDiffsPermissionsAndLoadsTheSessionAgain(t *testing.T) {
	u := newUser(t, mockapi.Use("todo", `{"todos":[{"content":"Mend","status":"in_progress"}]}`), mockapi.Use("edit", `{"path":"a.txt","old":"before","new":"after"}`),
		bash("touch refused"), mockapi.Use("ask_user", `{"question":"Which name?"}`))
	u.write("a.txt", "before\n")
	e := u.editor()
	options := []string{"allow", "reject"}
	e.choose = func() (option string) {
		option = options[0]
		options = options[1:]
		return option
	}
	id := e.newSession()
	e.contains(e.call("session/set_mode", object{"sessionId": id, "modeId": "full"}), "not on offer")
	e.call("session/set_mode", object{"sessionId": id, "modeId": "ask"})
	e.contains(e.prompt(id, "Mend it."), "end_turn")
	e.contains(e.seen, `"sessionUpdate":"plan"`, `"oldText":"before\n","path":"`+u.dir+`/a.txt"`, "allow_always", `"status":"completed"`, `"status":"failed"`, "Which name?")
	e.contains(e.prompt(id, "Ada"), "end_turn")
	u.equal([]any{u.read("a.txt"), u.lastRequest().Last().Text, strings.Contains(e.seen, "Done.")}, []any{"after\n", "The user answered: Ada", false}) // it came in pieces, and not again whole
	e.contains(e.seen, "agent_message_chunk")
	e.call("session/close", object{"sessionId": id})

	again := u.editor()
	again.contains(again.call("session/load", object{"sessionId": "nonesuch", "cwd": u.dir, "mcpServers": []any{}}), "no such session")
	again.contains(again.call("session/load", object{"sessionId": id, "cwd": u.dir, "mcpServers": []any{}}), `"currentModeId":"ask"`)
	again.contains(again.seen, "user_message_chunk", "Mend it.", `"newText":"after\n"`, "Done.")
}

func TestEditorCancelsATurnAndGoesOn(t *testing.T) {
	u := newUser(t, bash("sleep 999"))
	e := u.editor("--ask", "Bash")
	id := e.newSession()
	e.choose = func() string {
		e.send(object{"method": "session/cancel", "params": object{"sessionId": id}})
		return "allow"
	}
	e.contains(e.prompt(id, "Wait."), "cancelled")
	e.contains(e.prompt(id, "Never mind."), "end_turn")
}
