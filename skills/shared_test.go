//go:build shared

package skills_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/skills"
)

// The description that is expected is all the words up to the next key.
func TestEverySampleReachesTheModelWithItsWholeDescription(t *testing.T) {
	const dir = "../../shared/samples/skills"
	files, _ := filepath.Glob(dir + "/*/SKILL.md")
	found, problems := skills.Load([]string{dir}, nil)
	if len(files) == 0 || len(found) != len(files) || problems != nil {
		t.Fatalf("%d of %d loaded: %v", len(found), len(files), problems)
	}
	for _, s := range found {
		data, _ := os.ReadFile(s.Path)
		_, rest, _ := strings.Cut(string(data), "\ndescription:")
		want := ""
		for i, line := range strings.Split(rest, "\n") {
			if i > 0 && strings.TrimSpace(line) != "" && line[0] != ' ' {
				break
			}
			want += " " + line
		}
		want = strings.Trim(strings.Join(strings.Fields(want), " "), `>|-'" `)
		model := llmtest.New(llmtest.Say("ok"))
		s.UserOnly = false
		agent := &hame.Agent{Model: model, Middleware: []hame.Middleware{skills.Middleware([]skills.Skill{s}, nil)}}
		if _, err := agent.Run(t.Context(), "Go."); err != nil {
			t.Fatal(err)
		}
		if got := model.Requests()[0].Messages[0].Text(); want == "" || !strings.Contains(got, want) {
			t.Errorf("%s: %q is not in %q", s.Name, want, got)
		}
	}
}
