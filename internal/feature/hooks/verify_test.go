package hooks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/hooks"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func verified(t *testing.T, command string, turns ...llmtest.Turn) *testkit.Session {
	local, err := host.NewLocal(t.TempDir())
	testkit.Must(t, err)
	t.Cleanup(func() { local.Close() })
	redact := strings.NewReplacer("hunter2", "[redacted]").Replace
	return testkit.Open(t, &hame.Agent{Middleware: []hame.Middleware{hooks.Verify(func(*hame.Run) host.Host { return local }, command, redact)}}, turns...)
}

func TestAFailedCheckSendsTheAgentBackWithItsOutput(t *testing.T) {
	s := verified(t, `[ -e seen ] || { touch seen; echo hunter$((1+1)); exit 3; }`, llmtest.Say("one"), llmtest.Say("two"))
	testkit.Equal(t, s.Prompt("Go.", session.Done).Text, "two")
	testkit.InOrder(t, s.Sent(), "exit status 3", "[redacted]")
}

func TestAnAgentThatOnlyAnswersAFailedCheckIsStopped(t *testing.T) {
	var turns []llmtest.Turn
	for i := range 20 {
		turns = append(turns, llmtest.Say(fmt.Sprint("try ", i)))
	}
	result := verified(t, "false", turns...).Prompt("Go.", session.Limit)
	testkit.Equal(t, []any{result.Cause, result.Steps}, "[loop 9]")
}
