//go:build stress

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hame/hame/internal/model/mockapi"
)

// counting asks for commands that each note a number of their own, until the
// conversation holds so many results.
func counting(t *testing.T, steps int, more string) *user {
	t.Parallel()
	u := newUserOf(t)
	var next atomic.Int64
	u.api = mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		if len(r.Results()) >= steps {
			return mockapi.Say("Done.")
		}
		return bash(fmt.Sprintf("echo %d | tee -a ran; %s", next.Add(1), more))
	})
	return u
}

func (u *user) nothingRanTwice() {
	ran := slices.Sorted(slices.Values(strings.Fields(u.read("ran"))))
	if n := len(ran); n == 0 || len(slices.Compact(ran)) != n {
		u.Fatalf("of %d commands, some ran twice", n)
	}
}

func TestThousandRandomKills(t *testing.T) {
	for seed, wire := range mockapi.Wires() {
		t.Run(wire, func(t *testing.T) {
			u := counting(t, 30, "")
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			u.wire = wire
			for kills, name := 0, 0; kills < 250; name++ {
				session := fmt.Sprint("s", name)
				u.run(3, "--session", session, "--max-steps", "1", "Go.")
				// The span grows, or on a busy machine every kill would come before the first step.
				for finished, span := false, 80*time.Millisecond; !finished; span += span / 20 {
					c := u.command("run", "--session", session, "--max-steps", "1000")
					u.must(c.Start())
					// The kill must fall at an arbitrary moment, so here time is the input.
					timer := time.AfterFunc(time.Duration(random.Int64N(int64(span))), func() { c.Process.Kill() })
					c.Wait()
					timer.Stop()
					finished = c.ProcessState.Exited()
					if finished {
						u.wait(c, 0)
					} else {
						kills++
					}
				}
				u.hame(0, "replay", session)
			}
			u.nothingRanTwice()
		})
	}
}

// inMounts runs hame in a mount namespace of its own, after a script.
func (u *user) inMounts(script string, args ...string) *command {
	c := u.command(args...)
	c.Path = "/bin/sh"
	c.Args = append([]string{"sh", "-ec", script, "sh"}, c.Args...)
	c.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return c
}

func TestDiskFillsAndTheSessionResumes(t *testing.T) {
	for _, size := range []int{24, 60, 100, 200} {
		t.Run(fmt.Sprint(size, "K"), func(t *testing.T) {
			u := counting(t, 40, "seq 2000")
			script := fmt.Sprintf(`mount -t tmpfs -o size=%dk none "$HOME"; if "$@" Go.; then exit 9; fi; mount -o remount,size=50m "$HOME"; "$@"`, size)
			c := u.wait(u.inMounts(script, u.runArgs("--session", "s")...), 0)
			u.contains(c.errs.String(), "no space left", "resume", "done")
			u.nothingRanTwice()
		})
	}
}

func TestReadOnlyHomeNamesTheWayOut(t *testing.T) {
	u := counting(t, 2, "")
	const readOnly = `mount -t tmpfs -o ro none "$HOME"; `
	u.contains(u.wait(u.inMounts(readOnly+`exec "$@"`, u.runArgs("Go.")...), 2).errs.String(), "read-only", "HAME_HOME")
	u.equal(len(u.api.Requests()), 0)
	u.wait(u.inMounts(readOnly+`HAME_HOME="$HOME/../elsewhere" exec "$@"`, u.runArgs("Go.")...), 0)
	u.nothingRanTwice()
}
