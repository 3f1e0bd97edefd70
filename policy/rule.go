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
	otherTools = `skill handoff ask_user todo memory browser web_search githooks websearch notebookread ls todoread bashoutput killshell
		killbash exitplanmode enterplanmode slashcommand taskoutput taskstop toolsearch lsp powershell monitor`
)

// meaning returns the tools that a rule's name stands for, and the kind of
// access that its specifier describes.
func meaning(name string) (tools string, kind session.AccessKind) {
	switch name {
	case "bash":
		return "bash", session.Exec
	case "read":
		return "read search", session.Read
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

// compile reads a rule. One that can still apply comes back beside its error.
func (p *Policy) compile(given Rule) (rule, error) {
	r := rule{Rule: given}
	name, spec, hasSpec := strings.Cut(strings.TrimSpace(given.Text), "(")
	spec, closed := strings.CutSuffix(spec, ")")
	name, spec = strings.TrimSpace(name), strings.TrimSpace(spec)
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789_-.*"
	switch tool := strings.ToLower(name); {
	case !slices.Contains([]session.Verdict{session.Allow, session.Ask, session.Deny}, given.Verdict):
		return r, errors.New("is ignored: it is not allow, ask or deny")
	case tool == "" || strings.Trim(tool, letters) != "" || hasSpec != closed || hasSpec && spec == "" || strings.Contains(spec, shellparse.Unknown):
		return r, errors.New("is ignored: write Tool or Tool(specifier), such as Bash(git *)")
	case given.Verdict == session.Allow && strings.Contains(tool, "*") && !strings.Contains(strings.TrimPrefix(tool[:strings.IndexByte(tool, '*')], mcpPrefix), "__"):
		return r, errors.New("is ignored: an allow rule may use * only after a server's name, as in mcp__server__*")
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
		err = errors.New("names no known tool")
	}
	return r, err
}

func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(path)
}

// globs turns a gitignore pattern into absolute ones.
func (p *Policy) globs(r rule) ([]string, error) {
	pattern := strings.NewReplacer("{", `\{`, "}", `\}`).Replace(r.spec)
	restricts := r.Verdict != session.Allow
	base := p.dirs.Start
	switch first, _, _ := strings.Cut(pattern, "/"); {
	case strings.HasPrefix(pattern, "//"):
		base = "/"
	case first == "~":
		base, pattern = cmp.Or(p.home, "/"), pattern[1:]
	case first == "":
		base = cmp.Or(real(r.Base), base)
	case first == "." || first == "..":
	case first == strings.TrimSuffix(pattern, "/") || restricts && (first == "**" || pattern == first+"/**"):
		if pattern = "**/" + strings.TrimPrefix(pattern, "**/"); restricts {
			base = p.dirs.Workspace // Starting in a subfolder must not uncover the rest.
		}
	}
	glob := filepath.Join(escapeGlob(base), pattern)
	if !doublestar.ValidatePattern(glob) {
		return nil, errors.New("is ignored: its path pattern is malformed")
	}
	// What a link leads to is what must be kept from being read or changed.
	dir, rest := doublestar.SplitPattern(glob)
	if !strings.ContainsAny(rest, `*?[\`) {
		dir, rest = filepath.Join(dir, rest), ""
	}
	if target := real(dir); restricts && target != dir {
		return []string{glob, filepath.Join(escapeGlob(target), rest)}, nil
	}
	return []string{glob}, nil
}

// hasPath reports whether the rule's pattern matches path or a folder above it.
func (r *rule) hasPath(path string) bool {
	for _, glob := range r.globs {
		if path != "" && (doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path)) {
			return true
		}
	}
	return false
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
