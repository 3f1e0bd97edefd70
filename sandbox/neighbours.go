package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/nearby"
	"github.com/hame/hame/internal/text/credential"
	"github.com/hame/hame/sandbox/internal/executor"
)

// neighboursSecrets finds the secret files of the projects beside this one, and of
// those near the top of the home folder.
func (s *Sandbox) neighboursSecrets(l *layout) []string {
	var found []string
	// A Mac asks the user before a program may list Documents and its like.
	listable := func(dir string) bool { return dir != "" && dir != "/" && (runtime.GOOS != "darwin" || dir != s.home) }
	if parent := filepath.Dir(s.dirs.Workspace); listable(parent) && parent != "/tmp" && parent != s.home {
		found = nearby.Files(parent, 2, credential.SecretFile)
	}
	if listable(s.home) {
		found = append(found, nearby.Files(s.home, 3, credential.SecretFile)...)
	}
	// The project may link to the .env of another checkout, or use that of a folder above it.
	own := realAll(slices.Concat(nearby.Files(s.dirs.Workspace, 0, credential.SecretFile), nearby.Files(s.dirs.Start, 0, credential.SecretFile)))
	return slices.DeleteFunc(realAll(found), func(path string) bool {
		above := executor.Within(s.dirs.Workspace, filepath.Dir(path))
		return above || slices.Contains(own, path) || executor.WithinAny(path, l.writable) || executor.WithinAny(path, l.readable) || executor.WithinAny(path, l.hidden)
	})
}

// mountedElsewhere returns the other paths at which bind mounts show these files, or a part of them.
func mountedElsewhere(paths []string) (others []string) {
	type mount struct{ device, root, point string }
	var mounts []mount
	table, _ := os.ReadFile("/proc/self/mountinfo")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 4 {
			mounts = append(mounts, mount{fields[2], unescape.Replace(fields[3]), unescape.Replace(fields[4])})
		}
	}
	for _, path := range paths {
		var own mount
		for _, m := range mounts {
			if executor.Within(path, m.point) && len(m.point) >= len(own.point) {
				own = m
			}
		}
		onDevice := filepath.Join(own.root, strings.TrimPrefix(path, own.point))
		for _, m := range mounts {
			switch {
			case m.device != own.device || m.point == own.point:
			case executor.Within(onDevice, m.root):
				others = append(others, filepath.Join(m.point, strings.TrimPrefix(onDevice, m.root)))
			case executor.Within(m.root, onDevice) && !executor.Within(m.point, path):
				others = append(others, m.point)
			}
		}
	}
	return others
}
