package child_test

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/child"
)

func TestRunFeedsInputAndKeepsTheStreamsApart(t *testing.T) {
	var group child.Group
	defer group.Close()
	result, err := group.Run(t.Context(), host.Command{Args: []string{"sh", "-c", "cat; printf oops >&2; exit 2"}, Dir: t.TempDir()}, []byte("in"))
	testkit.Must(t, err)
	testkit.Equal(t, result, child.Result{Stdout: "in", Stderr: "oops", Code: 2})
}

func TestCloseEndsWhatAProgramLeftRunning(t *testing.T) {
	var group child.Group
	p, err := group.Start(t.Context(), host.Command{Args: []string{"sh", "-c", "sleep 600 & echo; wait"}, Dir: t.TempDir()})
	testkit.Must(t, err)
	defer p.Close()
	_, err = p.Stdout.Read(make([]byte, 1))
	testkit.Must(t, errors.Join(err, group.Close(), p.Stdout.SetReadDeadline(time.Now().Add(time.Minute))))
	_, err = io.ReadAll(p.Stdout) // ends only once sleep has let go of the pipe
	testkit.Must(t, err)
}
