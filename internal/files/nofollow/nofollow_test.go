package nofollow_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/files/nofollow"
)

func TestLinksAreResolvedForJudgingAndRefusedWhenOpening(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, errors.Join(os.MkdirAll(dir+"/real/deep", 0o755), os.Symlink("real/deep", dir+"/link"), os.Symlink("missing", dir+"/dangling")))
	for path, want := range map[string]string{"/link/../new": "/real/new", "/dangling": "/missing"} {
		got, err := nofollow.Resolve("", dir+path)
		testkit.Equal(t, []any{got, err}, []any{dir + want, nil})
	}
	_, err := nofollow.OpenDir("", dir+"/link", false)
	testkit.Equal(t, err != nil, true)
	root, err := nofollow.OpenDir("", dir+"/real/deep", false)
	testkit.Must(t, err)
	root.Close()
}
