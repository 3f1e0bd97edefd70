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
