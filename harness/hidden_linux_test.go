package harness_test

import (
	"testing"

	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestTheSandboxsTemporaryFolderCanBeSearchedAndListed(t *testing.T) {
	p := newProject(t, bash("echo needle >/tmp/build.log"),
		llmtest.Call("search", args{"pattern": "need", "path": "/tmp/build.log"}),
		llmtest.Call("search", args{"pattern": "need", "path": "/tmp"}),
		llmtest.Call("read", args{"path": "/tmp"}), llmtest.Say("ok"))
	p.run("Go.", session.Done)
	p.contains(p.sent(2), "1:needle")
	p.lacks(p.sent(-1), "hidden by the sandbox")
}

func TestTheTopOfAWorktreeCanBeSearchedAndListed(t *testing.T) {
	p := newProject(t,
		llmtest.Call("search", args{"pattern": "need"}),
		llmtest.Call("search", args{"pattern": "need", "path": "top.txt"}),
		llmtest.Call("search", args{"pattern": "need", "path": "src"}),
		llmtest.Call("read", args{"path": "."}), llmtest.Say("ok"))
	p.write("top.txt", "needle on top\n")
	p.write("src/deep.txt", "needle below\n")
	p.write("src/out.log", "needle in a log\n")
	p.write(".gitignore", "*.log\n")
	p.options.Worktree = true
	p.run("Go.", session.Done)
	p.contains(p.sent(1), "top.txt:1:needle on top", "src/deep.txt:1:needle below")
	p.lacks(p.sent(-1), "hidden by the sandbox")
	p.lacks(p.sent(-1), "in a log")
}
