package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/host"
)

// helper is this test program in the part of a server or of hame itself.
func helper(role string) {
	switch role {
	case "server":
		l, _ := net.Listen("tcp", "127.0.0.1:0")
		fmt.Println(l.Addr())
		http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "inside") }))
	case "socket":
		if _, err := net.Dial("unix", os.Args[3]); err != nil {
			os.Exit(1)
		}
	case "loop": // Connects to a server of its own.
		l, err := net.Listen(os.Args[3], os.Args[4])
		if err == nil {
			_, err = net.Dial(os.Args[3], l.Addr().String())
		}
		if err != nil {
			log.Fatal(err)
		}
	case "exchange":
		if unix.Renameat2(unix.AT_FDCWD, os.Args[3], unix.AT_FDCWD, os.Args[4], unix.RENAME_EXCHANGE) != nil {
			os.Exit(1)
		}
	case "owner":
		s, _ := New(Config{})
		s.levels = []Level{Level(os.Args[3])}
		fmt.Println(s.scratch.dir)
		s.Start(context.Background(), host.Command{Args: []string{"bash", "-c", "(setsid sleep 300 &); echo up; sleep 300"}, Output: os.Stdout})
		time.Sleep(time.Minute)
	}
	os.Exit(0)
}

// self returns the command that runs a helper inside the sandbox.
func (w *world) self() string {
	program, _ := os.Executable()
	w.onHost("cp " + program + " ../helper")
	return w.root + "/helper helper "
}

// background starts a script and returns its output.
func (w *world) background(script string) (host.Process, *bufio.Reader) {
	read, write, _ := os.Pipe()
	defer write.Close()
	read.SetDeadline(time.Now().Add(20 * time.Second))
	w.Cleanup(func() { read.Close() })
	p, err := w.Start(w.Context(), host.Command{Args: []string{"bash", "-c", script}, Output: write})
	if err != nil {
		w.Fatal(err)
	}
	return p, bufio.NewReader(read)
}

func fetch(address string) string {
	return fmt.Sprintf(`exec 3<>/dev/tcp/%s && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3`, strings.Replace(address, ":", "/", 1))
}

func viaProxy(address string) string {
	return fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:} && printf 'GET http://%s/ HTTP/1.0\r\n\r\n' >&3 && cat <&3`, address)
}

func TestAServerInsideIsReachedFromBothSides(t *testing.T) {
	w := newWorld(t).open(Config{})
	_, out := w.background(w.self() + "server &")
	address, _ := out.ReadString('\n')
	address = strings.TrimSpace(address)
	w.works(fetch(address), "inside")
	if got := w.onHost(fetch(address)); !strings.Contains(got, "inside") {
		t.Errorf("the host got %q", got)
	}
}

func TestTheHostsServersAreClosedUnlessNamed(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "the host") }))
	defer site.Close()
	address := site.Listener.Addr().String()
	var named atomic.Bool
	w := newWorld(t).open(Config{Hosts: func(string, int) (bool, bool, string) { return true, named.Load(), "" }})
	w.fails(fetch(address), `hosts: ["localhost:`)
	w.works(viaProxy(address), "403", "Sandbox: the connection to "+address, `hosts: ["`+address)
	named.Store(true)
	w.works(viaProxy(address), "the host")
	w.works(fetch(address), "the host")
	w.works(fetch(address), "the host")

	l, err := net.Listen("unix", w.root+"/s")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	w.onHost(w.self() + "socket ../s")
	w.fails(w.self() + "socket ../s")
}

func TestPackageHostsAreOneQuestion(t *testing.T) {
	w := newWorld(t)
	w.write("bin/npm", "#!/bin/sh\necho 'registry = \"https://npm.example/\"'\n")
	w.write("bin/go", "#!/bin/sh\necho https://me:word@go.example,direct\n")
	w.write("project/bin/npm", "#!/bin/sh\necho 'registry = \"https://planted.example/\"'\n")
	t.Setenv("PATH", w.project+"/bin:"+w.root+"/bin")
	var asked []string
	s, _ := New(Config{Dirs: host.Dirs{Start: w.project}, Ask: func(_ context.Context, q Question) (bool, error) {
		asked = append(asked, fmt.Sprint(q.Host, q.PackageHosts))
		return q.PackageHosts != nil, nil
	}})
	defer s.Close()
	for _, name := range []string{"npm.example", "go.example", "planted.example", "planted.example"} {
		if allowed, _, why := s.network.check(t.Context(), name, 443); allowed != (name != "planted.example") {
			t.Errorf("%s: %v, %s", name, allowed, why)
		}
	}
	if got := strings.Join(asked, " "); got != "npm.example[go.example npm.example] planted.example[]" {
		t.Errorf("asked %s", got)
	}
}

// ends waits for every holder of a pipe to end.
func ends(t *testing.T, out io.Reader) {
	t.Helper()
	if _, err := io.ReadAll(out); err != nil {
		t.Errorf("a process lives on: %v", err)
	}
}

func TestKillEndsTheWholeCommand(t *testing.T) {
	w := newWorld(t).open(Config{})
	p, out := w.background(`trap "" TERM; timeout 300 sleep 300 & setsid sleep 300 & echo up; wait`)
	out.ReadString('\n')
	p.Kill()
	if exit, _ := p.Wait(); exit.Code != 137 {
		t.Errorf("status %d", exit.Code)
	}
	ends(t, out)
	w.works("kill -TERM 1; kill -KILL 1; printf %s '\xff' | od -An -tx1", "ff")
}

func TestStopLetsACommandTidyUpAndKillsWhatStays(t *testing.T) {
	for _, level := range []Level{Namespaces, Landlock} {
		w := newWorld(t).open(Config{}, level)
		p, out := w.background(`sh -c 'trap "echo flushed; exit" TERM; echo up; while :; do :; done'; echo next`)
		out.ReadString('\n')
		p.(host.Stopper).Stop(10 * time.Second)
		if rest, err := io.ReadAll(out); string(rest) != "flushed\n" {
			t.Errorf("%s: then it said %q, %v", level, rest, err)
		}
		p, out = w.background(`setsid sh -c 'trap "" TERM; sleep 300 & echo up; wait' & wait`)
		out.ReadString('\n')
		p.(host.Stopper).Stop(20 * time.Millisecond)
		ends(t, out)
	}
}

func TestKillingHameLeavesNothing(t *testing.T) {
	for _, level := range []Level{Namespaces, Landlock} {
		w := newWorld(t).open(Config{}, level)
		read, write, _ := os.Pipe()
		read.SetDeadline(time.Now().Add(20 * time.Second))
		program, _ := os.Executable()
		owner := exec.Command(program, "helper", "owner", string(level))
		owner.Dir, owner.Stdout = w.project, write
		if err := owner.Start(); err != nil {
			t.Fatal(err)
		}
		write.Close()
		var dir, up string
		if fmt.Fscan(read, &dir, &up); up != "up" {
			t.Errorf("%s: the command said %q", level, up)
		}
		owner.Process.Kill()
		owner.Wait()
		ends(t, read)
		for _, d := range []string{dir, w.scratch.dir} {
			os.Chtimes(d, time.Time{}, time.Now().Add(-time.Hour))
		}
		if w.scratch.sweep(); exists(dir) || !exists(w.scratch.dir) {
			t.Errorf("%s: after a sweep, the stale folder exists: %v; the live one: %v", level, exists(dir), exists(w.scratch.dir))
		}
	}
}

func TestTheUsersTerminalStaysClosed(t *testing.T) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer master.Close()
	unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0)
	number, _ := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	write := fmt.Sprint("echo hello >/dev/pts/", number)
	w := newWorld(t)
	w.onHost(write)
	w.open(Config{}, Landlock).fails("exec 3<>/dev/ptmx; "+write, "Permission denied")
}

func TestLimits(t *testing.T) {
	w := newWorld(t).open(Config{MaxProcesses: 40, MaxMemory: 256 << 20})
	w.fails("dd if=/dev/zero of=/dev/null bs=400M count=1", "limit on memory")
	if !strings.Contains(w.Status().String(), "not limited") {
		w.fails(`sh -c 'for i in $(seq 500); do sleep 20 & done'`, "limit on processes")
	}
}

func TestFallBacksAreAnnouncedAndNothingRunsUnconfined(t *testing.T) {
	w := newWorld(t).open(Config{}, Landlock)
	w.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: no namespaces here' >&2\n")
	t.Setenv("PATH", w.root+"/bin:"+os.Getenv("PATH"))
	notices := make(chan string, 2)
	w.open(Config{Notice: func(text string) { notices <- text }}, Bubblewrap, Landlock)
	if notice := <-notices; !strings.Contains(notice, "sandbox: landlock (bubblewrap: bwrap: no namespaces here)") || !strings.Contains(notice, "hame doctor") {
		t.Errorf("the notice is %q", notice)
	}
	w.fails("touch ~/x")

	s, _ := New(Config{Dirs: w.Dirs(), Executable: "/bin/true"})
	defer s.Close()
	_, err := s.Start(t.Context(), host.Command{Args: []string{"true"}, Output: os.Stderr})
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "--mode full") {
		t.Errorf("with no executor: %v", err)
	}
}
