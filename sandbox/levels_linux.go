package sandbox

import (
	"os"
	"os/exec"
	"strings"

	"github.com/hame/hame/sandbox/internal/executor"
)

// givesUp lists what a level lacks on this kernel.
func givesUp(level Level, watched bool) (lost []string) {
	abi := landlockVersion()
	note := func(when bool, text string) {
		if when {
			lost = append(lost, text)
		}
	}
	shared := level == Landlock
	note(shared, "commands have $TMPDIR in place of /tmp, can list hidden folders, cannot use UDP, and are not limited in number")
	note(shared && watched, "a program written to race the sandbox's checks could reach a protected or denied file in the workspace")
	note(shared && abi < executor.ABIRefer, "a file can move to another folder only by a copy")
	note(level != Namespaces, "build caches start empty")
	note(level == Bubblewrap, "background processes end when the mode or git's config file changes")
	note(!shared && os.Geteuid() == 0 && (level == Bubblewrap || !executor.OwnPIDLimit()), "root's processes are not limited in number")
	if watched {
		return lost
	}
	note(true, "system calls cannot be watched, so protected files are checked only at the top of the workspace, and local servers stay apart from commands")
	note(!shared, "git cannot change its config")
	note(shared, "denied files in the workspace are open to commands, which can also change the modes and times of files outside")
	note(shared && abi >= executor.ABINetwork, "other hosts can be reached directly on the proxy's port number")
	note(shared && abi < executor.ABINetwork, "commands have no network at all")
	note(shared && abi < executor.ABITruncate, "commands can empty files outside")
	note(shared && abi < executor.ABIScopes, "commands can signal the user's other processes")
	note(abi < executor.ABISockets, "commands cannot use Unix sockets")
	return lost
}

// cure says how to get namespaces, where they failed.
func cure(status Status) string {
	if len(status.Failures) == 0 {
		return ""
	}
	return machine{read: readSetting, bwrap: installed("bwrap")}.cure(status.Level)
}

func readSetting(path string) (string, bool) {
	text, err := os.ReadFile(path)
	return strings.TrimSpace(string(text)), err == nil
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// machine is what tells the causes of a fall-back apart.
type machine struct {
	read  func(path string) (string, bool)
	bwrap bool
}

func (m machine) setting(name, value string) bool {
	text, _ := m.read("/proc/sys/" + name)
	return text == value
}

func (m machine) inContainer() bool {
	_, docker := m.read("/.dockerenv")
	_, podman := m.read("/run/.containerenv")
	status, _ := m.read("/proc/self/status")
	return docker || podman || strings.Contains(status, "\nSeccomp:\t2")
}

func (m machine) cure(level Level) string {
	const liftAppArmor = "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
	appArmor := m.setting("kernel/apparmor_restrict_unprivileged_userns", "1")
	_, profileLoaded := m.read("/etc/apparmor.d/bwrap-userns-restrict")
	switch {
	case m.inContainer():
		return "This container forbids namespaces. Start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, " +
			"which loosens the container itself; or, if the container is all the sandbox that you need, use --mode full"
	case appArmor && level == Bubblewrap:
		return "AppArmor lets only bwrap make namespaces. To let every program, run " + liftAppArmor
	case appArmor && profileLoaded && !m.bwrap:
		return "AppArmor lets only bwrap make namespaces. Run `sudo apt install bubblewrap`"
	case appArmor:
		return "AppArmor forbids namespaces. Run `sudo apt install bubblewrap apparmor-profiles && " +
			"sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && " +
			"sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`; or, on a throw-away machine, " + liftAppArmor
	case m.setting("kernel/unprivileged_userns_clone", "0"):
		return "User namespaces are off. Run `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case m.setting("user/max_user_namespaces", "0"):
		return "User namespaces are off. Run `sudo sysctl user.max_user_namespaces=15000`"
	case !m.bwrap:
		return "Install bubblewrap, which some systems allow to make namespaces"
	}
	return "Use Linux 5.12 or later, with user namespaces allowed for ordinary users"
}
