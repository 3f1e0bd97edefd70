package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/sandbox/internal/executor"
)

// layout is the fixed part of what commands may see and change.
type layout struct {
	writable, readable, hidden, protected []string
	configs, hooks                        []string // Git's.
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
	l := &layout{writable: append([]string{s.dirs.Workspace}, realAll(c.Writable)...), protected: withTargets(realAll(c.Protected))}
	l.readable = slices.DeleteFunc(realAll(c.Readable), func(p string) bool { return !exists(p) })
	l.hidden = slices.Concat(SecretPaths(), realAll(c.Hidden), realAll([]string{c.CacheDir}))
	for _, dir := range l.writable {
		l.protected = append(l.protected, ProtectedPaths(dir)...)
		r := findRepository(dir)
		for _, git := range r.dirs {
			l.configs, l.hooks = append(l.configs, git+"/config"), append(l.hooks, git+"/hooks")
		}
		if r.link != "" && r.common != "" {
			l.writable = append(l.writable, r.common)
		}
	}
	for dir := s.dirs.Start; dir != s.dirs.Workspace && executor.Within(dir, s.dirs.Workspace); dir = filepath.Dir(dir) {
		l.protected = append(l.protected, withTargets(under(dir, agentFiles))...)
	}
	l.hidden = slices.DeleteFunc(l.hidden, func(p string) bool { return slices.Contains(l.writable, p) })
	l.protected = slices.DeleteFunc(slices.Concat(l.protected, l.hidden, l.readable), func(p string) bool {
		return slices.Contains(l.writable, p) || !executor.WithinAny(p, l.writable) ||
			slices.ContainsFunc(l.writable, func(w string) bool { return executor.Within(w, p) })
	})
	needed := slices.Concat(l.writable, l.readable, realAll(c.Hidden), []string{s.home, s.dirs.Start})
	for _, name := range names("PATH|SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|VIRTUAL_ENV|GOROOT|HAME_HOME") {
		needed = append(needed, filepath.SplitList(os.Getenv(name))...)
	}
	for _, cache := range s.caches() {
		needed = append(needed, cache.path)
	}
	for _, path := range needed {
		if rest, ok := strings.CutPrefix(filepath.Clean(path), "/tmp/"); ok {
			name, _, _ := strings.Cut(rest, "/")
			if info, err := os.Lstat("/tmp/" + name); err == nil && info.IsDir() && !slices.Contains(l.kept, "/tmp/"+name) {
				l.kept = append(l.kept, "/tmp/"+name)
			}
		}
	}
	if executor.WithinAny("/tmp", l.writable) {
		l.kept = []string{"/tmp"}
	}
	return l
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
		if done = filepath.Join(done, name); executor.Within(s.dirs.Temp, done) {
			continue
		}
		file := done
		if executor.Within(done, "/tmp") && !executor.Within(done, s.dirs.Temp) {
			file = onHost(done)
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
	return nofollow.OpenDir("", dir, create)
}

// plan is what a level must set up.
type plan struct {
	mounts []executor.Mount // Parents first.
	caches []cache
	own    string // The folder for caches that are not overlaid.
}

func (s *Sandbox) plan(level Level, denied []string) (plan, error) {
	if err := s.scratch.create(); err != nil {
		return plan{}, err
	}
	l, store := s.layout(), s.cacheStore()
	p := plan{own: store + "/own", caches: s.caches()}
	if err := os.MkdirAll(p.own, 0o700); err != nil {
		return p, err
	}
	mounted := level == Namespaces || level == Bubblewrap
	add := func(kind executor.Kind, paths ...string) {
		for _, path := range paths {
			m := executor.Mount{Kind: kind, Path: path}
			if kind < executor.Overlay {
				m.Source = path
			}
			p.mounts = append(p.mounts, m)
		}
	}
	add(executor.Writable, l.writable...)
	add(executor.Readable, l.readable...)
	add(executor.Scratch, p.own)
	add(executor.Protect, slices.DeleteFunc(slices.Clone(l.protected), func(p string) bool { return slices.Contains(l.hidden, p) })...)
	add(executor.Hide, slices.DeleteFunc(slices.Clone(l.hidden), func(p string) bool { return mounted && l.private(p) })...)
	p.mounts = append(p.mounts, s.denied.mounts(denied, l.writable)...)
	for _, path := range l.protected { // Or renaming a parent would make room for a new one.
		for dir := filepath.Dir(path); !slices.Contains(l.writable, dir) && dir != "/"; dir = filepath.Dir(dir) {
			// A starting folder that holds nothing protected can be removed; the guard watches its name.
			if !executor.Within(s.dirs.Start, dir) || exists(path) {
				add(executor.Pin, dir)
			}
		}
	}
	if mounted && l.private("/tmp") {
		p.mounts = append(p.mounts, executor.Mount{Kind: executor.Scratch, Path: "/tmp", Source: s.dirs.Temp})
		add(executor.Readable, l.kept...)
	}
	if mounted && l.private(s.dirs.Temp) {
		// A link gives /tmp its other name; a mount would look like a loop to find.
		if root, err := os.OpenRoot(s.dirs.Temp); err == nil {
			root.MkdirAll(s.scratch.dir[len("/tmp/"):], 0o700)
			root.Symlink("/tmp", s.dirs.Temp[len("/tmp/"):])
			root.Close()
		}
	} else {
		add(executor.Hide, s.scratch.parent)
		add(executor.Scratch, s.dirs.Temp)
	}
	if mounted {
		p.mounts = append(p.mounts, s.standIns()...)
	}
	if level == Namespaces {
		p.mounts = append(p.mounts, s.overlays(p.caches, store)...)
	}
	slices.SortFunc(p.mounts, func(a, b executor.Mount) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind)) })
	p.mounts = slices.Compact(p.mounts)
	return p, nil
}

const standInFiles = ".npmrc|.yarnrc.yml"

// standIns replace secret files that builds also need, by copies that keep the
// registries and lose the tokens.
func (s *Sandbox) standIns() (mounts []executor.Mount) {
	for _, path := range realAll(under(s.home, standInFiles)) {
		text, err := readSmall(filepath.Dir(path), filepath.Base(path))
		if err != nil {
			continue
		}
		var kept strings.Builder
		for line := range strings.Lines(text) {
			name, value, _ := strings.Cut(strings.Replace(strings.ToLower(line), ": ", "=", 1), "=")
			if !containsAny(name, "auth|password|token|secret|key|proxy") && !secretShape(strings.TrimSpace(value)) && !containsAny(name, "#|;") {
				kept.WriteString(withoutLogins(line))
			}
		}
		if copy := filepath.Join(s.scratch.dir, filepath.Base(path)); os.WriteFile(copy, []byte(kept.String()), 0o600) == nil {
			mounts = append(mounts, executor.Mount{Kind: executor.Readable, Path: path, Source: copy})
		}
	}
	return mounts
}

func containsAny(text, list string) bool {
	return slices.ContainsFunc(names(list), func(part string) bool { return strings.Contains(text, part) })
}
