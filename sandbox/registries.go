package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame/sandbox/internal/executor"
)

// packageHosts asks the installed package managers which hosts they use. They
// run unconfined, so neither they nor their settings may come from a folder
// that commands can write.
func packageHosts(ctx context.Context, writable []string) []string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || executor.WithinAny(real(dir), writable)
	})
	const address = `[^\n]*?https?://(?:[^/@\s]*@)?([A-Za-z0-9._-]+)`
	queries := []struct{ command, pattern string }{
		{"go env GOPROXY", address},
		{"go env GOSUMDB", `^([a-z0-9-]+\.[a-z0-9.-]+)`},
		{"npm config list --long", `(?m)^(?:@\S+:)?registry = ` + address},
		{"pip3 config list", `(?m)(?:index-url|find-links)=` + address},
		{"pip3 install --help", `(?s)--index-url.*?\(default\s+` + address},
		{"cargo -Zunstable-options config get", `(?m)\.(?:index|registry) = ` + address},
		{"gem sources", `(?m)^` + address},
	}
	found := make([][]string, len(queries))
	var wg sync.WaitGroup
	for i, q := range queries {
		args := strings.Fields(q.command)
		at := slices.IndexFunc(path, func(dir string) bool { return exists(filepath.Join(dir, args[0])) })
		if at < 0 {
			continue
		}
		wg.Go(func() {
			cmd := exec.CommandContext(ctx, filepath.Join(path[at], args[0]), args[1:]...)
			cmd.Dir, cmd.WaitDelay = "/", time.Second
			cmd.Env = append(os.Environ(), "PATH="+strings.Join(path, ":"), "COLUMNS=400", "RUSTC_BOOTSTRAP=1", "RUSTUP_AUTO_INSTALL=0",
				"GOTOOLCHAIN=local", "PIP_DISABLE_PIP_VERSION_CHECK=1", "npm_config_update_notifier=false", "npm_config_logs_max=0")
			out, _ := cmd.Output() // One that fails names no host.
			for _, match := range regexp.MustCompile(q.pattern).FindAllSubmatch(out, 64) {
				found[i] = append(found[i], strings.ToLower(string(match[1])))
			}
		})
	}
	wg.Wait()
	hosts := slices.Concat(found...)
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
