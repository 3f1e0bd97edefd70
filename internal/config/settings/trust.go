package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/atomicfile"
)

// trustRecord is what the user has agreed to for one file of a project.
type trustRecord struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	// Hash is that of the content that was trusted.
	Hash string `json:"hash,omitempty"`
	// Worktrees has, by folder, the hash that was trusted in each linked worktree. Their
	// branches differ, and what is trusted in one holds in all.
	Worktrees map[string]string `json:"worktrees,omitempty"`
	// Rules are the allow rules that the user saved into the file, which count
	// even when the rest of it does not.
	Rules []string `json:"rules,omitempty"`
}

func (r trustRecord) trusts(hash string) bool {
	return r.Hash == hash || slices.Contains(slices.Collect(maps.Values(r.Worktrees)), hash)
}

// shared returns the path that a file of the workspace has in the main checkout.
func (s *Settings) shared(path string) string {
	if Within(path, s.Workspace) {
		return s.Repository() + path[len(s.Workspace):]
	}
	return path
}

// checkTrust sets what the user has agreed to for a file.
func (s *Settings) checkTrust(f *File) {
	f.Trusted = !f.Project || s.trustAll
	if f.Trusted {
		return
	}
	f.trust = s.Dirs.trustRecord(s.shared(f.Path))
	f.Trusted = s.trusted(f.Path, f.content)
	if s.shared(f.Path) != f.Path {
		f.trust.Rules = append(f.trust.Rules, s.Dirs.trustRecord(f.Path).Rules...)
	}
}

func (s *Settings) trusted(path string, content []byte) bool {
	record := s.Dirs.trustRecord(s.shared(path))
	if (record.Hash != "" || record.Worktrees != nil) && record.trusts(s.hash(path, content)) {
		return true
	}
	if s.shared(path) == path {
		return false
	}
	// The first release kept a record for each worktree.
	own := s.Dirs.trustRecord(path).Hash
	return own != "" && own == s.hashAs(path, content, filepath.Clean)
}

// setHash notes content as trusted in the record of its file.
func (s *Settings) setHash(record *trustRecord, path string, content []byte) {
	if record.Path == path {
		record.Hash = s.hash(path, content)
		return
	}
	if record.Worktrees == nil {
		record.Worktrees = map[string]string{}
	}
	record.Worktrees[s.Workspace] = s.hash(path, content)
}

// hash covers a file and the scripts of the project that it names.
func (s *Settings) hash(path string, content []byte) string { return s.hashAs(path, content, s.shared) }

func (s *Settings) hashAs(path string, content []byte, name func(script string) string) string {
	plain, _ := plainJSON(path, content) // a broken file names none
	content = slices.Clip(content)
	for _, script := range s.at(path).scriptsIn(plain) {
		content = fmt.Appendf(content, "\x00%s\x00%s", name(script), fileSum(script))
	}
	if holdsLaterGrants(plain) {
		content = append(content, "\x00later grants"...)
	}
	return sum(content)
}

// holdsLaterGrants reports whether a file grants what the first release neither showed nor
// applied. Trust that was given there is no consent to it, so such a file hashes differently.
func holdsLaterGrants(plain []byte) bool {
	f := &File{plain: plain}
	_ = json.Unmarshal(plain, &f.Keys) // a broken file grants nothing
	for key := range f.Keys {
		if listed(laterGrants, key) {
			return true
		}
	}
	return f.widensSandbox()
}

func sum(data []byte) string {
	hash := sha256.Sum256(data)
	return hex.EncodeToString(hash[:])
}

func (d Dirs) trustPath(path string) string {
	return filepath.Join(d.Data, "trust", sum([]byte(path))+".json")
}

// trustRecord returns an empty record, which trusts nothing, if it finds none.
func (d Dirs) trustRecord(path string) trustRecord {
	var record trustRecord
	if data, err := os.ReadFile(d.trustPath(path)); err != nil || json.Unmarshal(data, &record) != nil {
		record = trustRecord{}
	}
	record.Version = 1
	record.Path = path
	return record
}

func (d Dirs) saveTrust(record trustRecord) error {
	path := d.trustPath(record.Path)
	data, err := json.Marshal(record)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}

// Request is a file of the project that needs trust.
type Request struct {
	Path    string `json:"path"`
	Trusted bool   `json:"trusted"`
	// Scripts are the files that it would run, which the trust covers too.
	Scripts []string `json:"scripts,omitempty"`
	// Grants names what trust turns on, each with its setting as JSON.
	Grants map[string]json.RawMessage `json:"grants"`

	content []byte
}

// Requests lists the project's files that hold anything that needs trust.
func (s *Settings) Requests() []Request {
	var requests []Request
	for _, f := range s.Files {
		if grants := f.grants(); f.Project && len(grants) > 0 {
			requests = append(requests, Request{f.Path, f.Trusted, s.at(f.Path).scriptsIn(f.plain), grants, f.content})
		}
	}
	others, _ := s.Others() // a broken file is reported by whoever would start its servers
	for _, f := range slices.Concat(others, s.parts) {
		if !f.Project {
			continue
		}
		grants := map[string]json.RawMessage{}
		if servers, _ := f.Servers(); len(servers) > 0 {
			grants["MCP servers"], _ = json.Marshal(servers)
		}
		if hooks := f.Keys["hooks"]; hooks != nil && (f.Codex() || slices.Contains(s.parts, f)) {
			grants["hooks"] = hooks
		}
		if len(grants) > 0 {
			requests = append(requests, Request{f.Path, f.Trusted, s.at(f.Path).scriptsIn(f.plain), grants, f.content})
		}
	}
	return requests
}

// claudeGrants are the keys of Claude Code's files that count only with trust.
const (
	claudeGrants = "hooks disableAllHooks " + laterGrants
	laterGrants  = "apiKeyHelper env enabledPlugins extraKnownMarketplaces pluginConfigs"
)

// grants returns the settings that count only with trust.
func (f *File) grants() map[string]json.RawMessage {
	untrusted := *f
	untrusted.Trusted = false
	grants := maps.Clone(f.Keys)
	maps.DeleteFunc(grants, func(key string, _ json.RawMessage) bool {
		if f.Claude {
			return !listed(claudeGrants, key) && !(key == "sandbox" && f.widensSandbox())
		}
		return key == "permissions" || untrusted.counts(key) || !(listed(guardedKeys, key) || listed(harmlessKeys, key))
	})
	var all Permissions
	_ = f.Decode("permissions", &all) // reported when the rules are read
	narrow, _ := untrusted.Permissions()
	if len(all.Allow) > len(narrow.Allow) {
		grants["allow rules"], _ = json.Marshal(all.Allow)
	}
	if len(all.AdditionalDirectories) > 0 {
		grants["additional folders"], _ = json.Marshal(all.AdditionalDirectories)
	}
	// No file can turn the sandbox off, and of Claude Code's modes only plan carries over.
	if all.DefaultMode != narrow.DefaultMode && !f.Claude && !listed("full bypassPermissions", all.DefaultMode) {
		grants["default mode"], _ = json.Marshal(all.DefaultMode)
	}
	return grants
}

// Names lists what the request would turn on.
func (r Request) Names() []string { return slices.Sorted(maps.Keys(r.Grants)) }

// Trust records that the user trusts a file as it was when it was read.
func (s *Settings) Trust(r Request) error {
	record := s.Dirs.trustRecord(s.shared(r.Path))
	s.setHash(&record, r.Path, r.content)
	return s.Dirs.saveTrust(record)
}

// Distrust forgets the user's trust in a file.
func (s *Settings) Distrust(r Request) error {
	for _, path := range []string{r.Path, s.shared(r.Path)} {
		if err := os.Remove(s.Dirs.trustPath(path)); err != nil && !Missing(err) {
			return err
		}
	}
	return nil
}

// EditProject is Edit for a file of the project, at the user's request. A file that
// was trusted, or is new, is trusted afterwards. In any other, only the named allow
// rules become trusted.
func (s *Settings) EditProject(path string, change func(plain []byte) ([]Op, error), rules ...string) error {
	return edit(path, change, func(before, after []byte) error {
		record := s.Dirs.trustRecord(s.shared(path))
		if before == nil || s.trusted(path, before) {
			s.setHash(&record, path, after)
		}
		record.Rules = slices.Compact(slices.Sorted(slices.Values(append(record.Rules, rules...))))
		return s.Dirs.saveTrust(record)
	})
}

// Version changes with the file's content.
func (r Request) Version() string { return sum(r.content) }

// Skipped tells the user what goes unused while the file is not trusted.
func (r Request) Skipped() string {
	return fmt.Sprintf("%s is not trusted, or it or its scripts have changed, so these are skipped: %s. Read it, then run `hame trust` (/trust in the terminal), or give --trust once.", r.Path, strings.Join(r.Names(), ", "))
}
