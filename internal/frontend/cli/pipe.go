package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"
)

// A pipe that is not needed for the prompt, and that hame merely inherited, may stay silent
// for firstWait at its start, and for laterWait once it has given something.
const (
	firstWait = 2 * time.Second
	laterWait = 15 * time.Second
)

// piped reads standard input if it is a pipe or a file.
func (a *app) piped(ctx context.Context, needed bool) ([]byte, error) {
	info, err := a.stdin.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return nil, nil
	}
	chunks := make(chan []byte)
	done := make(chan error, 1)
	go func() {
		_, err := io.Copy(chunkWriter(chunks), io.LimitReader(a.stdin, maxInput+1))
		done <- err
	}()
	var data []byte
	for wait := firstWait; ; wait = laterWait {
		var silence <-chan time.Time
		if !needed {
			silence = time.After(wait)
		}
		select {
		case chunk := <-chunks:
			data = append(data, chunk...)
		case err := <-done:
			if len(data) > maxInput {
				return nil, fmt.Errorf("standard input is larger than the limit of %d MiB; save it to a file, and name that in the prompt", maxInput>>20)
			}
			return data, err
		case <-silence:
			if !inPipeline(info) {
				a.say(fmt.Sprintf("stdin is open but gave nothing for %v, so the run starts without more; use </dev/null not to wait", wait))
				return data, nil
			}
			a.say("waiting for the command that is piped in to end")
			needed = true
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// inPipeline tells `go test | hame run` from a pipe that a parent has left open.
func inPipeline(stdin os.FileInfo) bool {
	parent := os.Getppid()
	siblings, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", parent, parent))
	if err != nil { // With no /proc, only job control shows it: a pipeline's first command leads its group.
		parents, _ := syscall.Getpgid(parent)
		return syscall.Getpgrp() != os.Getpid() && syscall.Getpgrp() != parents
	}
	for _, pid := range strings.Fields(string(siblings)) {
		if stdout, err := os.Stat("/proc/" + pid + "/fd/1"); err == nil && os.SameFile(stdout, stdin) {
			return true
		}
	}
	return false
}

type chunkWriter chan<- []byte

func (w chunkWriter) Write(p []byte) (int, error) {
	w <- append([]byte(nil), p...)
	return len(p), nil
}
