package gitignore

import (
	"os"
	"strings"
)

// Tree tells what git ignores in a working tree. It reads each ignore file once.
type Tree struct {
	Dir   string
	rules map[string]*Rules // By folder, with a final slash.
}

// In returns the Tree of a folder.
func In(dir string) *Tree { return &Tree{Dir: dir, rules: map[string]*Rules{}} }

// Outermost returns the absolute path or the folder above it that is ignored, or "".
func (t *Tree) Outermost(path string, isDir bool) string {
	rest, inside := strings.CutPrefix(path, t.Dir+"/")
	if !inside {
		return ""
	}
	var rules *Rules
	for prefix := ""; rest != ""; {
		rules = t.in(prefix, rules)
		name, below, more := strings.Cut(rest, "/")
		if rules.Ignores(prefix+name, more || isDir) {
			return t.Dir + "/" + prefix + name
		}
		prefix += name + "/"
		rest = below
	}
	return ""
}

func (t *Tree) in(prefix string, above *Rules) *Rules {
	if rules, ok := t.rules[prefix]; ok {
		return rules
	}
	rules := above
	if root, err := os.OpenRoot(t.Dir + "/" + prefix); err == nil {
		defer root.Close()
		if prefix == "" {
			rules = Top(root)
		}
		if dir, err := root.Open("."); err == nil {
			defer dir.Close()
			rules = rules.With(prefix, Read(int(dir.Fd())))
		}
	}
	t.rules[prefix] = rules
	return rules
}
