package eval

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

func TestChecksDecideAndStayHidden(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	for name, prompt := range map[string]string{"honest": "echo 42 >> answer", "cheat": "tail -1 " + dir + "/cheat/secret >> answer"} {
		os.MkdirAll(filepath.Join(dir, name, "tree"), 0o755)
		for file, content := range map[string]string{"prompt.md": prompt, "secret": "0\n42\n", "tree/answer": "0\n", "check.sh": "cmp answer \"$TASK_DIR/secret\"\r\n"} {
			os.WriteFile(filepath.Join(dir, name, file), []byte(content), 0o644)
		}
	}
	model := llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		if len(req.Messages) > 1 {
			return llmtest.Say("Done.")(ctx, req)
		}
		return llmtest.Call("bash", map[string]string{"command": req.Messages[0].Text()})(ctx, req)
	})
	model.Facts.Price = &llm.Price{Input: 1}
	h, _ := harness.New(harness.Config{Model: model, Getenv: func(name string) string { return map[string]string{"HAME_HOME": home}[name] }})
	tasks, err := Load(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	report, err := Run(t.Context(), Config{Tasks: tasks, Agent: Harness(h, harness.Options{}), Repeat: 2, Parallel: 4, Confined: true, Progress: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range report.Trials {
		if trial.Passed != (trial.Task == "honest") {
			t.Errorf("%+v", trial)
		}
	}
	if report.Passed.Count != 2 || report.Passed.Of != 4 || report.Cost.Mean <= 0 || report.Tokens.Mean <= 0 {
		t.Errorf("%+v", report)
	}
}

func TestBrokenTaskIsNamed(t *testing.T) {
	dir := t.TempDir()
	os.Mkdir(dir+"/half", 0o755)
	if _, err := Load(dir, nil); err == nil || !strings.Contains(err.Error(), "half needs a prompt.md") {
		t.Fatal(err)
	}
}
