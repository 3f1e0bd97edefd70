package cli

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

func TestRewindAndDiffCommands(t *testing.T) {
	t.Setenv("HAME_HOME", t.TempDir())
	store, dirs, storeErr := (&app{}).store()
	h, hostErr := host.NewLocal(t.TempDir())
	if err := errors.Join(storeErr, hostErr); err != nil {
		t.Fatal(err)
	}
	workspace := h.Dirs().Workspace
	tracker := undo.NewTracker(undo.Config{Data: dirs.Data, Workspace: workspace})
	agent := hame.Agent{
		Model: llmtest.New(llmtest.Call("write", map[string]string{"path": "f", "content": "new\r\n"}), llmtest.Say("done")),
		Tools: []hame.Tool{tools.Write(h)}, Middleware: []hame.Middleware{tracker.Middleware()}, Place: session.Place{Workspace: workspace},
	}
	s, err := agent.Open(t.Context(), store, "s")
	if err == nil {
		_, err = s.Run(t.Context(), hame.Input{Text: "go"})
		err = errors.Join(err, s.Close(), tracker.Close(), h.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		args, want string
		code       int
		exists     bool
	}{
		{"sessions diff s", "+new\r\n", 0, true},
		{"rewind s --dry-run", "remove    f", 0, true},
		{"rewind s --undo", "no rewind to undo", exitUsage, true},
		{"rewind s --step 9", "no step 9", exitUsage, true},
		{"rewind s --json", `"changes":[{"path":"f","action":"remove"}]`, 0, false},
		{"sessions diff s --json", "[]", 0, false},
		{"rewind s --undo", "recreate  f", 0, true},
		{"rewind s --conversation", "the conversation of s", 0, true},
	} {
		file, err := os.Create(t.TempDir() + "/out")
		if err != nil {
			t.Fatal(err)
		}
		a := &app{stdin: file, stdout: &stream{file: file}, stderr: &stream{file: file}}
		root := a.root()
		root.SetArgs(strings.Fields(step.args))
		code := a.exitCode(t.Context(), root.ExecuteContext(t.Context()))
		file.Close()
		out, _ := os.ReadFile(file.Name())
		if _, err := os.Stat(workspace + "/f"); code != step.code || !strings.Contains(string(out), step.want) || (err == nil) != step.exists {
			t.Fatalf("hame %s: exit %d, file: %v\n%s", step.args, code, err, out)
		}
	}
}
