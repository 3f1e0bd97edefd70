// Package command runs a short command on a host, for hame's own purposes.
package command

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/text"
)

// maxOutput is how much of the end of the output is kept.
const maxOutput = 16 << 10

// Run waits for a command, and returns its exit code and the end of its output.
// The command and its children end when it does, or when ctx does.
func Run(ctx context.Context, h host.Host, cmd host.Command) (code int, output string, err error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, "", err
	}
	defer reader.Close()
	cmd.Output = writer
	process, err := h.Start(ctx, cmd)
	if writer.Close(); err != nil {
		return 0, "", err
	}
	end, read := &tail{}, make(chan struct{})
	go func() {
		_, _ = io.Copy(end, reader) // it ends with the pipe, or at the deadline
		close(read)
	}()
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	exit, err := process.Wait()
	_ = process.Kill() // there may be nothing left to end
	_ = reader.SetReadDeadline(time.Now().Add(time.Second))
	<-read
	if err == nil {
		err = context.Cause(ctx)
	}
	return exit.Code, end.text, err
}

type tail struct{ text string }

func (t *tail) Write(p []byte) (int, error) {
	t.text = text.Tail(t.text+string(p), maxOutput)
	return len(p), nil
}
