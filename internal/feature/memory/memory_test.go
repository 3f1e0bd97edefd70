package memory_test

import (
	"path/filepath"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/feature/memory"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func open(t *testing.T, notes memory.Memory, turns ...llmtest.Turn) *testkit.Session {
	agent := &hame.Agent{Tools: []hame.Tool{notes.Tool()}, Middleware: []hame.Middleware{notes.Middleware()}}
	s := testkit.Open(t, agent, append(turns, llmtest.Say("ok"))...)
	s.Prompt("Go.", session.Done)
	return s
}

func TestANoteReachesLaterSessionsOfItsProjectUntilItIsDeleted(t *testing.T) {
	data := t.TempDir()
	notes := memory.In(data, "/a/shop")
	open(t, notes, llmtest.Call("memory", `{"name":"../../Build","note":"Run make."}`))
	saved, _ := filepath.Glob(filepath.Join(notes.Dir, "*"))
	testkit.Equal(t, saved, []string{filepath.Join(notes.Dir, "build.md")})
	testkit.Equal(t, open(t, memory.In(data, "/b/shop")).Sent(), "user:Go.")
	testkit.InOrder(t, open(t, notes, llmtest.Call("memory", `{"name":"build"}`)).Sent(), "Run make.", "Go.", "Deleted")
	testkit.Equal(t, open(t, notes).Sent(), "user:Go.")
}
