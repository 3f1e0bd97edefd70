package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hame/hame/dev/testkit"
)

// BenchmarkCopy makes copies of a repository with 50,000 files of 2 KB, twenty to a folder.
func BenchmarkCopy(b *testing.B) {
	for _, sources := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(sources, " are sources"), func(b *testing.B) {
			s := newSite(b, "echo node_modules >.gitignore")
			for i := range 50_000 {
				dir := filepath.Join(s.dir, "src", fmt.Sprint(i/1000), fmt.Sprint(i/20))
				if i >= sources {
					dir = strings.Replace(dir, "/src/", "/node_modules/", 1)
				}
				testkit.Must(b, os.MkdirAll(dir, 0o755))
				testkit.Must(b, os.WriteFile(fmt.Sprint(dir, "/", i, ".js"), fmt.Appendf(nil, "%2047d\n", i), 0o644))
			}
			s.sh(s.dir, "git config --global gc.auto 0; git config --global maintenance.auto false"+committed)
			n := 0
			for b.Loop() {
				b.StopTimer()
				syscall.Sync()
				b.StartTimer()
				n++
				s.copy(fmt.Sprint(n))
			}
			kilobytes, err := strconv.Atoi(strings.Fields(s.sh(string(s.store), "du -sk ."))[0])
			testkit.Must(b, err)
			b.ReportMetric(float64(kilobytes/n)/1024, "MB/copy")
		})
	}
}
