package tools

import (
	"context"
	"fmt"
	"os"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
)

// Starting bash is the largest part of a step, so the next one is started while
// the model thinks. Each shell still runs one command, and only once it is allowed.

// awaitCommand runs the command on its input, if that arrives whole.
const awaitCommand = `IFS= read -rd '' BASH_EXECUTION_STRING || exit; exec </dev/null; SECONDS=0; eval -- "$BASH_EXECUTION_STRING"`

// preparer is a process of the Linux sandbox. Prepare starts another, which waits for Feed.
type preparer interface {
	Prepare(context.Context, host.Command) (host.Process, error)
	Feed(input string) (fed bool, err error)
}

func (s *shell) startSpare(c *hame.Call, ended host.Process) {
	last, ok := ended.(preparer)
	if !ok || os.Getenv("BASH_ENV") != "" { // That file would run too early.
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spare == nil {
		spare, output := make(chan *job, 1), &capture{spills: &s.spills, room: room(c)}
		s.spare = spare
		go func() { spare <- s.prepare(last, output) }()
	}
}

// prepare returns nil if it fails; the next command's own start will say why.
func (s *shell) prepare(last preparer, output *capture) *job {
	pipe, write, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer write.Close()
	cmd := s.command(awaitCommand)
	cmd.Output = write
	process, err := last.Prepare(context.Background(), cmd)
	if err != nil {
		pipe.Close()
		return nil
	}
	return follow(process, pipe, output)
}

// useSpare gives c's command to the spare shell. It returns nil if there is none that will do.
func (s *shell) useSpare(ctx context.Context, c *hame.Call) (*job, error) {
	s.mu.Lock()
	spare := s.spare
	s.spare = nil
	s.mu.Unlock()
	if spare == nil {
		return nil, nil
	}
	j := <-spare
	if j == nil {
		return nil, nil
	}
	if !c.Outside && ctx.Err() == nil && j.output.room == room(c) {
		if fed, err := j.process.(preparer).Feed(c.Access[0].Target + "\x00"); err != nil {
			return nil, fmt.Errorf("the command's outcome is unknown: %w", err)
		} else if fed {
			return j, nil
		}
	}
	j.process.Kill()
	return nil, nil
}
