// Package instructions finds AGENTS.md, CLAUDE.md and rules files, with their
// imports, and keeps the model told of them.
package instructions

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/frontmatter"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/pinned"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const (
	maxHops  = 4
	maxFiles = 500
	// maxText bounds one file's text, and maxTotal that of all.
	maxText, maxTotal = 256 << 10, 1 << 20
)

// Place says where to look, and what may be read there.
type Place struct {
	host.Dirs
	Own settings.Dirs
	// Trusted lets the project's links and imports leave it.
	Trusted bool
	// Unreadable reports a secret, or a file that a rule denies.
	Unreadable func(path string) bool
}

// Check returns an error unless a file of the project, under root, may be shown to the model.
func (p Place) Check(path, root string) error {
	real, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil:
		return err
	case p.Unreadable(real) || p.Unreadable(path):
		return fmt.Errorf("%s is secret, or a Read rule covers it", path)
	case !p.Trusted && !settings.Within(real, root):
		return fmt.Errorf("%s leads out of the workspace, which needs --trust", path)
	}
	return nil
}

// scope is a rules file that waits for a path that matches.
type scope struct {
	Base  string
	Globs []string
}

func (s scope) matches(path string) bool {
	rel, ok := strings.CutPrefix(path, s.Base+"/")
	return ok && slices.ContainsFunc(s.Globs, func(glob string) bool {
		glob = strings.Trim(strings.TrimPrefix(glob, "./"), "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		return strings.Count(glob, "{") <= 6 && (doublestar.MatchUnvalidated(glob, rel) || doublestar.MatchUnvalidated(glob+"/**", rel))
	})
}

// loading is one pass over the files.
type loading struct {
	Place
	touched []string

	notes    []pinned.Note
	warnings []string
	waiting  []scope
	loaded   []string
	// deferred has the files of those scopes, and onRequest those that only a mention brings.
	deferred, onRequest []string
	// editors is set if Cursor's and Copilot's files count.
	editors bool
	// stamps has every file that was looked at.
	stamps map[string]string
	seen   map[string]bool // real paths and texts
	total  int
}

// source says whose a file is: the user's, or that of the project under root.
type source struct {
	user bool
	root string
}

// load reads the user's files, those from the top folder down to the starting
// one, and those that concern the touched paths.
func (p Place) load(touched []string) *loading {
	l := &loading{Place: p, touched: touched, stamps: map[string]string{}, seen: map[string]bool{}}
	if dir := p.Own.Managed; dir != "" {
		l.file(filepath.Join(dir, "CLAUDE.md"), source{true, dir}, 0)
	}
	l.folder(p.Own.Config, source{true, p.Own.Config}, []string{"AGENTS.md", "CLAUDE.md"}, "rules")
	for _, path := range p.Own.AtHome(".agents/AGENTS.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md") {
		if override := filepath.Dir(path) + "/AGENTS.override.md"; fileVersion(override) != "" {
			path = override
		}
		l.file(path, source{true, filepath.Dir(path)}, 0)
	}
	for _, dir := range p.Own.AtHome(".claude") {
		l.folder(dir, source{true, dir}, []string{"CLAUDE.md"}, "rules")
	}
	project := p.Own.Project(p.Workspace)
	top := project
	if settings.Within(top, p.Own.Home) {
		top = p.Own.Home
	} else if main := settings.Repository(top); settings.Within(top, main) {
		top = main
	}
	dirs := append(downTo(top, filepath.Dir(project)), downTo(p.Workspace, p.Start)...)
	for _, path := range touched {
		dirs = append(dirs, downTo(p.Workspace, path)...)
	}
	for i, dir := range dirs {
		root := p.Workspace
		if !slices.Contains(dirs[:i], dir) {
			if !settings.Within(dir, root) {
				root = dir
			}
			l.folder(dir, source{root: root}, names(dir), ruleFolders()...)
		}
		if dir == p.Start && !slices.Contains(dirs[:i], dir) && !l.hasProjects() {
			l.editorRules()
		}
	}
	return l
}

// downTo lists top, path and the folders between them.
func downTo(top, path string) (dirs []string) {
	for ; settings.Within(path, top); path = filepath.Dir(path) {
		dirs = append(dirs, path)
		if path == top {
			break
		}
	}
	slices.Reverse(dirs)
	return dirs
}

// names are the files that count in a folder of a project.
func names(dir string) []string {
	agents := "AGENTS.override.md"
	if fileVersion(filepath.Join(dir, agents)) == "" {
		agents = "AGENTS.md"
	}
	return []string{agents, ".claude/AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"}
}

func ruleFolders() []string { return []string{".claude/rules", ".hame/rules"} }

// fileVersion changes with a file, and is empty where there is none.
func fileVersion(path string) string {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return ""
	}
	return fmt.Sprintf("%x.%x", info.Size(), info.ModTime().UnixNano())
}

func (l *loading) folder(dir string, from source, names []string, rules ...string) {
	for _, name := range names {
		l.file(filepath.Join(dir, name), from, 0)
	}
	for _, name := range rules {
		for _, path := range l.find(filepath.Join(dir, name), ".md") {
			l.rule(path, dir, from)
		}
	}
}

func (l *loading) rule(path, base string, from source) {
	if from.user {
		base = l.Workspace
	}
	d, _ := frontmatter.Read(path) // reported below
	if s := (scope{base, globsOf(d)}); s.Globs != nil && !slices.ContainsFunc(l.touched, s.matches) {
		l.waiting = append(l.waiting, s)
		l.deferred = append(l.deferred, path)
		return
	}
	l.file(path, from, 0)
}

func (l *loading) file(path string, from source, hops int) {
	mark := fileVersion(path)
	if mark == "" || l.stamps[path] != "" {
		return
	}
	l.stamps[path] = mark
	real, _ := filepath.EvalSymlinks(path)
	if l.seen[real] {
		return
	}
	d, err := l.read(path, real, from, hops)
	if err != nil {
		l.warnings = append(l.warnings, "instructions are skipped: "+err.Error())
		return
	}
	l.loaded = append(l.loaded, path)
	if !slices.ContainsFunc([]string{"paths", "globs", "alwaysApply", "applyTo"}, d.Has) { // Any other text between two "---" lines may be instructions.
		d.Body = d.Text
	}
	body := withoutComments(d.Body)
	imports := Mentions(body)
	onlyImports := len(imports) == len(strings.Fields(body)) && len(imports) == strings.Count(body, "@")
	if !l.seen[body] && !onlyImports {
		l.note(path, body, globsOf(d), from)
	}
	l.seen[real] = true
	l.seen[body] = true
	for _, name := range imports[:min(len(imports), maxFiles)] {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			name = filepath.Join(l.Own.Home, rest)
		} else if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		if hops < maxHops {
			l.file(filepath.Clean(name), from, hops+1)
		}
	}
}

func (l *loading) read(path, real string, from source, hops int) (d frontmatter.Document, err error) {
	switch {
	case len(l.notes) >= maxFiles || l.total > maxTotal:
		err = fmt.Errorf("%s is past the limit of %d files or %d KB in all", path, maxFiles, maxTotal>>10)
	case !from.user:
		err = l.Check(path, from.root)
	// The user's folder counts as secret for the keys in it, not for its Markdown.
	case hops > 0 && l.Unreadable(real) && !(settings.Within(path, from.root) && strings.HasSuffix(real, ".md")):
		err = fmt.Errorf("%s is secret, or a Read rule covers it", path)
	}
	if err != nil {
		return d, err
	}
	return frontmatter.Read(real)
}

func (l *loading) note(path, body string, globs []string, from source) {
	name := strings.TrimPrefix(path, l.Workspace+"/")
	origin := session.FromProject
	whose := "the project's"
	if from.user {
		origin = session.FromUser
		whose = "the user's"
	}
	if len(body) > maxText {
		body = text.Clip(body, maxText, "")
		l.warnings = append(l.warnings, fmt.Sprintf("%s is longer than %d KB, so its middle is left out", path, maxText>>10))
	}
	reach := ""
	if globs != nil {
		reach = " for " + strings.Join(globs, ", ")
	}
	l.total += len(body)
	l.notes = append(l.notes, pinned.Note{Name: name, Origin: origin.Named(name), Text: fmt.Sprintf("Follow %s instructions%s, from %s:\n\n%s\n", whose, reach, name, body)})
}
