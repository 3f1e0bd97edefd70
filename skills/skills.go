// Package skills gives an agent Agent Skills: folders with a SKILL.md. The model
// sees names and descriptions first, and gets a body through the skill tool.
//
//	found, problems := skills.Load([]string{".agents/skills"}, nil)
//	agent.Middleware = append(agent.Middleware, skills.Middleware(found, nil))
package skills

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/config/frontmatter"
)

const (
	maxDepth   = 5
	maxFolders = 2000
)

// Skill is one skill, as it was when it was loaded.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Path is its SKILL.md, and Body the text after the front matter.
	Path string `json:"path"`
	Body string `json:"-"`
	// Arguments names the words that follow it as a command.
	Arguments []string `json:"arguments,omitempty"`
	// AllowedTools are the permission rules that it asks for.
	AllowedTools []string `json:"allowed_tools,omitempty"`
	// UserOnly keeps it from the model, and ModelOnly from the user's commands.
	UserOnly  bool `json:"user_only,omitempty"`
	ModelOnly bool `json:"model_only,omitempty"`
	// Model, DisallowedTools and Hooks take effect in package harness: the model of a run
	// that the user starts with it, deny rules for that run, and hooks for the session.
	Model           string          `json:"model,omitempty"`
	DisallowedTools []string        `json:"disallowed_tools,omitempty"`
	Hooks           json.RawMessage `json:"hooks,omitempty"`
	// Unused names the fields of its file that have no effect.
	Unused []string `json:"-"`
}

// Load reads the skills under folders, of which the first wins a name. check, if
// set, may refuse a file before it is read. Each problem names a skill that is skipped.
func Load(folders []string, check func(path string) error) (found []Skill, problems []error) {
	seen := map[string]bool{}
	for _, folder := range folders {
		budget := maxFolders
		for _, path := range find(folder, 0, &budget, seen) {
			s, err := read(path, check)
			if err != nil {
				problems = append(problems, fmt.Errorf("the skill %s is skipped: %w", filepath.Base(filepath.Dir(path)), err))
			} else if !slices.ContainsFunc(found, func(known Skill) bool { return known.Name == s.Name }) {
				found = append(found, s)
			}
		}
		if budget < 0 {
			problems = append(problems, fmt.Errorf("%s holds more than %d folders; the rest are skipped", folder, maxFolders))
		}
	}
	return found, problems
}

// find follows links, but enters no folder twice.
func find(dir string, depth int, budget *int, seen map[string]bool) (paths []string) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	real, _ := filepath.EvalSymlinks(dir)
	*budget--
	if seen[real] || *budget < 0 {
		return nil
	}
	seen[real] = true
	entries, _ := os.ReadDir(dir) // what cannot be listed holds no skill
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") }); i >= 0 {
		paths = []string{filepath.Join(dir, entries[i].Name())}
		if depth > 0 {
			return paths
		}
	}
	for _, e := range entries {
		if name := e.Name(); depth < maxDepth && !e.Type().IsRegular() && name != ".git" && name != "node_modules" {
			paths = append(paths, find(filepath.Join(dir, name), depth+1, budget, seen)...)
		}
	}
	return paths
}

func read(path string, check func(string) error) (Skill, error) {
	if check != nil {
		if err := check(path); err != nil {
			return Skill{}, err
		}
	}
	d, err := frontmatter.Read(path)
	if err != nil {
		return Skill{}, err
	}
	s := Skill{
		Name: cmp.Or(d.Word("name"), filepath.Base(filepath.Dir(path))), Description: d.String("description"),
		Path: path, Body: d.Body, Arguments: d.List("arguments"), AllowedTools: d.List("allowed-tools"),
		UserOnly: d.Bool("disable-model-invocation", false), ModelOnly: !d.Bool("user-invocable", true),
		Model: d.Word("model"), DisallowedTools: d.List("disallowed-tools"), Unused: d.UnusedInSkill(),
	}
	s.Hooks, err = d.JSON("hooks")
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	s.Description = strings.TrimSpace(s.Description + " " + d.String("when_to_use"))
	if s.Description == "" {
		return s, fmt.Errorf("%s has no description in its front matter", path)
	}
	return s, nil
}

// Named reports whether name means this skill: its own, or its folder's, in any case.
func (s Skill) Named(name string) bool {
	plain := func(name string) string {
		return strings.ToLower(strings.Join(strings.Fields(strings.TrimPrefix(name, "/")), "-"))
	}
	return plain(name) == plain(s.Name) || plain(name) == plain(filepath.Base(filepath.Dir(s.Path)))
}

// Text is what the model is given when the skill is loaded.
func (s Skill) Text() string {
	dir := filepath.Dir(s.Path)
	return fmt.Sprintf("Skill %s. Its files are in %s; relative paths start there.\n\n%s", s.Name, dir, strings.ReplaceAll(s.Body, "${CLAUDE_SKILL_DIR}", dir))
}
