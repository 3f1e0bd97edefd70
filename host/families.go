package host

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/process/terminate"
)

// pruneEvery is how often ended families are forgotten, well before the system
// could give their numbers to strangers.
const pruneEvery = 2 * time.Second

// families tracks commands with all that they start. Each command leads a Unix
// session, which also holds children that make process groups of their own.
type families struct {
	temp string

	mu       sync.Mutex
	members  map[int]*process // By session id.
	pruning  *time.Timer
	watchdog *exec.Cmd
	lifeline *os.File
}

type process struct {
	all    *families
	pid    int
	reaped bool // Guarded by all.mu.
}

func (f *families) add(pid int) *process {
	p := &process{all: f, pid: pid}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.members == nil {
		f.members = map[int]*process{}
		f.startWatchdog()
	}
	f.members[pid] = p
	f.tell("+", pid)
	if f.pruning == nil {
		f.pruning = time.AfterFunc(pruneEvery, f.prune)
	}
	return p
}

// watchdogScript outlives this process. It keeps the list of sessions, and
// ends them if its input closes without a goodbye, as after kill -9.
const watchdogScript = `all=" "
while read -r op id; do
	case $op in
	+) all="$all$id " ;;
	-) case $all in *" $id "*) all="${all%% $id *} ${all#* $id }" ;; esac ;;
	bye) exit ;;
	esac
done
for id in $all; do kill -s KILL -- "-$id"; done
temp=$1
for stat in /proc/[0-9]*/stat; do
	read -r line <"$stat" || continue
	set -- ${line##*") "}
	case $all in *" $4 "*) kill -s KILL "${line%% *}" ;; esac
done
rm -rf -- "$temp"`

// startWatchdog is best effort: without one, commands still run.
func (f *families) startWatchdog() {
	read, write, err := os.Pipe()
	if err != nil {
		return
	}
	defer read.Close()
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "hame-watchdog", f.temp)
	cmd.Stdin, cmd.Dir, cmd.Env = read, "/", []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cmd.Start() != nil {
		write.Close()
		return
	}
	f.watchdog, f.lifeline = cmd, write
}

func (f *families) tell(op string, id int) {
	if f.lifeline != nil {
		f.lifeline.SetWriteDeadline(time.Now().Add(time.Second))
		f.lifeline.WriteString(op + " " + strconv.Itoa(id) + "\n")
	}
}

func (f *families) prune() {
	f.mu.Lock()
	defer f.mu.Unlock()
	alive := map[int]bool{}
	for _, pid := range allProcesses() {
		if id, err := unix.Getsid(pid); err == nil {
			alive[id] = true
		}
	}
	for id, p := range f.members {
		if p.reaped && !alive[id] && unix.Kill(-id, 0) != nil {
			delete(f.members, id)
			f.tell("-", id)
		}
	}
	f.pruning = nil
	if len(f.members) > 0 {
		f.pruning = time.AfterFunc(pruneEvery, f.prune)
	}
}

// close ends every family, and reports whether there ever was one.
func (f *families) close() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.members == nil {
		return false
	}
	if f.pruning != nil {
		f.pruning.Stop()
	}
	kill(f.members)
	clear(f.members)
	if f.lifeline != nil {
		f.tell("bye", 0)
		f.lifeline.Close()
		f.lifeline = nil
		f.watchdog.Process.Kill()
		f.watchdog.Wait()
	}
	return true
}

// membersOf lists the members of sessions and their descendants, leaders first. It
// passes over those in seen, and adds the others to it.
func membersOf(sessions map[int]*process, seen map[int]bool) (found []int) {
	for _, pid := range allProcesses() {
		id, err := unix.Getsid(pid)
		// A leader that is back after its end is a stranger with the same number.
		if p := sessions[id]; err != nil || p == nil || seen[pid] || p.reaped && unix.Kill(id, 0) == nil {
			continue
		}
		seen[pid] = true
		if pid == id {
			found = slices.Insert(found, 0, pid)
		} else {
			found = append(found, pid)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, child := range children(found[i]) {
			if !seen[child] {
				seen[child] = true
				found = append(found, child)
			}
		}
	}
	return found
}

// kill ends the members of sessions and their descendants. It looks again
// until it finds nobody new, since a process may fork as it is being killed.
func kill(sessions map[int]*process) {
	killed := map[int]bool{}
	for range 100 {
		found := membersOf(sessions, killed)
		for _, pid := range found {
			unix.Kill(pid, unix.SIGKILL)
		}
		if len(found) == 0 {
			break
		}
	}
	for id, p := range sessions { // In case processes cannot be listed.
		if !p.reaped || unix.Kill(id, 0) != nil {
			unix.Kill(-id, unix.SIGKILL)
		}
	}
}

func (p *process) Wait() (Exit, error) {
	var status syscall.WaitStatus
	var err error = syscall.EINTR
	for err == syscall.EINTR {
		_, err = syscall.Wait4(p.pid, &status, 0, nil)
	}
	p.all.mu.Lock()
	p.reaped = true
	p.all.mu.Unlock()
	if err != nil {
		return Exit{}, os.NewSyscallError("wait", err)
	}
	if status.Signaled() {
		return Exit{Code: 128 + int(status.Signal())}, nil
	}
	return Exit{Code: status.ExitStatus()}, nil
}

func (p *process) Kill() error {
	p.all.mu.Lock()
	defer p.all.mu.Unlock()
	if p.all.members[p.pid] == p {
		kill(map[int]*process{p.pid: p})
	}
	return nil
}

// Stop implements Stopper.
func (p *process) Stop(grace time.Duration) {
	var members []int
	p.all.mu.Lock()
	if p.all.members[p.pid] == p {
		members = membersOf(map[int]*process{p.pid: p}, map[int]bool{})
	}
	p.all.mu.Unlock()
	// Kill would miss one that has left the session, now that its parent is gone.
	for left := terminate.Ask(members, grace); len(left) > 0; left = left[1:] {
		left = append(left, children(left[0])...)
		unix.Kill(left[0], unix.SIGKILL)
	}
	p.Kill()
}
