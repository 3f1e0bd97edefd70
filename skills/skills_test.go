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

func TestSkillsLoadAsPeopleWriteThem(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a":       "---\nname: a\ndescription: Use for: x # and y\nargument-hint: [a] [b]\n---\nBody",
		"b":       "\ufeff---\r\nname: My Skill\r\ndescription: >\r\n  Two\r\n  lines\r\n---\r\nBody",
		"c":       "---\nname: c\n---\nBody",
		"deep/d":  "---\ndescription: \"Quoted\" and not\n---\nBody",
		"deep/a2": "---\nname: a\ndescription: Loses\n---\nBody",
	} {
		path := filepath.Join(dir, name, "SKILL.md")
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	if err := os.Symlink(dir, dir+"/loop"); err != nil {
		t.Fatal(err)
	}
	found, problems := skills.Load([]string{dir}, nil)
	got := ""
	for _, s := range found {
		got += s.Name + "=" + s.Description + ";"
	}
	if got != `a=Use for: x # and y;My Skill=Two lines;d="Quoted" and not;` {
		t.Errorf("loaded %s", got)
	}
	if len(problems) != 1 || !strings.Contains(problems[0].Error(), "c/SKILL.md has no description") {
		t.Errorf("problems: %v", problems)
	}
}

func TestASkillLongerThanAResultArrivesWhole(t *testing.T) {
	long := skills.Skill{Name: "long", Description: "Long.", Body: strings.Repeat("A step.\n", 10_000)}
	model := llmtest.New(llmtest.Call("skill", `{"name":"long"}`), llmtest.Say("ok"))
	agent := &hame.Agent{Model: model, Middleware: []hame.Middleware{skills.Middleware([]skills.Skill{long}, nil)}}
	if _, err := agent.Run(t.Context(), "Go."); err != nil {
		t.Fatal(err)
	}
	if sent := model.Requests()[1].Messages; !strings.Contains(sent[len(sent)-1].Text(), long.Body) {
		t.Error("the body was cut")
	}
}
