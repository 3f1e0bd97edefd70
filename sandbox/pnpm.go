package sandbox

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/files/nofollow"
)

// pnpm writes its store's path into node_modules, and then refuses to work with
// another. So commands must use the user's path, or seem to have.
type pnpm struct {
	// inPlace is set if commands can write an overlay of the user's store.
	inPlace bool
}

// pnpmStore returns the store that pnpm uses in the user's shell.
func (s *Sandbox) pnpmStore() string {
	store := cmp.Or(os.Getenv("pnpm_config_store_dir"), os.Getenv("npm_config_store_dir"))
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), s.home+"/.config")
	for _, file := range []string{s.home + "/.npmrc", config + "/pnpm/rc"} {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			if key, value, _ := strings.Cut(line, "="); store == "" && strings.TrimSpace(key) == "store-dir" {
				store = strings.TrimSpace(value)
			}
		}
	}
	usual := s.dataHome() + "/pnpm"
	if runtime.GOOS == "darwin" && os.Getenv("XDG_DATA_HOME") == "" {
		usual = s.home + "/Library/pnpm"
	}
	store = cmp.Or(store, cmp.Or(os.Getenv("PNPM_HOME"), usual)+"/store")
	return real(nofollow.Absolute(store, "/", s.home))
}

func (s *Sandbox) usesPnpm() bool {
	return slices.ContainsFunc(under(s.dirs.Workspace, "pnpm-lock.yaml|pnpm-workspace.yaml"), exists)
}

func (s *Sandbox) runsPnpm(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "pnpm") }) || s.usesPnpm()
}

func (s *Sandbox) privatePnpmStore() string { return s.cacheStore() + "/own/pnpm-store" }

// pnpmEnv names the store, or pnpm would put one in the workspace. npm warns of
// the older name, so other commands go without.
func (s *Sandbox) pnpmEnv(words []string) []string {
	if !s.runsPnpm(words) {
		return nil
	}
	store := s.privatePnpmStore()
	if s.pnpm.inPlace {
		store = s.pnpmStore()
	}
	return []string{"pnpm_config_store_dir=" + store, "npm_config_store_dir=" + store}
}

// beginPnpm makes node_modules name the private store for the time of a command.
func (s *Sandbox) beginPnpm(words []string, readOnly bool) (end func()) {
	if s.pnpm.inPlace || readOnly || !s.runsPnpm(words) {
		return func() {}
	}
	s.renameStore(s.pnpmStore(), s.privatePnpmStore())
	return func() { s.renameStore(s.privatePnpmStore(), s.pnpmStore()) }
}

func (s *Sandbox) renameStore(from, to string) {
	const record = "/node_modules/.modules.yaml"
	files := []string{s.dirs.Workspace + record, s.dirs.Start + record}
	entries, _ := os.ReadDir(s.dirs.Start)
	for _, entry := range entries {
		if entry.IsDir() {
			files = append(files, filepath.Join(s.dirs.Start, entry.Name(), record))
		}
	}
	for _, file := range files {
		text, err := gitfiles.ReadSmall(file)
		if err != nil || !strings.Contains(text, from) {
			continue
		}
		dir, err := nofollow.OpenDir("", filepath.Dir(file), false)
		if err != nil {
			continue
		}
		// If this fails, pnpm says how to mend it.
		nofollow.Replace(dir, filepath.Base(file), bytes.NewReader([]byte(strings.ReplaceAll(text, from, to))), nil)
		dir.Close()
	}
}
