package llamacpp

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// watchdog runs a command, and kills its process group when descriptor 3
// closes. The system closes it however this process ends, kill -9 included.
const watchdog = `(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-`

// process is a program that cannot outlive this one.
type process struct {
	leash  *os.File
	done   chan struct{}
	err    error
	output tail
}

func start(env []string, command ...string) (*process, error) {
	held, leash, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	p := &process{leash: leash, done: make(chan struct{})}
	cmd := exec.Command("/bin/sh", append([]string{"-c", watchdog, "sh"}, command...)...)
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), env...), []*os.File{held}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.output, &p.output, time.Second
	// A group of its own also keeps Ctrl-C, which only interrupts a run, away from it.
	cmd.SysProcAttr = ownGroup()
	if err := cmd.Start(); err != nil {
		leash.Close()
		return nil, err
	}
	go func() {
		p.err = cmd.Wait()
		leash.Close()
		close(p.done)
	}()
	return p, nil
}

func (p *process) stop() {
	p.leash.Close()
	select {
	case <-p.done:
	case <-time.After(10 * time.Second):
	}
}

// failure describes how a finished process ended.
func (p *process) failure() error {
	lines := strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(p.output), "")), "\n")
	return fmt.Errorf("%v\n%s", p.err, strings.Join(lines[max(len(lines)-8, 0):], "\n"))
}

// run runs a step of a conversion to its end.
func run(ctx context.Context, command ...string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	p, err := start(nil, command...)
	if err != nil {
		return err
	}
	defer p.stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.done:
		if p.err != nil {
			return fmt.Errorf("%s: %w", command[0], p.failure())
		}
		return nil
	}
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-4096, 0):]
	return len(p), nil
}
