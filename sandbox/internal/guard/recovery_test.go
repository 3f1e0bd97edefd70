package guard

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hame/hame/sandbox/internal/executor"
)

func TestRecoverySparesWhatWasWrittenLongAfterTheKill(t *testing.T) {
	for sinceKill, want := range map[time.Duration]string{0: "before", time.Minute: "after"} {
		root, _ := filepath.EvalSymlinks(t.TempDir())
		config := Config{
			Roots: []string{root}, Names: []string{"AGENTS.md"}, StateDir: t.TempDir(),
			Git:  func(string, ...string) ([]byte, error) { return nil, errors.New("no git") },
			Note: func(string) {}, Notice: func(string) {}, Writable: func(string) bool { return true },
		}
		path := root + "/AGENTS.md"
		os.WriteFile(path, []byte("before"), 0o644)
		killed := New(config)
		killed.Judge(t.Context(), executor.Change{Action: executor.Write, Path: []byte(path)})
		killed.timer.Stop()
		file := killed.checkpoint.file
		file.WriteString(`{"Path":"cut sho`)
		file.Close()
		os.Chtimes(file.Name(), time.Time{}, time.Now().Add(-sinceKill))
		os.WriteFile(path, []byte("after"), 0o644)

		for _, abandoned := range Abandoned(config.StateDir, root) {
			New(config).Recover(abandoned)
		}
		if got, _ := os.ReadFile(path); string(got) != want || Abandoned(config.StateDir, root) != nil {
			t.Errorf("written %v after the kill, the file holds %q; want %q, and no checkpoint", sinceKill, got, want)
		}
	}
}
