package undo

import (
	"os"
	"strings"

	"github.com/hame/hame/internal/files/gitignore"
)

// ignores tells what git ignores in a workspace. That decides only how a change is
// shown and dated, never whether it is kept.
type ignores struct {
	workspace string
	rules     map[string]*gitignore.Rules // By folder, with a final slash.
}

func newIgnores(workspace string) *ignores {
	return &ignores{workspace: workspace, rules: map[string]*gitignore.Rules{}}
}

// outermost returns the path or the folder above it that is ignored, or "".
func (g *ignores) outermost(path string, isDir bool) string {
	rest, inside := strings.CutPrefix(path, g.workspace+"/")
	if !inside {
		return ""
	}
	var rules *gitignore.Rules
	for prefix := ""; rest != ""; {
		rules = g.in(prefix, rules)
		name, below, more := strings.Cut(rest, "/")
		if rules.Ignores(prefix+name, more || isDir) {
			return g.workspace + "/" + prefix + name
		}
		prefix += name + "/"
		rest = below
	}
	return ""
}

func (g *ignores) in(prefix string, above *gitignore.Rules) *gitignore.Rules {
	if rules, ok := g.rules[prefix]; ok {
		return rules
	}
	rules := above
	if root, err := os.OpenRoot(g.workspace + "/" + prefix); err == nil {
		defer root.Close()
		if prefix == "" {
			rules = gitignore.Top(root)
		}
		if dir, err := root.Open("."); err == nil {
			defer dir.Close()
			rules = rules.With(prefix, gitignore.Read(int(dir.Fd())))
		}
	}
	g.rules[prefix] = rules
	return rules
}
