// Package settings reads the user's and the project's settings, and knows which
// of the project's the user trusts. Each feature decodes its own keys.
package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/host"
)

// Version is the version of the settings format, which a file may name.
const Version = 1

// The top-level keys of hame's own files. Harmless ones count in a project that
// is not trusted; the others could redirect a key, run something or widen access.
const (
	harmlessKeys = "$schema version model effort roles aliases fallback router context theme notify"
	guardedKeys  = "permissions env hooks disableAllHooks providers models budget idleTimeout retries languageServers sandbox monitor provenance " +
		"mcpServers search agents remoteAgents memory verify undo"
)

// Keys lists the top-level keys of hame's own files.
func Keys() []string { return strings.Fields(harmlessKeys + " " + guardedKeys) }

// File is one settings file.
type File struct {
	Path string
	// Project is set for a file in the workspace, Claude for Claude Code's.
	Project, Claude bool
	// Managed is set for an administrator's file, which nothing weaker overrides.
	Managed bool
	// Plugin and Variables are those of a Part.
	Plugin    string
	Variables map[string]string
	// Root is the folder that its paths and hooks start from: the workspace, a package
	// in it, or the main checkout of a linked worktree.
	Root string
	// Trusted is always set for the user's own files.
	Trusted bool
	// Keys holds the file's top-level values, as plain JSON.
	Keys map[string]json.RawMessage

	content []byte
	plain   []byte
	trust   trustRecord
	codex   bool
}

// Decode decodes the value of a key into v, if the file has it.
func (f *File) Decode(key string, v any) error {
	raw, ok := f.Keys[key]
	if !ok {
		return nil
	}
	err := json.Unmarshal(raw, v)
	if err == nil {
		return nil
	}
	at := max(bytes.Index(f.plain, []byte(`"`+key+`"`)), 0)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		at += max(bytes.Index(f.plain[at:], raw), 0) + int(wrong.Offset)
		key = strings.TrimSuffix(key+"."+asWritten(wrong.Field), ".")
		err = fmt.Errorf("should be %s, not a %s", describe(wrong.Type.Kind().String()), wrong.Value)
	}
	return fmt.Errorf("%s: line %d: %q %w", f.Path, bytes.Count(f.plain[:min(at, len(f.plain))], []byte("\n"))+1, key, err)
}

func describe(kind string) string {
	switch kind {
	case "slice":
		return "a list"
	case "struct", "map":
		return "an object"
	case "string":
		return "a string"
	case "bool":
		return "true or false"
	case "int", "int64":
		return "a whole number"
	}
	return "a number"
}

// Settings are the files that apply in one workspace.
type Settings struct {
	Dirs      Dirs
	Workspace string
	// Start is the folder in which work starts.
	Start string
	// Files runs from the weakest to the strongest.
	Files []*File
	// Warnings name what was not understood. Decode adds to them.
	Warnings []string
	// PluginFiles hold the hooks and servers of the enabled plugins, once plugins.Load has run.
	PluginFiles []*File

	trustAll bool
	roots    map[string]string // By file.
	others   []*File
	broken   []BrokenFile
	parts    []*File
	// repository is empty unless Load has found it.
	repository string
}

// Load reads the settings of a workspace, and of the folders down to the one where
// work starts. trustAll trusts the project's files this once. A file that is broken is
// an error, since it may hold deny rules.
func Load(dirs Dirs, place host.Dirs, trustAll bool) (*Settings, error) {
	s := &Settings{Dirs: dirs, Workspace: place.Workspace, Start: cmp.Or(place.Start, place.Workspace), trustAll: trustAll, roots: map[string]string{}}
	project := dirs.Project(place.Workspace)
	s.repository = Repository(project)
	paths := dirs.userFiles()
	own := len(paths)
	add := func(root string, names []string) {
		for _, name := range names {
			if path := filepath.Join(root, name); !slices.Contains(paths, path) {
				paths = append(paths, path)
				s.roots[path] = root
			}
		}
	}
	// Git does not carry the user's own files into a linked worktree.
	if s.repository != project {
		add(s.repository, projectSettings()[2:])
	}
	add(place.Workspace, projectSettings()[:2])
	// A copy goes by the user's own files as they are now, since rules are saved there.
	add(project, projectSettings()[2:])
	for _, name := range projectSettings()[2:] {
		if path := filepath.Join(project, name); s.roots[path] != "" {
			s.roots[path] = place.Workspace
		}
	}
	below, _ := strings.CutPrefix(place.Start, place.Workspace+"/")
	for dir, rest := place.Workspace, below; below != place.Start && rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		dir = filepath.Join(dir, name)
		add(dir, projectSettings())
	}
	managed, err := dirs.managedFiles()
	if err != nil {
		return nil, err
	}
	for i, path := range slices.Concat(paths, managed) {
		f, err := s.Open(path, i >= own && i < len(paths))
		if err == nil && f != nil {
			f.Managed = i >= len(paths)
			f.Claude = f.Managed || i < own-1 || f.Project && filepath.Base(filepath.Dir(path)) == ".claude"
			err = s.add(f)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// at returns the settings as one of their files sees them, with its Root as the workspace.
func (s *Settings) at(path string) *Settings {
	return &Settings{Workspace: cmp.Or(s.roots[path], s.Workspace)}
}

// projectSettings are the shared files, and then the user's own.
func projectSettings() []string {
	return []string{".claude/settings.json", ".hame/settings.json", ".claude/settings.local.json", ".hame/settings.local.json"}
}

// Open reads any JSON or TOML file of the user's or of the project's, and finds out
// whether it is trusted. It returns nil if there is no such file.
func (s *Settings) Open(path string, project bool) (*File, error) {
	content, err := ReadFile(path, MaxSize)
	if Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	f := &File{Path: path, Root: s.at(path).Workspace, Project: project, content: content}
	f.codex = filepath.Base(filepath.Dir(path)) == ".codex" || filepath.Dir(path) == s.Dirs.Codex
	f.plain, err = plainJSON(path, content)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(f.plain, &f.Keys) != nil {
		return nil, fmt.Errorf("%s: line 1: the file should hold one JSON object", path)
	}
	s.checkTrust(f)
	return f, nil
}

func (s *Settings) add(f *File) error {
	s.Files = append(s.Files, f)
	s.warnOfDuplicateKeys(f)
	if _, err := f.Env(); err != nil && f.Trusted {
		return err
	}
	if f.Claude {
		return nil
	}
	var version int
	if err := f.Decode("version", &version); err != nil {
		return err
	}
	if version > Version {
		return fmt.Errorf("%s has version %d, and this hame reads up to %d: upgrade hame", f.Path, version, Version)
	}
	for _, key := range slices.Sorted(maps.Keys(f.Keys)) {
		if !listed(harmlessKeys, key) && !listed(guardedKeys, key) {
			s.warnUnknown(f, key)
		}
	}
	s.warnOfUnknownKeys(f, "permissions", &Permissions{})
	return nil
}

func listed(keys, key string) bool { return slices.Contains(strings.Fields(keys), key) }

// counts reports whether a key of one of hame's files takes effect, given the file's
// trust. Naming a local model needs trust, as it starts a download.
func (f *File) counts(key string) bool {
	if f.Trusted {
		return true
	}
	var value any
	return listed(harmlessKeys, key) && json.Unmarshal(f.Keys[key], &value) == nil && !strings.Contains(fmt.Sprint(value), "local/")
}

// Use says why a key of one of hame's own files has no effect, or "" if it has.
func (f *File) Use(key string) string {
	switch {
	case !listed(harmlessKeys, key) && !listed(guardedKeys, key):
		return "it is unknown"
	case key != "permissions" && !f.counts(key):
		return NeedsTrust
	}
	return ""
}

// NeedsTrust is the reason for what is skipped until the user trusts it.
const NeedsTrust = "it needs `hame trust`"

// TrustsAll reports whether the project is trusted this once.
func (s *Settings) TrustsAll() bool { return s.trustAll }

// Decode decodes a key of hame's own files into v, each over the weaker ones.
func (s *Settings) Decode(key string, v any) error {
	for _, f := range s.Files {
		if !f.Claude && f.counts(key) {
			if err := f.Decode(key, v); err != nil {
				return err
			}
			s.warnOfUnknownKeys(f, key, v)
		}
	}
	return nil
}

// Permissions is the "permissions" key of a file, shaped as in Claude Code.
type Permissions struct {
	Allow, Ask, Deny      []string
	DefaultMode           string
	AdditionalDirectories []string
	// DisableBypassPermissionsMode, as "disable", forbids full mode.
	DisableBypassPermissionsMode any
}

// Permissions returns what counts of the file's permissions. Without trust that
// is what narrows access, and the allow rules that the user saved there.
func (f *File) Permissions() (Permissions, error) {
	var p Permissions
	if err := f.Decode("permissions", &p); err != nil || f.Trusted {
		return p, err
	}
	p.Allow = slices.DeleteFunc(p.Allow, func(rule string) bool { return !slices.Contains(f.trust.Rules, rule) })
	p.AdditionalDirectories = nil
	if p.DefaultMode != "plan" {
		p.DefaultMode = ""
	}
	return p, nil
}
