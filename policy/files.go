package policy

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/internal/text/credential"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

// places are the folders that have a standing of their own.
type places struct {
	writable, readable, hidden, protected []string
	// known are the usual names of the hidden and writable ones, and of the home.
	known map[identity]string
}

func real(path string) string {
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(path)
	}
	if resolved, err := nofollow.Resolve("", path); err == nil {
		return resolved
	}
	return path
}

// nearest returns the longest of dirs that is path or holds it, or "".
func nearest(path string, dirs ...string) (found string) {
	for _, dir := range dirs {
		if rest, ok := strings.CutPrefix(path, dir); ok && len(dir) > len(found) && (rest == "" || rest[0] == '/' || dir == "/") {
			found = dir
		}
	}
	return found
}

func (p *Policy) findPlaces() places {
	resolve := func(paths []string) (out []string) {
		for _, path := range paths {
			out = append(out, real(path))
		}
		return out
	}
	c := p.config
	l := places{writable: append(resolve(c.Writable), p.dirs.Workspace), readable: resolve(c.Readable), hidden: append(resolve(c.Hidden), sandbox.SecretPaths()...)}
	l.protected = append(resolve(c.Protected), c.Protected...)
	for _, dir := range append(slices.Clip(l.writable), p.home) {
		l.protected = append(l.protected, sandbox.ProtectedPaths(dir)...)
	}
	l.writable = append(l.writable, p.dirs.Temp)
	l.known = map[identity]string{}
	for _, path := range slices.Concat([]string{p.home}, l.hidden, l.writable) {
		if id, _, ok := identify(path); ok {
			l.known[id] = path
		}
	}
	return l
}

// secret reports whether path holds keys, hame's data, or a process's memory.
func (p *Policy) secret(s spelling) bool {
	if rest, ok := strings.CutPrefix(s.path, "/proc/"); ok && rest != "" && (rest[0] <= '9' || rest == "kcore") {
		return true
	}
	l := p.places()
	return s.matches(func(path string, form func(string) string) bool {
		return depth(path, l.hidden, form) > max(depth(path, l.readable, form), depth(path, l.writable, form))
	})
}

// depth is the length of the longest of dirs that is path or holds it.
func depth(path string, dirs []string, form func(string) string) (longest int) {
	for _, dir := range dirs {
		longest = max(longest, len(nearest(path, form(dir))))
	}
	return longest
}

// neighboursSecret reports whether an access is to another project's file of secrets. One
// that this project links to, or that lies in a folder above it, is this project's.
func (p *Policy) neighboursSecret(a session.Access) bool {
	above := nearest(p.dirs.Workspace, filepath.Dir(a.Target)) != ""
	own := above || p.inside(a.Target) || p.inside(a.Given) && credential.SecretFile(a.Given) || nearest(a.Target, p.places().readable...) != ""
	return credential.SecretFile(a.Target) && !own
}

func (p *Policy) inside(path string) bool { return nearest(path, p.places().writable...) != "" }

// protected reports whether changing path could run or steer something outside
// the sandbox.
func (p *Policy) protected(path string) bool {
	l := p.places()
	root := nearest(path, l.writable...)
	if path == "" || root == p.dirs.Temp {
		return false
	}
	listed := p.spell(path).matches(func(path string, form func(string) string) bool {
		return max(depth(path, l.protected, form), depth(path, l.readable, form)) > depth(path, l.writable, form)
	})
	return listed ||
		slices.ContainsFunc(strings.Split(path[len(root):], "/"), sandbox.ProtectedName)
}

// Protects reports whether an access would change a protected file, which takes
// a person's consent each time.
func (p *Policy) Protects(a session.Access) bool {
	return a.Kind == session.Write && (p.protected(a.Target) || p.protected(a.Given))
}

// Unreadable reports whether a search must pass over a resolved path.
func (p *Policy) Unreadable(path string) bool {
	s := p.state.Load()
	name := p.spellInWalk(path)
	match := func(r *rule) bool { return r.kind == session.Read && r.hasSpelling(name) }
	if s.find(session.Deny, match) != nil {
		return true
	}
	return s.mode != Full && (s.find(session.Ask, match) != nil || p.secret(name) || p.neighboursSecret(session.Access{Target: path}))
}

// pathRule matches the rules that restrict either a link or its target.
func (p *Policy) pathRule(a session.Access, kind session.AccessKind) func(*rule) bool {
	names := sync.OnceValue(func() []spelling { return []spelling{p.spell(a.Target), p.spell(a.Given)} })
	return func(r *rule) bool { return r.kind == kind && slices.ContainsFunc(names(), r.hasSpelling) }
}

func (j judge) shown(path string) string {
	if rest, ok := strings.CutPrefix(path, j.dirs.Start+"/"); ok {
		return rest
	}
	return path
}

func (j judge) read(a session.Access) session.Decision {
	what := "reading " + j.shown(a.Target)
	d, ok := j.restricted(what, j.pathRule(a, session.Read))
	if d.Verdict != session.Deny && j.mode != Full && j.secret(j.spell(a.Target)) {
		return j.byMode(session.Deny, what+" is refused, since keys and hame's own data are kept from the model")
	} else if ok {
		return d
	}
	if j.mode != Full && j.neighboursSecret(a) {
		return j.byMode(session.Ask, j.shown(a.Target)+" holds another project's secrets")
	}
	return j.byMode(session.Allow, "reading is free")
}

// restrictedWrite applies Edit rules, and the Read rules that deny.
func (j judge) restrictedWrite(a session.Access) (session.Decision, bool) {
	changes := j.pathRule(a, session.Write)
	reads := j.pathRule(a, session.Read)
	return j.restricted("changing "+j.shown(a.Target), func(r *rule) bool { return changes(r) || r.Verdict == session.Deny && reads(r) })
}

func (j judge) write(a session.Access) session.Decision {
	name := j.shown(a.Target)
	d, restricted := j.restrictedWrite(a)
	switch {
	case d.Verdict == session.Deny:
		return d
	case j.mode == Full:
		return j.byMode(session.Allow, "nothing is confined")
	case j.secret(j.spell(a.Target)):
		return j.byMode(session.Deny, "changing "+name+" is refused, since keys and hame's own data are kept from the model")
	case j.mode == Plan:
		return j.planRefuses("this would change " + name)
	case restricted:
		return d
	case j.Protects(a):
		return j.byMode(session.Ask, name+" is protected, since it configures git, a shell or an agent")
	}
	inside := j.inside(a.Target)
	if r := j.find(session.Allow, func(r *rule) bool {
		if r.kind == session.Write && r.spec == "" {
			return r.names(j.call.Tool.Name) || r.tool == "edit"
		}
		return r.kind == session.Write && r.hasPath(a.Target) && (a.Given == "" || r.hasPath(a.Given))
	}); r != nil {
		return r.decide("changing " + name)
	}
	save := "Edit(/" + escapeGlob(j.inProject(a.Target)) + ")"
	switch {
	case !inside:
		return j.byMode(session.Ask, name+" is outside the workspace", save)
	case j.mode == Ask:
		return j.byMode(session.Ask, "this changes "+name, save)
	}
	return j.byMode(session.Allow, name+" is inside the workspace")
}
