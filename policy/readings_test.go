package policy_test

import (
	"os"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

func verdictOn(t *testing.T, dir, rule, tool string, a session.Access) session.Verdict {
	h, err := host.NewLocal(dir)
	if err != nil {
		t.Fatal(err)
	}
	p, _ := policy.New(policy.Config{Host: h})
	if rule != "" {
		if warnings := p.Add(policy.Rule{Verdict: session.Deny, Text: rule}); warnings != nil {
			t.Errorf("%q: %q", rule, warnings)
		}
	}
	return p.Check(t.Context(), &hame.Call{Tool: &hame.Tool{Name: tool}, Access: []session.Access{a}}).Verdict
}

func TestADenyRuleHoldsAsPeopleTypeIt(t *testing.T) {
	place, _ := host.FindDirs(t.TempDir())
	dir := place.Start
	t.Setenv("HOME", dir)
	for _, rule := range []string{
		`Read("conf/.env")`, "Read(“conf/.env”)", `'Read(.env)'`, "Read(" + dir + "/conf/.env)", "Read(.a, .env)", "Read(.a .env)", `Read(".a", ".env")`,
		"Read(conf/.{a,env})", "Read(\u00a0.env\u200b)", "Read\u00a0(.env)", "Edit(a), Read(.env)", "Read($HOME/conf/.env)", `Read(conf\.env)`, "Read(@conf/.env)",
		"Read($PWD/conf/.env)", "Read(${CLAUDE_PROJECT_DIR}/conf/.env)", "Read(file_path:conf/.env)",
	} {
		for name, want := range map[string]session.Verdict{"/conf/.env": session.Deny, "/conf/other": session.Allow} {
			if got := verdictOn(t, dir, rule, "read", session.Access{Kind: session.Read, Target: dir + name}); got != want {
				t.Errorf("%s on %s: %s", rule, name, got)
			}
		}
	}
	for _, rule := range []string{`Bash("git push *")`, "Bash(git\u00a0push *)", "Bash(rm *, git push *)", "Bash(git {pull,push} *)"} {
		for command, denied := range map[string]bool{"git push origin": true, "git status": false} {
			if got := verdictOn(t, dir, rule, "bash", session.Access{Kind: session.Exec, Target: command}); (got == session.Deny) != denied {
				t.Errorf("%s on %s: %s", rule, command, got)
			}
		}
	}
}

func TestAKeyIsHiddenUnderAnotherName(t *testing.T) {
	place, _ := host.FindDirs(t.TempDir())
	home := place.Start
	t.Setenv("HOME", home)
	os.Mkdir(home+"/.ssh", 0o700)
	os.Mkdir(home+"/project", 0o700)
	os.WriteFile(home+"/.ssh/key", nil, 0o600)
	if err := os.Link(home+"/.ssh/key", home+"/copy"); err != nil {
		t.Fatal(err)
	}
	if got := verdictOn(t, home+"/project", "", "read", session.Access{Kind: session.Read, Target: home + "/copy"}); got != session.Deny {
		t.Errorf("got %s", got)
	}
}
