package harness_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

var writeNote = llmtest.Call("write", args{"path": "note.txt", "content": "x"})

func TestAgentFromAFileHasItsOwnPromptToolsAndContext(t *testing.T) {
	p := newProject(t, llmtest.Call("task", args{"prompt": "Review it.", "agent": "reviewer"}), writeNote, llmtest.Say("Looks fine."), llmtest.Say("ok"))
	p.write(".claude/agents/any.md", "\ufeff---\r\nname: reviewer\r\ndescription: Use for: reviews\r\ntools: Read, Grep\r\nmodel: sonnet\r\n---\r\nYou review code.\r\n")
	p.write(".claude/agents/broken.md", "no front matter")
	p.run("The parent's words.", session.Done)
	p.contains(p.sent(1), "You review code.", "user:Review it.")
	p.lacks(p.sent(1), "The parent's words.")
	p.equal([]string{p.toolNames(1), p.read("note.txt")}, []string{"read search", ""})
	p.contains(p.sent(-1), "tool:Looks fine.")
	p.contains(fmt.Sprint(p.notices), "broken.md has no description")
}

func TestRulesInAnAgentsToolsBindIt(t *testing.T) {
	bash := func(command string) llmtest.Turn { return llmtest.Call("bash", args{"command": command}) }
	write := func(path string) llmtest.Turn { return llmtest.Call("write", args{"path": path, "content": "x"}) }
	p := newProject(t, llmtest.Call("task", args{"prompt": "Go.", "agent": "clerk"}),
		bash("touch a && ls | head -1"), bash("touch b; mkdir dir; cp a c"), bash("touch secret"),
		write("docs/d"), write("e"),
		llmtest.Call("task", args{"prompt": "Go."}),
		llmtest.Call("task", args{"prompt": "Look.", "agent": "explorer"}), llmtest.Say("Looked."),
		llmtest.Say("Tried."), llmtest.Say("ok"))
	p.write(".claude/agents/clerk.md", "---\ndescription: Files things\ntools: Bash(touch:*), Bash(mkdir *), Write(docs/**), Agent(other, explorer)\ndisallowedTools: Bash(touch secret)\n---\n")
	p.run("Go.", session.Done)
	for path, want := range map[string]bool{"a": true, "b": false, "c": false, "secret": false, "docs/d": true, "e": false} {
		if _, err := os.Stat(filepath.Join(p.dir, path)); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
	p.contains(p.sent(-2), "may use only Bash(touch:*), Bash(mkdir *)", "may not use Bash(touch secret)", "may use only Agent(other), Agent(explorer)", "tool:Looked.")
}

func TestASubagentIsToldOnlyWhatConcernsIt(t *testing.T) {
	p := newProject(t, llmtest.Call("task", args{"prompt": "Look.", "agent": "explorer"}), llmtest.Say("Looked."),
		llmtest.Call("task", args{"prompt": "Count."}), llmtest.Say("Counted."), llmtest.Say("ok"))
	p.options.Mode = "plan"
	p.run("Go.", session.Done)
	p.contains(p.sent(0), "answer with a plan", "Commands run in a sandbox")
	p.contains(p.sent(1), "You may only read.")
	p.lacks(p.sent(1), "answer with a plan")
	p.lacks(p.sent(1), "Commands run in a sandbox")
	p.contains(p.sent(3), "Commands run in a sandbox")
}

func TestModeBindsSubagents(t *testing.T) {
	turns := []llmtest.Turn{llmtest.Call("task", args{"prompt": "Write."}), writeNote, llmtest.Say("Tried."), llmtest.Say("ok")}
	p := newProject(t, turns...)
	p.options.Mode = "plan"
	p.equal([]any{len(p.run("Go.", session.Done).Denied), p.read("note.txt")}, "[1 ]")

	p = newProject(t, turns...)
	p.options.Mode = "ask"
	q := p.run("Go.", session.Paused).Pending[0]
	p.equal([]string{q.Tool, p.read("note.txt")}, "[write ]")
	p.must(p.harness().Answer(t.Context(), "test", q.ID, session.Answer{Allow: true}))
	p.run("", session.Done)
	p.equal(p.read("note.txt"), "x")
}

func TestWhyKnowsASubagentsCallByTheIDThatTheUserWasShown(t *testing.T) {
	task := func(id string) llm.Call { return llm.ParseCall(id, "task", `{"prompt": "Write."}`, false) }
	write := llmtest.Calls(llm.ParseCall("call_0", "write", `{"path": "a", "content": "x"}`, false))
	p := newProject(t, llmtest.Calls(task("call_0"), task("call_1")), write, write)
	p.options.Mode = "ask"
	askers := map[string]bool{}
	for _, q := range p.run("Go.", session.Paused).Pending {
		answer, err := explain.WhyCall(t.Context(), p.harness().Store(), "test", q.ID)
		p.must(err)
		p.contains(answer.String(), q.Session+" asked for: write", "It needed approval")
		askers[answer.Session] = true
	}
	p.equal(len(askers), 2)
}

// breeding has every agent start five more, and then answer.
func breeding(before func()) *llmtest.Model {
	return llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		before()
		if req.Messages[len(req.Messages)-1].Role == llm.RoleTool {
			return llmtest.Say("Done.")(ctx, req)
		}
		calls := make([]llm.Call, 5)
		for i := range calls {
			calls[i] = llm.Call{Name: "task", Args: json.RawMessage(`{"prompt":"Split it."}`)}
		}
		return llmtest.Calls(calls...)(ctx, req)
	})
}

func TestTreeIsBoundedInDepthNumberAndSpend(t *testing.T) {
	for settings, want := range map[string]int{`{"agents": {"maxDepth": 1}}`: 6, `{"agents": {"maxTotal": 9}}`: 10} {
		p := newProject(t)
		p.model = breeding(func() {})
		p.write("~/.hame/settings.json", settings)
		p.equal(p.run("Go.", session.Done).Steps, 2*want)
	}
	p := newProject(t)
	p.model = breeding(func() {})
	p.options.Budget.Steps = 12
	p.run("Go.", session.Limit)
	p.equal(len(p.model.Requests()), 12)
}

func TestCancelStopsTheWholeTree(t *testing.T) {
	p := newProject(t)
	ctx, cancel := context.WithCancel(t.Context())
	var requests atomic.Int32
	p.model = breeding(func() {
		if requests.Add(1) == 8 {
			cancel()
		}
	})
	p.runIn(ctx, "Go.", session.Cancelled)
	all, err := session.List(t.Context(), p.harness().Store())
	p.must(err)
	for _, s := range all {
		if s.Status == session.Running || s.Status == session.Interrupted {
			t.Errorf("%s is %s", s.ID, s.Status)
		}
	}
}

func TestHandoffKeepsTheConversationAndNeverWidens(t *testing.T) {
	p := newProject(t, llmtest.Call("handoff", args{"agent": "auditor"}), llmtest.Call("handoff", args{"agent": "main"}), writeNote, llmtest.Say("ok"),
		writeNote, llmtest.Say("ok"))
	p.write(".hame/agents/auditor.md", "---\ndescription: audits\ntools: [Read]\n---\nYou audit.")
	p.run("First words.", session.Done)
	p.contains(p.sent(1), "You audit.", "First words.")
	p.equal([]string{p.toolNames(2), p.read("note.txt")}, []string{"read handoff", ""})
	p.run("Now write.", session.Done)
	p.equal(p.read("note.txt"), "x")
}

func TestQuestionWaitsLikeAnApproval(t *testing.T) {
	p := newProject(t, llmtest.Call("ask_user", args{"question": "Which?", "choices": []string{"red", "blue"}}), llmtest.Say("ok"))
	q := p.run("Go.", session.Paused).Pending[0]
	p.equal([]any{q.Text, q.Choices}, "[Which? [red blue]]")
	p.must(p.harness().Answer(t.Context(), "test", q.ID, session.Answer{Allow: true, Text: "blue"}))
	p.run("", session.Done)
	p.contains(p.sent(-1), "answered: blue")
}

func TestSubagentInAWorktreeReturnsABranch(t *testing.T) {
	p := newProject(t, llmtest.Call("task", args{"prompt": "Add notes.", "worktree": true}), writeNote, bash("cat note.txt > copy.txt"), llmtest.Say("Added."), llmtest.Say("ok"))
	p.shell("git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start")
	p.run("Go.", session.Done)
	branch := strings.TrimSpace(p.shell("git branch --list 'hame/*'"))
	p.contains(p.sent(-1), "Added.", "git merge "+branch)
	p.equal([]string{p.read("note.txt"), p.shell("git show " + branch + ":copy.txt; git worktree list | wc -l | tr -d ' '")}, []string{"", "x1\n"})
}

func TestAgentsThatComeAndGoAreNewsAtTheEnd(t *testing.T) {
	const file = "---\ndescription: Audits the books\n---\nYou audit."
	p := newProject(t, finished, llmtest.Call("task", args{"prompt": "Look.", "agent": "auditor"}), finished, finished)
	p.run("One.", session.Done)
	p.write(".claude/agents/auditor.md", file)
	p.run("Two.", session.Done)
	p.equal(p.request(-1).Tools, p.request(0).Tools)
	p.contains(p.sent(1), p.sent(0), "auditor: Audits the books", "Two.")
	p.contains(p.sent(2), "You audit.")

	p = newProject(t, finished, finished)
	p.write(".claude/agents/auditor.md", file)
	p.run("One.", session.Done)
	p.shell("rm -r .claude")
	p.run("Two.", session.Done)
	p.equal(p.request(1).Tools, p.request(0).Tools)
	p.contains(p.sent(1), p.sent(0), "can name are now:\nexplorer")
}
