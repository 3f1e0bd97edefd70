package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

const token = "dummy-token-0123456789"

// serve starts hame serve, and returns its address.
func (u *user) serve(flags ...string) string {
	return u.listening(u.serveCommand(flags...))
}

func (u *user) serveCommand(flags ...string) *command {
	return u.command(append([]string{"serve", "--listen", "127.0.0.1:0", "--json"}, u.runArgs(flags...)[1:]...)...)
}

// listening starts a server's command, and returns its address.
func (u *user) listening(c *command) string {
	c.Env = append(c.Env, "HAME_TOKEN="+token)
	c.Stdout = nil
	out, _ := c.StdoutPipe()
	u.must(c.Start())
	u.Cleanup(func() { c.Wait() })
	var announced struct{ URL string }
	u.must(json.NewDecoder(out).Decode(&announced))
	return announced.URL
}

func TestRemoteAgentIsATargetForTaskAndItsApprovalsReachTheUser(t *testing.T) {
	u := newUser(t, mockapi.Use("task", `{"agent":"far","prompt":"Make the file."}`))
	far := newUserOf(t)
	far.api = mockapi.Start(t, bash("echo made >> file"), mockapi.Say("It is made."))
	url := far.serve("--mode", "ask")
	response, err := http.Post(url+"/a2a", "application/json", strings.NewReader("{}"))
	u.must(err)
	response.Body.Close()
	u.equal(response.StatusCode, http.StatusUnauthorized)

	u.env = []string{"FAR_TOKEN=" + token}
	u.must(os.Mkdir(u.home+"/.hame", 0o700))
	u.must(os.WriteFile(u.home+"/.hame/settings.json", fmt.Appendf(nil, `{"remoteAgents": {"far": {"url": %q, "tokenEnv": "FAR_TOKEN"}}}`, url), 0o600))
	u.contains(u.run(4, "--session", "s", "--allow", "WebFetch(domain:127.0.0.1)", "Go.").Pending[0].Text, "The agent far asks", "echo made")
	u.equal(far.read("file"), "")
	u.hame(0, "answer", "s", "yes")
	u.run(0, "--session", "s")
	u.contains(u.lastRequest().Last().Text, `from="remote:far"`, "It is made.")
	u.equal([]any{far.read("file"), len(far.api.Requests())}, []any{"made\n", 2})
}

func TestARepeatedA2AMessageGetsItsOwnTask(t *testing.T) {
	u := newUserOf(t)
	u.api = mockapi.Start(t, mockapi.Say("first answer"), mockapi.Say("second answer"))
	url := u.serve()
	for _, id := range []string{"first", "second", "first"} {
		message := `{"messageId":"` + id + `","contextId":"a","role":"ROLE_USER","parts":[{"text":"Go."}]}`
		request, err := http.NewRequest("POST", url+"/a2a", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":`+message+`}}`))
		u.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		u.must(err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		u.contains(string(body), id+" answer")
	}
}
