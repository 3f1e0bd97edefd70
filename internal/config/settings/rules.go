package settings

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Allow is AddRules for allow rules.
func (s *Settings) Allow(rules ...string) (string, error) { return s.AddRules("allow", rules...) }

// AddRules saves rules in the local settings that all the repository's worktrees read,
// and returns their path. verdict is "allow", "ask" or "deny".
func (s *Settings) AddRules(verdict string, rules ...string) (string, error) {
	s = &Settings{Dirs: s.Dirs, Workspace: s.Repository()}
	path := LocalFile(s.Workspace)
	if dir := filepath.Dir(path); os.Mkdir(dir, 0o755) == nil {
		// The folder is hame's own, and one person's rules are not for the repository.
		_ = os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("/.gitignore\n/settings.local.json\n"), 0o644)
	}
	var trusted []string
	if verdict == "allow" {
		trusted = rules
	}
	return path, s.EditProject(path, func(plain []byte) (ops []Op, err error) {
		lists, err := ruleLists(path, plain)
		if lists == nil {
			ops = append(ops, Op{"add", "/permissions", struct{}{}})
		}
		if lists[verdict] == nil {
			ops = append(ops, Op{"add", "/permissions/" + verdict, json.RawMessage("[]")})
		}
		for _, rule := range rules {
			if !slices.Contains(lists[verdict], rule) {
				ops = append(ops, Op{"add", "/permissions/" + verdict + "/-", rule})
			}
		}
		return ops, err
	}, trusted...)
}

// RemoveRule takes a rule out of a settings file of the user's or the project's.
func (s *Settings) RemoveRule(path, verdict, rule string) error {
	file := &File{Project: true}
	if i := slices.IndexFunc(s.Files, func(f *File) bool { return f.Path == path }); i >= 0 {
		file = s.Files[i]
	} else if path == LocalFile(s.Workspace) || path == LocalFile(s.Repository()) { // made since the settings were read
		path = LocalFile(s.Repository())
	} else {
		file = nil
	}
	byHand := fmt.Errorf("hame cannot take that rule out of %s; edit it there", path)
	if file == nil || file.Managed {
		return byHand
	}
	remove := func(plain []byte) (ops []Op, err error) {
		lists, err := ruleLists(path, plain)
		for i, listed := range slices.Backward(lists[verdict]) {
			if listed == rule {
				ops = append(ops, Op{Op: "remove", Path: fmt.Sprintf("/permissions/%s/%d", verdict, i)})
			}
		}
		if err == nil && ops == nil {
			err = byHand
		}
		return ops, err
	}
	if file.Project {
		return s.EditProject(path, remove)
	}
	return Edit(path, remove)
}

// ruleLists returns a file's rules by verdict, or nil if it has no permissions.
func ruleLists(path string, plain []byte) (map[string][]string, error) {
	var file struct{ Permissions *Permissions }
	if err := json.Unmarshal(plain, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if p := file.Permissions; p != nil {
		return map[string][]string{"allow": p.Allow, "ask": p.Ask, "deny": p.Deny}, nil
	}
	return nil, nil
}
