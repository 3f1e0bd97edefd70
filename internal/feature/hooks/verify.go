package hooks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const (
	verifyTime = 30 * time.Minute
	// maxIdle is how often in a row the agent is sent back without calling a tool.
	maxIdle = 8
)

// returns records how the agent has been sent back in one run.
type returns struct {
	Run         int64
	Calls, Idle int
}

func lastReturn(r *hame.Run) (last returns, ok bool) {
	ok = r.Get("returns", &last) && last.Run == r.State().Run.Seq
	return last, ok
}

func wasSentBack(r *hame.Run) bool {
	_, ok := lastReturn(r)
	return ok
}

// sendBack asks for another reply, unless the agent has stopped trying.
func sendBack(r *hame.Run, why string) (session.Jump, error) {
	state := r.State()
	now := returns{Run: state.Run.Seq, Calls: len(state.CallIDs)}
	if last, ok := lastReturn(r); ok && last.Calls == now.Calls {
		now.Idle = (last.Idle + 1) % (maxIdle + 1)
	}
	if err := r.Set("returns", now); err != nil || now.Idle < maxIdle {
		return session.ToModel, err
	}
	return session.Continue, &hame.Stop{Status: session.Limit, Cause: session.CauseLoop, Reason: fmt.Sprintf("going in circles: %s, and the agent has answered %d times without doing anything", why, maxIdle)}
}

// Verify returns the middleware that keeps a run from being done until the
// user's command passes on a run's host. A run with none is not held to it. redact takes secrets
// out of its output.
func Verify(hostOf func(*hame.Run) host.Host, command string, redact func(string) string) hame.Middleware {
	return hame.Middleware{Name: "verify", AfterAgent: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
		h := hostOf(r)
		if h == nil {
			return session.Continue, nil
		}
		check := "the check `" + text.Line(command, 200) + "`"
		output, failure, err := verify(ctx, h, command)
		if err != nil {
			return session.Continue, fmt.Errorf("running %s: %w", check, err)
		}
		if failure == "" {
			return session.Continue, r.Notice(check + " passed")
		}
		note := fmt.Sprintf("You are not done: the user requires %s to pass, and it %s. Fix the cause, and not the check. Its output:\n%s", check, failure, redact(output))
		if err := errors.Join(r.Notice(check+" "+failure), r.Note("verify", note)); err != nil {
			return session.Continue, err
		}
		return sendBack(r, check+" still fails")
	}}
}

// verify says how the command failed, or "" if it passed.
func verify(ctx context.Context, h host.Host, command string) (output, failure string, err error) {
	file, err := os.CreateTemp("", "hame-verify-")
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	os.Remove(file.Name())
	process, err := h.Start(ctx, host.Command{Args: []string{"bash", "-c", command}, Dir: h.Dirs().Start, Output: file})
	if err != nil {
		return "", "", err
	}
	bounded, cancel := context.WithTimeout(ctx, verifyTime)
	defer cancel()
	stop := context.AfterFunc(bounded, func() { _ = process.Kill() })
	exit, err := process.Wait()
	killed := !stop()
	_ = process.Kill() // what it left running would be in the way of the next try
	if ctx.Err() != nil || err != nil {
		return "", "", errors.Join(context.Cause(ctx), err)
	}
	if exit.Code == 0 && !killed {
		return "", "", nil
	}
	output = headAndTail(file)
	failure = fmt.Sprintf("failed with exit status %d", exit.Code)
	if killed {
		failure = fmt.Sprintf("did not end within %v", verifyTime)
	}
	if explainer, ok := process.(host.Explainer); ok {
		output += "\n" + explainer.Explain(exit, output)
	}
	return strings.TrimSpace(output), failure, nil
}

// headAndTail returns the start and the end of a file.
func headAndTail(file *os.File) string {
	const head, tail = 2000, 6000
	part := func(from, n int64) string {
		data, _ := io.ReadAll(io.NewSectionReader(file, from, n))
		return strings.ToValidUTF8(string(data), "\uFFFD")
	}
	size, _ := file.Seek(0, io.SeekEnd)
	if size <= head+tail {
		return part(0, size)
	}
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", part(0, head), size-head-tail, part(size-tail, tail))
}
