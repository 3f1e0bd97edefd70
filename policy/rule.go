package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/process/shellparse"
	"github.com/hame/hame/session"
)

// Rule is a permission rule, such as Bash(git push *), and where it came from.
type Rule struct {
	Verdict session.Verdict
	Text    string
	// Source is the flag or file, for messages.
	Source string
	// Base is the folder in which a path like /x starts: the project for its
	// settings, the settings' own folder for the user's. Empty means the
	// starting folder.
	Base string
}

// Same reports whether two rules are one as the user wrote it, whatever their Base.
func (r Rule) Same(other Rule) bool {
	other.Base = r.Base
	return r == other
}

func (r Rule) from() string {
	if r.Source == "" {
		return ""
	}
	return " from " + r.Source
}

const (
	mcpPrefix = "mcp__"
	hooksRule = "GitHooks"
	// otherTools are known names with no meaning beyond their own tool, if hame has it.
	otherTools = `skill handoff ask_user todo memory browser symbol web_search githooks websearch notebookread ls todoread bashoutput killshell
		killbash exitplanmode enterplanmode slashcommand taskoutput taskstop toolsearch lsp powershell monitor`
)

// meaning returns the tools that a rule's name stands for, and the kind of
// access that its specifier describes.
func meaning(name string) (tools string, kind session.AccessKind) {
	switch name {
	case "bash":
		return "bash", session.Exec
	case "read":
		return "read search symbol", session.Read
	case "search", "grep", "glob":
		return "search", session.Read
	case "edit", "multiedit", "apply_patch":
		return "edit write apply_patch", session.Write
	case "write":
		return "write apply_patch", session.Write
	case "notebookedit":
		return name, session.Write
	case "webfetch", "fetch":
		return "fetch", session.Network
	case "agent", "task":
		return "task", session.Delegate
	case "todowrite":
		return "todo", ""
	case "askuserquestion":
		return "ask_user", ""
	case "websearch":
		return "web_search", ""
	}
	return name, ""
}

// rule is a Rule that has been read.
type rule struct {
	Rule
	tool, spec string // The tool's name is in lower case.
	kind       session.AccessKind
	globs      []string // For paths: absolute.
	host       string   // For domains.
	port       int      // Or 0 for all.
}

// compile reads a rule as text. One that can still apply comes back beside its error.
func (p *Policy) compile(given Rule, text string) (rule, error) {
	r := rule{Rule: given}
	name, spec, hasSpec := strings.Cut(strings.TrimSpace(text), "(")
	spec, closed := strings.CutSuffix(spec, ")")
	name, spec = strings.TrimSpace(name), strings.TrimSpace(spec)
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789_-.*"
	switch tool := strings.ToLower(name); {
	case !slices.Contains([]session.Verdict{session.Allow, session.Ask, session.Deny}, given.Verdict):
		return r, errors.New("cannot hold: it is not allow, ask or deny")
	case tool == "" || strings.Trim(tool, letters) != "" || hasSpec != closed || hasSpec && spec == "" || strings.Contains(spec, shellparse.Unknown):
		return r, errors.New("cannot hold: write Tool or Tool(specifier), such as Bash(git *)")
	case given.Verdict == session.Allow && strings.Contains(tool, "*") && !strings.Contains(strings.TrimPrefix(tool[:strings.IndexByte(tool, '*')], mcpPrefix), "__"):
		return r, errors.New("cannot hold: an allow rule may use * only after a server's name, as in mcp__server__*")
	default:
		r.tool = tool
	}
	if r.tool == "bash" { // As pasted from a web page; it would match nothing.
		spec = strings.ReplaceAll(spec, "\u00a0", " ")
	}
	if spec != "*" {
		r.spec = spec
	}
	tools, kind := meaning(r.tool)
	var err error
	switch r.kind = kind; {
	case r.spec == "":
	case kind == session.Read || kind == session.Write:
		r.globs, err = p.globs(r)
	case kind == session.Network:
		r.host, r.port, err = parseDomain(r.spec)
	}
	if err != nil {
		return rule{}, err
	}
	known := kind != "" || tools != r.tool || strings.HasPrefix(r.tool, mcpPrefix) || strings.Contains(r.tool, "*") ||
		slices.ContainsFunc(append(strings.Fields(otherTools), p.config.Tools...), func(t string) bool { return strings.EqualFold(t, name) })
	if !known {
		err = errUnknownTool
	}
	return r, err
}

func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(path)
}

// globs turns a gitignore pattern into absolute ones.
func (p *Policy) globs(r rule) (globs []string, err error) {
	restricts := r.Verdict != session.Allow
	spec := r.spec
	if restricts {
		if spec, err = p.withFolder(withSlashes(strings.TrimPrefix(spec, "@"))); err != nil {
			return nil, err
		}
	}
	pattern, bases := p.anchor(strings.NewReplacer("{", `\{`, "}", `\}`).Replace(spec), r)
	if !restricts {
		bases = bases[:1]
	}
	for _, base := range slices.Compact(bases) {
		glob := filepath.Join(escapeGlob(base), pattern)
		if !doublestar.ValidatePattern(glob) {
			return nil, errors.New("cannot hold: its path pattern is malformed")
		}
		globs = append(globs, glob)
		// What a link leads to is what must be kept from being read or changed.
		dir, rest := doublestar.SplitPattern(glob)
		if !strings.ContainsAny(rest, `*?[\`) {
			dir = filepath.Join(dir, rest)
			rest = ""
		}
		if target := real(dir); restricts && target != dir {
			globs = append(globs, filepath.Join(escapeGlob(target), rest))
		}
	}
	return append(globs, p.inOtherCopies(globs, restricts)...), nil
}

// inProject names a path of a copy as the user's own folder has it, so that a saved rule outlasts the copy.
func (p *Policy) inProject(path string) string {
	originals := p.config.Originals
	if rest, inside := strings.CutPrefix(path, p.dirs.Workspace+"/"); inside && originals != nil {
		return filepath.Join(originals[len(originals)-1], rest)
	}
	return path
}

func (p *Policy) inOtherCopies(globs []string, restricts bool) (others []string) {
	move := func(from, to string) {
		for _, glob := range globs {
			if rest, inside := strings.CutPrefix(glob+"/", escapeGlob(from)+"/"); inside {
				others = append(others, filepath.Join(escapeGlob(to), rest))
			}
		}
	}
	for _, original := range p.config.Originals {
		move(original, p.dirs.Workspace)
		if restricts {
			move(p.dirs.Workspace, original)
		}
	}
	return others
}

// withFolder fills in a variable at the start of a path.
func (p *Policy) withFolder(spec string) (string, error) {
	first, rest, hasRest := strings.Cut(spec, "/")
	if !strings.HasPrefix(first, "$") || !hasRest {
		return spec, nil
	}
	workspace := p.dirs.Workspace
	folders := map[string]string{"HOME": p.home, "PWD": p.dirs.Start, "CLAUDE_PROJECT_DIR": workspace, "HAME_PROJECT_DIR": workspace}
	folder := folders[strings.Trim(first, "${}")]
	if folder == "" {
		return "", fmt.Errorf("cannot hold: hame does not fill in %s", first)
	}
	return "/" + escapeGlob(folder) + "/" + rest, nil
}

// withSlashes reads a path that is written as on Windows. Other backslashes are escapes.
func withSlashes(spec string) string {
	for i := 0; i+1 < len(spec) && !strings.Contains(spec, "/"); i++ {
		if spec[i] == '\\' && (!strings.ContainsRune(`*?[]{} #!\`, rune(spec[i+1])) || strings.HasPrefix(spec[i+1:], "**")) {
			return strings.ReplaceAll(spec, `\`, "/")
		}
	}
	return spec
}

// anchor returns a pattern with the folders in which it may start. The first is what the
// syntax says, and the rest are what someone who wrote a restriction may have meant.
func (p *Policy) anchor(pattern string, r rule) (string, []string) {
	own := cmp.Or(real(r.Base), p.dirs.Start)
	restricts := r.Verdict != session.Allow
	switch first, rest, _ := strings.Cut(pattern, "/"); {
	case strings.HasPrefix(pattern, "//"):
		return pattern, []string{"/"}
	case first == "~":
		return pattern[1:], []string{cmp.Or(p.home, "/")}
	case first == "":
		top, below, _ := strings.Cut(rest, "/")
		// /etc/** in a project that has an etc is that one.
		if below != "" && exists("/"+top) && !exists(own+"/"+top) && !isSystemFolder(top) {
			return pattern, []string{own, "/"}
		}
		return pattern, []string{own}
	case first == "." || first == "..":
	case first == strings.TrimSuffix(pattern, "/") || restricts && (first == "**" || pattern == first+"/**"):
		pattern = "**/" + strings.TrimPrefix(pattern, "**/")
		if restricts { // Starting in a subfolder must not uncover the rest.
			return pattern, []string{p.dirs.Workspace}
		}
	}
	if nearest(own, p.dirs.Workspace) == "" {
		own = p.dirs.Workspace
	}
	return pattern, []string{p.dirs.Start, own}
}

// isSystemFolder names those that projects have too, and without which no command would run.
func isSystemFolder(name string) bool {
	return slices.Contains([]string{"bin", "lib", "lib64", "sbin", "dev"}, name)
}

// hasPath reports whether the rule's pattern matches path or a folder above it.
func (r *rule) hasPath(path string) bool { return r.hasSpelling(spelling{path: path, usual: path}) }

func (r *rule) hasSpelling(s spelling) bool {
	return s.matches(func(path string, form func(string) string) bool {
		return slices.ContainsFunc(r.globs, func(glob string) bool {
			return doublestar.MatchUnvalidated(form(glob), path) || doublestar.MatchUnvalidated(form(glob)+"/**", path)
		})
	})
}

// names reports whether the rule is about a tool.
func (r *rule) names(tool string) bool {
	tool = strings.ToLower(tool)
	tools, _ := meaning(r.tool)
	server, isMCP := strings.CutPrefix(r.tool, mcpPrefix)
	return slices.Contains(strings.Fields(tools), tool) || shellparse.Wildcard(r.tool, "*", tool) ||
		isMCP && !strings.Contains(server, "__") && strings.HasPrefix(tool, r.tool+"__")
}

func (r *rule) fits(name string) bool {
	return r.spec != "" && shellparse.Pattern(strings.ToLower(r.spec)).Matches(strings.ToLower(name))
}

// covers reports whether the rule takes in a call as a whole: by the tool's
// name, a skill's name or, in deny and ask rules, as Tool(argument:value).
func (r *rule) covers(c *hame.Call) bool {
	if !r.names(c.Tool.Name) || r.spec == "" {
		return r.spec == "" && r.names(c.Tool.Name)
	}
	name, want, byArgument := strings.Cut(r.spec, ":")
	if r.tool != "skill" && (!byArgument || r.Verdict == session.Allow || r.kind == session.Network || strings.Contains(name, " ") || r.kind == session.Exec && want == "*") {
		return false
	}
	var args map[string]any
	json.Unmarshal(c.Args, &args) // Arguments that are no object match nothing.
	if skill, ok := args["name"].(string); ok && r.tool == "skill" {
		return r.fits(skill)
	}
	value, ok := args[name]
	return ok && shellparse.Wildcard(want, "*", fmt.Sprint(value))
}

func (r *rule) decide(what string) session.Decision {
	verb := map[session.Verdict]string{session.Allow: "is allowed by", session.Ask: "needs approval under", session.Deny: "is denied by"}[r.Verdict]
	return session.Decision{Verdict: r.Verdict, Basis: session.ByRule, Rule: r.Text, Source: r.Source, Reason: fmt.Sprintf("%s %s the rule %s%s", what, verb, r.Text, r.from())}
}
