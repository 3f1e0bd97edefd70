package sandbox

import (
	"net"
	"strings"
	"testing"
)

// atEachVersion runs a test at both levels, with each version of Landlock that
// changes what the kernel can do for the sandbox.
func atEachVersion(t *testing.T, test func(t *testing.T, level Level)) {
	for _, version := range names("1|2|3|4|5|6|8|9") {
		t.Run("version "+version, func(t *testing.T) {
			t.Setenv("HAME_LANDLOCK", version)
			atEachLevel(t, test)
		})
	}
}

func TestOwnSocketsWorkAndTheUsersStayClosedAtEachVersion(t *testing.T) {
	atEachVersion(t, func(t *testing.T, level Level) {
		w := newWorld(t)
		program := w.self()
		users, err := net.Listen("unix", w.root+"/s")
		if err != nil {
			t.Fatal(err)
		}
		defer users.Close()
		w.open(Config{}, level)
		w.works(program + "loop tcp 127.0.0.1:0")
		w.works(program + "loop unix s")
		w.works("cd $TMPDIR; " + program + "loop unix s")
		w.works("echo a >/dev/shm/hame-test; rm /dev/shm/hame-test")
		w.works("mkdir a b; echo x >a/x; mv a/x b")
		if !strings.Contains(w.Status().String(), "only by a copy") {
			w.works("ln b/x a/y")
		}
		w.fails(program + "socket ../s")
		w.fails("ln -s ../s link; " + program + "socket link")
	})
}

func TestEachCauseOfAFallBackHasItsCure(t *testing.T) {
	const appArmor = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
	type files = map[string]string
	for _, c := range []struct {
		files files
		bwrap bool
		level Level
		want  string
	}{
		{files{appArmor: "1"}, false, Landlock, "apparmor_parser -r"},
		{files{appArmor: "1"}, true, Landlock, "apparmor_parser -r"},
		{files{appArmor: "1", "/etc/apparmor.d/bwrap-userns-restrict": ""}, false, Landlock, "`sudo apt install bubblewrap`"},
		{files{appArmor: "1"}, true, Bubblewrap, "apparmor_restrict_unprivileged_userns=0"},
		{files{appArmor: "1", "/.dockerenv": ""}, false, Landlock, "--security-opt"},
		{files{"/proc/sys/kernel/unprivileged_userns_clone": "0"}, true, Landlock, "unprivileged_userns_clone=1"},
		{files{"/proc/sys/user/max_user_namespaces": "0"}, true, None, "max_user_namespaces=15000"},
		{nil, false, Landlock, "Install bubblewrap"},
	} {
		read := func(path string) (string, bool) {
			text, ok := c.files[path]
			return text, ok
		}
		if got := (machine{read: read, bwrap: c.bwrap}).cure(c.level); !strings.Contains(got, c.want) {
			t.Errorf("%v: %q lacks %q", c.files, got, c.want)
		}
	}
}
