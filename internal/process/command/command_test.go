package command_test

import (
	"strings"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/command"
)

func TestRunGivesTheExitCodeAndTheEndOfTheOutput(t *testing.T) {
	local, err := host.NewLocal(t.TempDir())
	testkit.Must(t, err)
	defer local.Close()
	code, output, err := command.Run(t.Context(), local, host.Command{Args: []string{"sh", "-c", "seq 500000; echo last >&2; exit 3"}, Dir: local.Dirs().Start})
	testkit.Must(t, err)
	testkit.Equal(t, []any{code, len(output) < 1<<20, strings.HasSuffix(strings.TrimSpace(output), "500000\nlast")}, "[3 true true]")
}
