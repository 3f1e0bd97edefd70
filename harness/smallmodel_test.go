package harness_test

import (
	"strings"
	"testing"

	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// smallProject has a small local model, which answers once its turns are played.
func smallProject(t *testing.T, turns ...llmtest.Turn) *project {
	done := llmtest.Say("Done.")
	p := newProject(t, append(turns, done, done, done)...)
	p.model.Facts.Capability = "small"
	p.model.Facts.Hosting = "local"
	return p
}

func writes(path, content string) llmtest.Turn {
	return llmtest.Call("write", args{"path": path, "content": content})
}

// lastMessage is the end of the nth request.
func (p *project) lastMessage(n int) string {
	messages := p.request(n).Messages
	return messages[len(messages)-1].Text()
}

func TestASmallModelGetsFewToolsAndArguments(t *testing.T) {
	p := smallProject(t)
	p.run("Hello.", session.Done)
	p.equal(p.toolNames(0), "bash read search write")
	for _, tool := range p.request(0).Tools {
		for _, argument := range []string{"timeout", "job", "offset"} {
			p.lacks(string(tool.Schema), argument)
		}
	}
}

func TestASmallModelKeepsTheToolsThatTheUserNames(t *testing.T) {
	p := smallProject(t)
	p.options.Tools = []string{"write", "edit", "todo"}
	p.run("Hello.", session.Done)
	p.equal(p.toolNames(0), "write edit todo")
}

func TestASmallHostedModelGetsNoHelp(t *testing.T) {
	p := smallProject(t)
	p.model.Facts.Hosting = ""
	p.write("a.txt", "alpha")
	p.run("Fix a.txt.", session.Done)
	p.contains(p.toolNames(0), "edit")
	p.lacks(p.sent(0), "alpha")
	p.equal(len(p.model.Requests()), 1)
}

func TestASmallModelIsShownTheFilesThatThePromptNames(t *testing.T) {
	p := smallProject(t)
	p.write("src/a.txt", "alpha")
	p.write("b.py", "def old_name(): beta")
	p.write("other.txt", "gamma")
	p.write("long.txt", strings.Repeat("delta\n", 1000))
	p.write("denied.txt", "epsilon old_name")
	p.write("~/outside.txt", "zeta")
	p.shell("ln -s ../home/outside.txt link.txt")
	p.options.Deny = []string{"Read(denied.txt)"}
	p.run("See `src/a.txt`, long.txt, denied.txt, link.txt and ../home/outside.txt, and rename old_name().", session.Done)
	p.contains(p.sent(0), "src/a.txt", "alpha", "b.py", "beta")
	for _, content := range []string{"gamma", "delta", "epsilon", "zeta"} {
		p.lacks(p.sent(0), content)
	}
}

func TestASmallModelCannotReplaceAFileThatItHasNotSeen(t *testing.T) {
	p := smallProject(t, writes("a.txt", "guess\n"), bash("cat a.txt"), writes("a.txt", "precious\nmore\n"))
	p.write("a.txt", "precious\n")
	p.run("Add a line.", session.Done)
	p.contains(p.lastMessage(1), "Nothing was written", "precious")
	p.contains(p.lastMessage(2), "precious")
	p.equal(p.read("a.txt"), "precious\nmore\n")
}

func TestASmallModelEditsAFileThatIsTooLongToRewrite(t *testing.T) {
	filler := strings.Repeat("filler\n", 1000)
	p := smallProject(t, writes("a.txt", "new\n"), llmtest.Call("edit", args{"path": "a.txt", "old": "old", "new": "new"}))
	p.write("a.txt", "old\n"+filler)
	p.run("Change a.txt.", session.Done)
	p.lacks(p.toolNames(0), "edit")
	p.contains(p.toolNames(1), "edit")
	p.equal(p.read("a.txt"), "new\n"+filler)
}

func TestASmallModelThatOpensAnEditorIsSentToWrite(t *testing.T) {
	p := smallProject(t, bash("vim a.txt"), bash("vim --version"))
	p.run("Change a.txt.", session.Done)
	p.contains(p.lastMessage(1), "no terminal", "call write")
	p.lacks(p.lastMessage(2), "no terminal")
}

func TestASmallModelThatIsDoneWithNothingChangedIsToldSo(t *testing.T) {
	p := smallProject(t, llmtest.Say("I made it."), bash("echo a >a.txt"))
	p.run("Make a.txt.", session.Done)
	p.contains(p.lastMessage(1), "No file has changed", "Make a.txt.")
	p.contains(p.lastMessage(3), "changed", "a.txt", "Make a.txt.")
	p.equal(len(p.model.Requests()), 4)
}

func TestTheCheckCountsOnlyTheChangesOfThisRun(t *testing.T) {
	p := smallProject(t, writes("a.txt", "a"), llmtest.Say("Made."))
	p.run("Make a.txt.", session.Done)
	p.run("Make b.txt.", session.Done)
	p.contains(p.lastMessage(-1), "No file has changed", "Make b.txt.")
}

func TestInPlanModeASmallModelIsNotAskedForChanges(t *testing.T) {
	p := smallProject(t)
	p.options.Mode = "plan"
	p.run("Make a.txt.", session.Done)
	p.equal(len(p.model.Requests()), 1)
}
