package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/sandbox/internal/executor"
)

// runExecutor has nothing to do: Seatbelt confines each command by itself.
func runExecutor() { os.Exit(2) }

func levels() []Level { return []Level{Seatbelt} }

func surelyAvailable() bool { return false }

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
	// These two are in ~/Library/Caches here, whatever XDG_CACHE_HOME says.
	b.env = executor.Override(s.environment(p, nil, b.proxy.URL(), s.dirs.Temp), []string{"GOCACHE=" + p.own + "/gocache", "PIP_CACHE_DIR=" + p.own + "/pip"})
	if err := b.selfTest(); err != nil {
		b.close()
		return nil, nil, err
	}
	return b, []string{
		"commands have $TMPDIR in place of /tmp, and build caches start empty",
		"commands can reach every server on the host's loopback",
		"git cannot change its config, so a tracking branch is set up outside",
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
	p, err := b.start(host.Command{Args: args, Dir: "/", Output: null}, false, nil, nil)
	if err != nil {
		return err
	}
	defer time.AfterFunc(10*time.Second, func() { p.Kill() }).Stop()
	if exit, err := p.Wait(); err != nil || exit.Code != 0 {
		return errors.Join(err, fmt.Errorf("the self-test ended with status %d", exit.Code))
	}
	return nil
}

func (b *seatbelt) start(cmd host.Command, readOnly bool, denied, _ []string) (host.Process, error) {
	// The outer env empties the environment, so that no confined process ever holds a secret.
	cmd.Args = slices.Concat([]string{"/usr/bin/env", "-i"}, executor.Override(b.env, cmd.Env),
		[]string{"/usr/bin/sandbox-exec", "-p", b.profile(readOnly, denied)}, cmd.Args)
	return b.sandbox.local.Start(context.Background(), cmd)
}

func (b *seatbelt) usable(bool, []string) bool { return true }

func (b *seatbelt) close() { b.proxy.Close() }

const baseProfile = `(version 1)
(deny default)
(allow process-exec process-fork file-read* pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
  "com.apple.system.logger" "com.apple.logd" "com.apple.system.notification_center" "com.apple.trustd.agent" "com.apple.FSEvents"))
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
(allow system-socket (socket-domain AF_UNIX))
`

// profile turns the mounts into rules, of which the last that matches wins.
func (b *seatbelt) profile(readOnly bool, denied []string) string {
	var text strings.Builder
	text.WriteString(baseProfile)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	rule := func(head, filter, path string) {
		fmt.Fprintf(&text, "(%s (%s \"%s\"))\n", head, filter, quote.Replace(path))
	}
	for _, m := range b.mounts {
		switch {
		case m.Kind == executor.Readable || m.Kind == executor.Writable && readOnly:
			rule("allow file-read*", "subpath", m.Path)
		case m.Kind < executor.Overlay:
			rule("allow file-read* file-write*", "subpath", m.Path)
		case m.Kind == executor.Pin:
			rule("deny file-write*", "literal", m.Path)
		case m.Kind == executor.Protect:
			rule("deny file-write*", "subpath", m.Path)
		default:
			rule("deny file-read* file-write*", "subpath", m.Path)
			rule("allow file-read-metadata", "subpath", m.Path)
		}
	}
	for _, path := range denied {
		rule("deny file-read* file-write*", "subpath", path)
	}
	rule("allow network-bind network-outbound", "subpath", b.sandbox.dirs.Temp)
	return text.String()
}
