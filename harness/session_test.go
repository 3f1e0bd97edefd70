package harness_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

func TestNewsGoesAtTheEndAndTheStartKeepsItsBytes(t *testing.T) {
	p := newProject(t, llmtest.Say("one"), llmtest.Say("two"))
	p.run("One.", session.Done)
	p.shell("git init -q")
	p.options.Mode = "plan"
	p.run("Two.", session.Done)
	p.contains(p.sent(1), p.sent(0), "environment has changed", "(a git repository)", "Mode: plan")
	p.equal(p.request(1).Tools, p.request(0).Tools)
}

func TestTheModelHearsOfAFolderThatIsAdded(t *testing.T) {
	p := newProject(t, llmtest.Say("one"), llmtest.Say("two"))
	p.write("~/lib/a", "a")
	p.run("One.", session.Done)
	p.options.AddDirs = []string{p.home + "/lib"}
	p.run("Two.", session.Done)
	p.lacks(p.sent(0), "also includes")
	p.contains(p.sent(1), "environment has changed", "The workspace also includes: "+p.home+"/lib")
}

func TestOptionsAreStoredButNeverFullModeOrTrust(t *testing.T) {
	p := newProject(t, llmtest.Say("one"), bash("touch denied"), llmtest.Say("two"))
	p.write(".claude/settings.json", `{"permissions": {"allow": ["Bash(git push *)"]}}`)
	p.options.Mode = "full"
	p.options.Trust = true
	p.options.Deny = []string{"Bash(touch *)"}
	p.options.Tools = []string{"bash"}
	p.run("One.", session.Done)
	p.options.Mode = ""
	p.options.Trust = false
	p.options.Deny = nil
	p.options.Tools = nil
	p.equal([]any{len(p.run("Two.", session.Done).Denied), p.toolNames(-1)}, "[1 bash]")
	s := p.open()
	p.equal([]any{s.Mode(), len(s.Rules())}, []any{policy.Auto, 1})
	p.contains(strings.Join(p.notices, "\n"), "not trusted", "allow rules")
}

func TestStoredAddressIsNotGivenAnotherVendorsKey(t *testing.T) {
	old := mockapi.Start(t, mockapi.Say("one"))
	own := mockapi.Start(t, mockapi.Say("two"))
	p := newProject(t)
	p.env["ANTHROPIC_API_KEY"] = "dummy"
	p.env["ANTHROPIC_BASE_URL"] = own.BaseURL("anthropic")
	p.options.Model = "openai-chat/a"
	p.options.BaseURL = old.BaseURL("openai-chat")
	p.run("One.", session.Done)
	p.options.Model = "anthropic/b"
	p.options.BaseURL = ""
	p.equal([]any{p.run("Two.", session.Done).Text, len(old.Requests())}, "[two 1]")
}

func TestAlwaysSavesANarrowRuleThatCountsWithoutTrust(t *testing.T) {
	p := newProject(t, bash("cd . && touch a 2>&1"), bash("touch b"), bash("rm a"))
	p.options.Mode = "ask"
	q := p.run("Go.", session.Paused).Pending[0]
	p.must(p.harness().Answer(t.Context(), "test", q.ID, session.Answer{Allow: true, Always: true}))
	p.contains(string(p.run("", session.Paused).Pending[0].Args), "rm a")
	p.contains(p.read(".hame/settings.local.json"), "Bash(touch *)")
}

func TestModelsTrainedOnPatchesGetApplyPatch(t *testing.T) {
	p := newProject(t, llmtest.Say("ok"))
	p.model.Facts.Patch = true
	p.options.Tools = []string{"read", "edit"}
	p.run("Go.", session.Done)
	p.equal(p.toolNames(0), "read apply_patch")
}

func TestFixedPromptStaysSmall(t *testing.T) {
	for most, tools := range map[int][]string{5025: {"bash", "read", "write", "edit"}, 8000: nil} {
		p := newProject(t, llmtest.Say("ok"))
		p.options.Tools = tools
		p.model.Facts.Encoder = "anthropic/1"
		p.model.Facts.WebSearch = true
		p.run("Go.", session.Done)
		described, _ := json.Marshal(p.request(0).Tools)
		if size := len(p.sent(0)) + len(described); size > most {
			t.Errorf("%s take %d bytes, over %d", p.toolNames(0), size, most)
		}
	}
}

func TestASessionThatHasMovedGoesOnInItsNewPlace(t *testing.T) {
	p := newProject(t, llmtest.Say("one"))
	p.run("One.", session.Done)
	moved := newProject(t).dir
	s := p.open()
	p.must(s.Log().Append(t.Context(), session.FromHarness, session.Place{Dir: moved, Workspace: moved}.Moved()))
	p.must(s.Close())
	p.equal(p.open().Dirs().Workspace, moved)
}
