package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/sandbox/internal/executor"
)

// layout is the fixed part of what commands may see and change.
type layout struct {
	writable, readable, hidden []string
	// These are the protected paths, as guard.Config describes them.
	sealed, tracked, globs, configs, hookDirs []string
	// gitDirs are the repositories' own folders, and hooks the usual ones in them.
	gitDirs, hooks []string
	// kept are the entries of the host's /tmp that stay in view, because they
	// hold something that commands need.
	kept []string
}

func realAll(paths []string) (out []string) {
	for _, path := range paths {
		if path != "" {
			out = append(out, real(path))
		}
	}
	return out
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (s *Sandbox) findLayout() *layout {
	c := s.config
	l := &layout{writable: append([]string{s.dirs.Workspace}, realAll(c.Writable)...), tracked: withTargets(realAll(c.Protected))}
	for _, glob := range c.ProtectedGlobs {
		base, rest := doublestar.SplitPattern(glob)
		l.globs = append(l.globs, glob, filepath.Join(real(base), rest))
	}
	l.globs = slices.Compact(l.globs)
	l.readable = slices.DeleteFunc(realAll(c.Readable), func(p string) bool { return !exists(p) })
	l.hidden = slices.Concat(SecretPaths(), realAll(c.Hidden), realAll([]string{c.CacheDir, c.StateDir}))
	for _, dir := range l.writable {
		l.addRoot(dir)
	}
	for dir := s.dirs.Start; dir != s.dirs.Workspace && executor.Within(dir, s.dirs.Workspace); dir = filepath.Dir(dir) {
		l.tracked = append(l.tracked, withTargets(under(dir, agentFiles))...)
	}
	l.hidden = append(l.hidden, s.neighboursSecrets(l)...)
	l.hidden = slices.DeleteFunc(l.hidden, func(p string) bool { return slices.Contains(l.writable, p) })
	needsNoGuard := func(p string) bool { return !executor.WithinAny(p, l.writable) || executor.HoldsAny(p, l.writable) }
	l.sealed = slices.DeleteFunc(slices.Concat(l.sealed, l.hidden, l.readable), needsNoGuard)
	l.tracked = slices.DeleteFunc(l.tracked, needsNoGuard)
	l.kept = s.keptInTemp(l)
	return l
}

func (l *layout) addRoot(dir string) {
	r := gitfiles.Find(dir)
	l.sealed = append(l.sealed, sealedPaths(dir, r)...)
	l.tracked = append(l.tracked, trackedPaths(dir)...)
	l.configs = append(l.configs, r.Configs()...)
	l.hookDirs = append(l.hookDirs, hookDirs(dir, r)...)
	l.gitDirs = append(l.gitDirs, r.Dirs...)
	l.hooks = append(l.hooks, r.Hooks()...)
	if r.Link != "" && r.Common != "" {
		l.writable = append(l.writable, r.Common)
	}
	// With a HEAD, objects and a config, git would take the folder itself for a repository.
	if !exists(dir + "/HEAD") {
		l.sealed = append(l.sealed, dir+"/HEAD")
	}
}

// protected returns every path that the guard must hear about.
func (l *layout) protected() []string {
	return slices.Concat(l.sealed, l.tracked, l.configs, l.hookDirs, l.hooks)
}

func (s *Sandbox) keptInTemp(l *layout) (kept []string) {
	if executor.WithinAny("/tmp", l.writable) {
		return []string{"/tmp"}
	}
	needed := slices.Concat(l.writable, l.readable, realAll(s.config.Hidden), []string{s.home, s.dirs.Start})
	for _, name := range names("PATH|SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|VIRTUAL_ENV|GOROOT|HAME_HOME") {
		needed = append(needed, filepath.SplitList(os.Getenv(name))...)
	}
	for _, cache := range s.caches() {
		needed = append(needed, cache.path)
	}
	for _, path := range needed {
		if rest, ok := strings.CutPrefix(filepath.Clean(path), "/tmp/"); ok {
			name, _, _ := strings.Cut(rest, "/")
			if info, err := os.Lstat("/tmp/" + name); err == nil && info.IsDir() && !slices.Contains(kept, "/tmp/"+name) {
				kept = append(kept, "/tmp/"+name)
			}
		}
	}
	return kept
}

// private reports whether path, as commands see it, is in their own /tmp.
func (l *layout) private(path string) bool {
	return executor.Within(path, "/tmp") && !executor.WithinAny(path, l.kept)
}

// hides reports whether path is hidden: the nearest listed folder decides.
func (s *Sandbox) hides(path string) bool {
	l := s.layout()
	nearest := func(dirs ...string) (n int) {
		for _, dir := range dirs {
			if executor.Within(path, dir) {
				n = max(n, len(dir))
			}
		}
		return n
	}
	return max(nearest(l.hidden...), nearest(s.scratch.parent)) > max(nearest(l.writable...), nearest(l.readable...), nearest(s.dirs.Temp))
}

// Resolve implements host.Host. A path in the commands' /tmp comes back under
// Dirs.Temp, where they see it too.
func (s *Sandbox) Resolve(path string) (string, error) {
	if s.lifted.Load() {
		return s.local.Resolve(path)
	}
	if strings.ContainsRune(path, 0) {
		return "", fmt.Errorf("the path %q holds a NUL character", path)
	}
	// The walk is in the commands' view, where Temp is another name of /tmp.
	onHost := func(p string) string {
		if s.layout().private(p) && s.mapsTemp() {
			return s.dirs.Temp + p[len("/tmp"):]
		}
		return p
	}
	done, rest := "/", nofollow.Absolute(path, s.dirs.Start, s.home)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if done = s.inCopy(filepath.Join(done, name)); executor.Within(s.dirs.Temp, done) {
			continue
		}
		file := done
		if executor.Within(done, "/tmp") && !executor.Within(done, s.dirs.Temp) {
			file = onHost(done)
		}
		if layer, ok := s.layerOf(done); ok {
			file = layer.Source(done)
		}
		if target, err := os.Readlink(file); err == nil {
			if links++; links > 40 {
				return "", fmt.Errorf("%s has too many links", path)
			}
			if done, rest = filepath.Dir(done), target+"/"+rest; filepath.IsAbs(target) {
				done = "/"
			}
		}
	}
	if !executor.Within(done, "/tmp") || executor.Within(done, s.dirs.Temp) {
		return done, nil
	}
	return onHost(done), nil
}

func (s *Sandbox) mapsTemp() bool {
	level := s.Status().Level
	return level == Namespaces || level == Bubblewrap
}

// OpenDir implements host.Host. It refuses hidden folders. Whether a file may
// be read or written is for a gate to say.
func (s *Sandbox) OpenDir(dir string, create bool) (*os.Root, error) {
	if executor.Within(dir, s.dirs.Temp) {
		if err := s.scratch.create(); err != nil {
			return nil, err
		}
	} else if process, _ := filepath.Match("/proc/[0-9]", dir[:min(len(dir), len("/proc/1"))]); !s.lifted.Load() && (process || s.hides(dir)) {
		return nil, fmt.Errorf("%s is hidden by the sandbox: %w", dir, fs.ErrPermission)
	}
	if root, err := s.openInLayer(dir, create); root != nil || err != nil {
		return root, err
	}
	return nofollow.OpenDir("", dir, create)
}
