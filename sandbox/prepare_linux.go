package sandbox

import (
	"context"

	"github.com/hame/hame/host"
	"github.com/hame/hame/sandbox/internal/executor"
)

// maxInput is the least that any system writes to a pipe in one piece.
const maxInput = 512

// Prepare starts another confined program, which waits for Feed. The two serve the
// bash tool alone, and hang on a process to stay out of the exported API.
func (p *process) Prepare(ctx context.Context, cmd host.Command) (host.Process, error) {
	return p.sandbox.start(ctx, cmd, func(r runner, cmd host.Command, readOnly bool, _, fresh []string) (host.Process, error) {
		j, m := r.(*client).newJob(executor.OpHold, cmd, readOnly, fresh)
		return j, j.client.conn.Send(m)
	})
}

// Feed makes every check that Start makes, and writes all the input. It writes
// nothing and reports false if the process has ended, or if one started now would
// have another folder or confinement. After an error it may have been fed.
func (p *process) Feed(input string) (bool, error) {
	s := p.sandbox
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runner != p.runner || len(input) > maxInput {
		return false, nil
	}
	readOnly := s.readOnly.Load()
	denied, fresh := s.denied.scan(s.layout().writable)
	if !s.runner.usable(readOnly, denied) {
		return false, nil
	}
	if len(denied) != p.denied {
		input = "" // Its environment is out of date, but the executor must hear of fresh.
	}
	p.args, p.since = []string{input}, s.blocks.mark()
	j := p.Process.(*job)
	reply, err := j.client.conn.Call(executor.Message{
		Op: executor.OpFeed, Job: j.number, Args: [][]byte{[]byte(input)}, Covers: j.client.covers(fresh), ReadOnly: readOnly,
	})
	return reply.Code == 1, err
}
