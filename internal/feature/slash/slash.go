// Package slash reads command files, and fills in their templates.
package slash

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hame/hame/internal/config/frontmatter"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/skills"
)

const maxFiles = 1000

// Load reads the commands under folders, as skills that only the user invokes:
// a/b.md is a:b. check may refuse a file before it is read.
func Load(folders []string, check func(path string) error) (found []skills.Skill, problems []error) {
	for _, folder := range folders {
		paths, err := frontmatter.Find(folder, ".md", maxFiles)
		if err != nil {
			problems = append(problems, err)
		}
		for _, path := range paths {
			name := strings.TrimPrefix(path, folder+"/")
			if path == folder { // A plugin may name single files.
				name = filepath.Base(path)
			}
			name = strings.ReplaceAll(name[:len(name)-len(".md")], "/", ":")
			if s, err := read(name, path, check); err != nil {
				problems = append(problems, fmt.Errorf("the command /%s is skipped: %w", name, err))
			} else {
				found = append(found, s)
			}
		}
	}
	return found, problems
}

func read(name, path string, check func(string) error) (skills.Skill, error) {
	if err := check(path); err != nil {
		return skills.Skill{}, err
	}
	d, err := frontmatter.Read(path)
	if err == nil && d.Body == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	hooks, hooksErr := d.JSON("hooks")
	first, _, _ := strings.Cut(d.Body, "\n")
	return skills.Skill{
		Name: name, Description: cmp.Or(d.String("description"), text.Line(strings.TrimLeft(first, "# "), 100)), Path: path, Body: d.Body,
		Arguments: d.List("arguments"), AllowedTools: d.List("allowed-tools"), UserOnly: true,
		Model: d.Word("model"), DisallowedTools: d.List("disallowed-tools"), Hooks: hooks, Unused: d.UnusedInSkill(),
	}, cmp.Or(err, hooksErr)
}

// Split returns the name and arguments of a message that starts with a slash.
func Split(message string) (name, args string, ok bool) {
	name, ok = strings.CutPrefix(strings.TrimSpace(message), "/")
	if i := strings.IndexAny(name, " \t\r\n"); i >= 0 {
		name, args = name[:i], strings.TrimSpace(name[i:])
	}
	return name, args, ok
}
