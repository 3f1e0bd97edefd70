package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/creack/pty"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/journal"
	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/sandbox/internal/executor"
)

// runExecutor has nothing to do: Seatbelt confines each command by itself.
func runExecutor() { os.Exit(2) }

func levels() []Level { return []Level{Seatbelt} }

func surelyAvailable() bool { return false }

func cure(status Status) string {
	if status.Level != None {
		return ""
	}
	return "Seatbelt does not nest. Start hame from a terminal that is not itself in a sandbox"
}

type seatbelt struct {
	sandbox *Sandbox
	mounts  []executor.Mount
	env     []string
	proxy   *proxy.Server
}

func (s *Sandbox) open(level Level, _ []string) (runner, []string, error) {
	p, err := s.plan(level, nil)
	if err != nil {
		return nil, nil, err
	}
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	b := &seatbelt{sandbox: s, mounts: p.mounts, proxy: s.network.serve(l)}
	// These caches are in ~/Library/Caches here, whatever XDG_CACHE_HOME says.
	own := []string{"GOCACHE=" + p.own + "/gocache", "PIP_CACHE_DIR=" + p.own + "/pip", "YARN_CACHE_FOLDER=" + p.own + "/yarn"}
	for _, m := range s.standIns() {
		if filepath.Base(m.Path) == ".npmrc" {
			own = append(own, "npm_config_userconfig="+m.Source)
			b.mounts = append(b.mounts, executor.Mount{Kind: executor.Readable, Path: m.Source})
		}
	}
	b.env = executor.Override(s.environment(p, nil, b.proxy.URL(), s.dirs.Temp), own)
	if err := b.selfTest(); err != nil {
		b.close()
		return nil, nil, err
	}
	return b, []string{
		"commands have $TMPDIR in place of /tmp, and build caches start empty",
		"commands can reach every server on the host's loopback",
		"protected files are checked only at the top of the workspace, and after a command that names git",
		"processes and memory are not limited, and a process that detaches itself can outlive hame",
	}, nil
}

func (b *seatbelt) selfTest() error {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	s := b.sandbox
	args := []string{"/bin/sh", "-c", `(: >"$1/.test") && rm "$1/.test" && ! (: >>"$2")`, "sh", s.dirs.Temp, s.scratch.canary()}
	p, err := b.start(request{Command: host.Command{Args: args, Dir: "/", Output: null}})
	if err != nil {
		return err
	}
	defer time.AfterFunc(10*time.Second, func() { p.Kill() }).Stop()
	if exit, err := p.Wait(); err != nil || exit.Code != 0 {
		return errors.Join(err, fmt.Errorf("the self-test ended with status %d", exit.Code))
	}
	return nil
}

func (b *seatbelt) start(r request) (host.Process, error) {
	// The outer env empties the environment, so that no confined process ever holds a secret.
	r.Args = slices.Concat([]string{"/usr/bin/env", "-i"}, executor.Override(b.env, r.Env),
		[]string{"/usr/bin/sandbox-exec", "-p", seatbeltProfile(b.mounts, r, b.sandbox.layout().configs, b.sandbox.dirs.Temp)}, r.Args)
	return b.sandbox.local.Start(context.Background(), r.Command)
}

// Stop implements host.Stopper.
func (p *process) Stop(grace time.Duration) { p.Process.(host.Stopper).Stop(grace) }

func (b *seatbelt) openTerminal() (master, slave *os.File, err error) { return pty.Open() }

func (b *seatbelt) guards() guarding { return byClosing }

func (b *seatbelt) nextSpan(journal.Recording) (journal.Summary, bool) {
	return journal.Summary{}, false
}

// mayListen could find out only by connecting, which is what needs consent.
func mayListen(int) bool { return true }

// serves cannot tell a command's server from the user's.
func (b *seatbelt) serves(int) bool { return false }

func (b *seatbelt) published() []Port { return nil }

// openBelow has no layer to open.
func (b *seatbelt) openBelow(_, _ string, _ bool) (*os.Root, error) { return nil, nil }

func (b *seatbelt) usable(bool, []string) bool { return true }

func (b *seatbelt) close() { b.proxy.Close() }
