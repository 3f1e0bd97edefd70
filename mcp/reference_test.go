//go:build reference

package mcp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/mcp"
	"github.com/hame/hame/session"
)

func TestReferenceServers(t *testing.T) {
	dir := t.TempDir()
	tools, stop, err := mcp.Connect(t.Context(), mcp.Server{Name: "all", Command: "mcp-server-everything", Args: []string{"stdio"}},
		mcp.Server{Name: "files", Command: "mcp-server-filesystem", Args: []string{dir}})
	defer stop()
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(dir, "a.txt")
	for _, c := range []struct{ tool, args, want string }{
		{"all__echo", `{"message": "héllo"}`, "héllo"},
		{"all__get-sum", `{"a": 40, "b": 2}`, "42"},
		{"all__get-tiny-image", `{}`, "image/png"},
		{"all__get-structured-content", `{"location": "Chicago"}`, "temperature"},
		{"all__get-resource-links", `{"count": 2}`, "[resource demo://"},
		{"all__list_resources", `{}`, "demo://resource/dynamic/text/{resourceId}"},
		{"all__read_resource", `{"uri": "demo://resource/dynamic/text/1"}`, "Resource 1"},
		{"all__trigger-long-running-operation", `{"duration": 0.4, "steps": 2}`, "1/2"},
		{"all__trigger-elicitation-request", `{}`, "Ada"},
		{"files__write_file", `{"path": "` + file + `", "content": "written"}`, "a.txt"},
		{"files__read_text_file", `{"path": "` + file + `"}`, "written"},
		{"files__list_directory", `{"path": "` + filepath.Dir(dir) + `"}`, "outside allowed"},
	} {
		if got := callAttended(t, tools, "mcp__"+c.tool, c.args); !strings.Contains(got, c.want) {
			t.Errorf("%s: want %q in\n%s", c.tool, c.want, got)
		}
	}
	if data, _ := os.ReadFile(file); string(data) != "written" {
		t.Errorf("the file holds %q", data)
	}
}

// callAttended returns a call's progress and result. Its user is called Ada, and
// leaves all other fields of a form as they are.
func callAttended(t *testing.T, tools []hame.Tool, name, args string) string {
	model := llmtest.New(llmtest.Call(name, json.RawMessage(args)), llmtest.Say("ok"))
	progress := make(chan string, 100)
	var s *hame.Session
	agent := &hame.Agent{Model: model, Tools: tools, Asking: hame.Attend, Observe: func(u hame.Update) {
		if u.Event == nil {
			progress <- u.Delta.Output
		} else if asked, ok := u.Event.Data.(*session.Asked); ok {
			q := asked.Questions[0]
			answer := session.Answer{Allow: true}
			if strings.Contains(q.Text, "legal name") {
				answer.Text = "Ada"
			}
			go s.Answer(t.Context(), q.ID, answer)
		}
	}}
	s, _ = agent.Open(t.Context(), &session.Memory{}, "")
	defer s.Close()
	if _, err := s.Run(t.Context(), hame.Input{Text: "Go."}); err != nil {
		t.Fatal(err)
	}
	messages := model.Requests()[1].Messages
	result := messages[len(messages)-1]
	got := result.Text()
	if i := slices.IndexFunc(result.Parts, func(p llm.Part) bool { return p.Kind == llm.KindImage }); i >= 0 {
		got += result.Parts[i].MediaType
	}
	for len(progress) > 0 {
		got += <-progress
	}
	return got
}
