package atomicfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/files/atomicfile"
)

func TestWriteGoesThroughALinkAndKeepsTheMode(t *testing.T) {
	dir := t.TempDir()
	target := filepath.Join(dir, "target")
	link := filepath.Join(dir, "link")
	testkit.Must(t, errors.Join(os.WriteFile(target, []byte("old"), 0o700), os.Symlink("target", link)))
	testkit.Must(t, atomicfile.Write(link, []byte("new"), 0o644))
	content, _ := os.ReadFile(target)
	info, _ := os.Stat(target)
	entries, _ := os.ReadDir(dir)
	testkit.Equal(t, []any{string(content), info.Mode(), entries}, "[new -rwx------ [L link - target]]")
}
