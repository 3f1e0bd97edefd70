package worktree

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame/dev/testkit"
)

var seeds = flag.Int("worktree-seeds", 60, "how many random histories to try")

// disturb makes random changes among a few names, so that they often meet.
func disturb(r *rand.Rand, dir, who string, n int) {
	path := func() string {
		return filepath.Join(dir, []string{"a", "b", "c", "a/x", "a/y", "b/x", "b/x/z", "d/e/f"}[r.IntN(8)])
	}
	for i := range n {
		switch p := path(); r.IntN(7) {
		case 0, 1, 2:
			os.MkdirAll(filepath.Dir(p), 0o755)
			os.WriteFile(p, fmt.Append(nil, who, i, "\n"), 0o644)
		case 3:
			os.RemoveAll(p)
		case 4:
			os.Rename(p, path())
		case 5:
			os.Symlink("missing-"+who, p)
		case 6:
			os.Chmod(p, 0o755)
		}
	}
}

func withoutMode(entry string) string {
	_, content, _ := strings.Cut(entry, " ")
	return content
}

func TestApplyIsWholeOrNothingAndUndoRestoresTheUsersFiles(t *testing.T) {
	top, _ := filepath.EvalSymlinks(t.TempDir())
	outcomes := map[bool]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			s := &site{t, fmt.Sprint(top, "/", seed), Store(top + "/worktrees")}
			testkit.Must(t, os.Mkdir(s.dir, 0o755))
			disturb(r, s.dir, "first", 8)
			first := contents(t, s.dir)
			tree := s.copy(fmt.Sprint(seed))
			disturb(r, tree.Dir(), "agent", 1+r.IntN(5))
			disturb(r, s.dir, "user", r.IntN(4))
			agents, users := contents(t, tree.Dir()), contents(t, s.dir)

			report, err := tree.Apply(t.Context(), Trial{})
			outcomes[err == nil]++
			if errors.Is(err, ErrConflict) {
				sameTrees(t, contents(t, s.dir), users)
				_, err := tree.Update(t.Context())
				testkit.Must(t, err)
				sameTrees(t, contents(t, s.dir), users)
				return
			}
			testkit.Must(t, err)
			after := contents(t, s.dir)
			for _, side := range []map[string]string{agents, users} {
				for path, content := range side {
					if written := withoutMode(content); written != withoutMode(first[path]) && written != "" && written != withoutMode(after[path]) {
						t.Fatalf("%s lost %q, and has %q", path, content, after[path])
					}
				}
			}
			if len(report.Changes) > 0 {
				_, err = tree.Undo(t.Context(), Trial{})
				testkit.Must(t, err)
				sameTrees(t, contents(t, s.dir), users)
			}
		})
	}
	if *seeds > 20 && (outcomes[true] == 0 || outcomes[false] == 0) {
		t.Errorf("the histories do not try both outcomes: %v", outcomes)
	}
}
