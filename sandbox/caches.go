package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/internal/text/credential"
	"github.com/hame/hame/sandbox/internal/executor"
)

// cacheTable gives the variable that moves each build cache, and its default
// place in the home folder. One without a default lies in another unless set.
const cacheTable = `XDG_CACHE_HOME=.cache|GOCACHE=|GOPATH=go|GOMODCACHE=|npm_config_cache=.npm|PIP_CACHE_DIR=|UV_CACHE_DIR=
YARN_GLOBAL_FOLDER=.yarn/berry|BUN_INSTALL_CACHE_DIR=.bun/install/cache|CARGO_HOME=.cargo|GRADLE_USER_HOME=.gradle
NUGET_PACKAGES=.nuget/packages|MAVEN_USER_HOME=.m2|UV_TOOL_DIR=.local/share/uv/tools|XDG_STATE_HOME=.local/state`

type cache struct{ variable, path string }

func (s *Sandbox) caches() (all []cache) {
	for _, row := range names(cacheTable) {
		variable, usual, _ := strings.Cut(row, "=")
		path, _, _ := strings.Cut(os.Getenv(variable), ":")
		if !filepath.IsAbs(path) {
			if usual == "" {
				continue
			}
			path = filepath.Join("/", s.home, usual)
		}
		all = append(all, cache{variable, real(path)})
	}
	return append(all, cache{path: s.pnpmStore()})
}

// Two caches must stay where they are, even on a first run: Maven has no variable
// for its own, and pnpm writes its store's path into the project.
func (s *Sandbox) fixedCaches() []string { return []string{s.mavenHome(), s.pnpmStore()} }

func (s *Sandbox) mavenHome() string { return real(s.home + "/.m2") }

// makeFixedCaches creates the empty folder of one that a command is about to need,
// so that the executor can mount on it.
func (s *Sandbox) makeFixedCaches(words []string) {
	if s.status.Level != Namespaces || s.home == "" {
		return
	}
	namesMaven := slices.ContainsFunc(words, func(word string) bool { return containsAny(word, "mvn|.m2") })
	if namesMaven || exists(s.dirs.Start+"/pom.xml") {
		os.Mkdir(s.mavenHome(), 0o755)
	}
	if s.runsPnpm(words) {
		os.MkdirAll(s.pnpmStore(), 0o755)
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// cacheStore is apart for each workspace, so that one cannot poison another.
func (s *Sandbox) cacheStore() string {
	if s.config.CacheDir == "" {
		return s.scratch.cacheDir("")
	}
	return s.scratch.cacheDir(filepath.Join(real(s.config.CacheDir), "workspaces", digest(s.dirs.Workspace)))
}

// overlays show the host's caches, and keep every change to them in store.
func (s *Sandbox) overlays(caches []cache, store string) (mounts []executor.Mount) {
	for _, c := range caches {
		inner := slices.ContainsFunc(caches, func(o cache) bool { return o.path != c.path && executor.Within(c.path, o.path) })
		if inner || s.hides(c.path) || executor.WithinAny(c.path, s.layout().writable) || c.path == "/tmp" {
			continue
		}
		changes := store + "/" + digest(c.path)
		firstRun := store + "/own/" + digest(c.path)
		switch {
		case exists(c.path):
			if info, err := os.Lstat(firstRun); err == nil && info.IsDir() && os.Mkdir(changes, 0o700) == nil {
				os.Rename(firstRun, changes+"/upper") // Otherwise it is downloaded again.
			}
			mounts = append(mounts, executor.Mount{Kind: executor.Overlay, Path: c.path, Source: changes})
		case slices.Contains(s.fixedCaches(), c.path) && !s.layout().private(c.path):
			if dir, err := nofollow.OpenDir("", firstRun, true); err == nil {
				dir.Close()
				mounts = append(mounts, executor.Mount{Kind: executor.Scratch, Path: c.path, Source: firstRun, Late: true})
			}
		}
	}
	return mounts
}

// cacheEnv moves the caches that commands could not write to folders of their own.
func (s *Sandbox) cacheEnv(p plan, failed []string) (env []string) {
	usable := slices.Clone(s.layout().writable)
	for _, m := range p.mounts {
		if m.Late || m.Kind == executor.Overlay && !slices.Contains(failed, m.Path) {
			usable = append(usable, m.Path)
		}
	}
	s.pnpm.inPlace = executor.WithinAny(s.pnpmStore(), usable)
	for _, c := range p.caches {
		if c.variable == "" || executor.WithinAny(c.path, usable) {
			continue
		}
		moved := p.own + "/" + strings.ToLower(c.variable)
		env = append(env, c.variable+"="+moved)
		switch c.variable {
		case "CARGO_HOME":
			linkSettings(c.path, moved, "config.toml|config")
		case "GRADLE_USER_HOME":
			linkSettings(c.path, moved, "gradle.properties|init.gradle|init.gradle.kts|init.d")
		case "MAVEN_USER_HOME":
			env = append(env, addOptions("MAVEN_OPTS", "-Dmaven.repo.local="+moved+"/repository"))
		}
	}
	// A virtual environment links to its Python, so that must be there in the user's shell too.
	installed, _ := filepath.Glob(filepath.Join(s.dataHome(), "uv/python/*python*"))
	if os.Getenv("UV_PYTHON_INSTALL_DIR") == "" && installed == nil {
		env = append(env, "UV_PYTHON_INSTALL_DIR="+p.own+"/uv-python")
	}
	return env
}

func (s *Sandbox) dataHome() string {
	return cmp.Or(os.Getenv("XDG_DATA_HOME"), s.home+"/.local/share")
}

// linkSettings keeps the user's mirrors in force in a home that has moved.
func linkSettings(from, to, files string) {
	root, err := nofollow.OpenDir("", to, true)
	if err != nil {
		return
	}
	defer root.Close()
	for _, name := range names(files) {
		if exists(filepath.Join(from, name)) {
			root.Symlink(filepath.Join(from, name), name) // It may be there from an earlier session.
		}
	}
}

// addOptions returns a variable of the user's with more options at its end.
func addOptions(variable string, options ...string) string {
	own := os.Getenv(variable)
	if credential.Guarded(variable, withoutLogins(own)) {
		own = ""
	}
	return variable + "=" + strings.TrimSpace(withoutLogins(own)+" "+strings.Join(options, " "))
}
