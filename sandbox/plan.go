package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/text/credential"
	"github.com/hame/hame/sandbox/internal/executor"
)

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
	fixed := slices.Concat(l.sealed, l.configs)
	add(executor.Protect, slices.DeleteFunc(slices.Clone(fixed), func(p string) bool { return slices.Contains(l.hidden, p) })...)
	add(executor.Track, slices.Concat(l.tracked, l.hooks)...)
	add(executor.Hide, slices.DeleteFunc(slices.Clone(l.hidden), func(p string) bool { return mounted && l.private(p) })...)
	p.mounts = append(p.mounts, s.denied.mounts(denied, l.writable)...)
	for _, path := range fixed { // Or renaming a parent would make room for a new one.
		for dir := filepath.Dir(path); !slices.Contains(l.writable, dir) && dir != "/"; dir = filepath.Dir(dir) {
			add(executor.Pin, dir)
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
	var err error
	if p.mounts, err = s.withWorktree(p.mounts, level); err != nil {
		return p, err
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
		text, err := gitfiles.ReadSmall(path)
		if err != nil {
			continue
		}
		var kept strings.Builder
		for line := range strings.Lines(text) {
			name, _, _ := strings.Cut(strings.Replace(strings.ToLower(line), ": ", "=", 1), "=")
			if !containsAny(name, "auth|password|token|secret|key|proxy") && credential.Find(withoutLogins(line)) == nil && !containsAny(name, "#|;") {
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
