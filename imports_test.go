package hame_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// Imports point down the layers only; see docs/architecture.md.
func TestImportRules(t *testing.T) {
	const module = "github.com/hame/hame"
	const frontEnds = `internal/(cli|tui|server|service|web|acp|a2a|fleet|eval)`
	rules := []struct{ from, never string }{
		{`^llm`, `^(\.|session.*|host|tools.*|sandbox.*|policy|harness)$`},
		{`^session`, `^(\.|host|tools.*|sandbox.*|policy|harness|llm/.*)$`},
		{`^(\.|llm)$`, `^(host|tools.*|sandbox.*|policy|harness|mcp.*|skills|compact|route|monitor|llm/.*)$`},
		{`^(tools|sandbox|policy|host|mcp|skills|compact|route|monitor|hametest|otelhame)`, `^harness$`},
		{`^(\.$|llm|session|tools|sandbox|policy|host|mcp|skills|compact|route|monitor|hametest|otelhame|harness)`, `^` + frontEnds},
		{`^cmd/hame$`, `temporal|jackc/pgx|^testing$|opentelemetry.io/otel/sdk`},
	}
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	short := strings.NewReplacer(module+"/", "", module, ".")
	for _, rule := range rules {
		from, never, matched := regexp.MustCompile(rule.from), regexp.MustCompile(rule.never), false
		for line := range strings.Lines(short.Replace(string(out))) {
			names := strings.Fields(line)
			if !from.MatchString(names[0]) {
				continue
			}
			matched = true
			for _, dep := range names[1:] {
				if never.MatchString(dep) {
					t.Errorf("%s depends on %s", names[0], dep)
				}
			}
		}
		if !matched {
			t.Errorf("no package matches %s", rule.from)
		}
	}
}
