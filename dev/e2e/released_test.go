package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// testdata/v1 is a project and a data folder as the first release left them: the
// user trusted the project, and the session "edits" changed a.txt and made b.txt.
// It never changes.
const releasedProject = "/tmp/hame-v1/project"

// inheritReleased copies the fixture. Trust and snapshots are filed under hashes
// of paths, so they move with the project.
func (u *user) inheritReleased() {
	data := u.home + "/.hame"
	u.must(os.CopyFS(u.dir, os.DirFS("testdata/v1/project")))
	u.must(os.CopyFS(data, os.DirFS("testdata/v1/data")))
	for _, name := range []string{"a.txt", "b.txt"} {
		u.must(os.Chmod(filepath.Join(u.dir, name), 0o644)) // whatever the umask
	}
	snapshots := func(project string) string {
		return fmt.Sprintf("%s/snapshots/v1/%.10x", data, sha256.Sum256([]byte(project)))
	}
	trust := func(project string) string {
		return fmt.Sprintf("%s/trust/%x.json", data, sha256.Sum256([]byte(project+"/.hame/settings.json")))
	}
	u.must(os.Rename(snapshots(releasedProject), snapshots(u.dir)))
	u.must(os.Rename(trust(releasedProject), trust(u.dir)))
	for _, path := range []string{trust(u.dir), data + "/sessions/edits/log.jsonl", data + "/sessions/edits/summary.json"} {
		content, err := os.ReadFile(path)
		u.must(err)
		u.must(os.WriteFile(path, bytes.ReplaceAll(content, []byte(releasedProject), []byte(u.dir)), 0o600))
	}
}

func TestTheFirstReleasesTrustAndSnapshotsGoOn(t *testing.T) {
	u := newUser(t, bash("touch trusted"))
	u.inheritReleased()
	u.contains(u.hame(0, "sessions", "diff", "edits"), "-before", "+after", "+new")

	// In ask mode, only the trusted file's rule lets this command run.
	u.run(0, "--session", "edits", "--mode", "ask", "Go on.")
	u.contains(string(u.lastRequest().Body), "Change the files.", "Changed.", "Go on.")

	u.hame(0, "rewind", "edits", "--step", "1", "--yes")
	left, _ := filepath.Glob(u.dir + "/[a-z]*")
	u.equal([]any{u.read("a.txt"), len(left)}, []any{"before\n", 1})
}
