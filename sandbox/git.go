package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/files/nofollow"
)

const maxConfig = 4 << 20

// repository is where git keeps, or would keep, the data of a working tree.
type repository struct {
	link   string   // The .git file of a linked worktree or submodule.
	common string   // The folder with the objects.
	dirs   []string // common and its submodules' folders.
}

func findRepository(tree string) repository {
	r := repository{common: tree + "/.git"}
	if own := pointer(tree, ".git", "gitdir: "); own != "" {
		r.link = r.common
		// The folder becomes writable, so it must vouch for this tree.
		common := pointer(own, "commondir", "")
		if common != "" && pointer(own, "gitdir", "") == r.link && filepath.Dir(own) == common+"/worktrees" {
			r.common = common
		} else if slices.ContainsFunc(readConfig(own+"/config"), func(e entry) bool {
			return e.key == "core.worktree" && real(nofollow.Absolute(e.value, own, "")) == tree
		}) {
			r.common = own
		} else {
			return repository{link: r.link}
		}
	}
	r.dirs = append([]string{r.common}, submodules(r.common+"/modules", 8)...)
	return r
}

// pointer returns the path that a small file of git's names.
func pointer(dir, name, prefix string) string {
	text, _ := readSmall(dir, name)
	if path, ok := strings.CutPrefix(strings.TrimSpace(text), prefix); ok && path != "" {
		return real(nofollow.Absolute(path, dir, ""))
	}
	return ""
}

func submodules(dir string, depth int) (dirs []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if sub := filepath.Join(dir, e.Name()); e.IsDir() && depth > 0 {
			if _, err := os.Lstat(sub + "/HEAD"); err == nil {
				dirs, sub = append(dirs, sub), sub+"/modules"
			}
			dirs = append(dirs, submodules(sub, depth-1)...)
		}
	}
	return dirs
}

func (r repository) protected() (paths []string) {
	if r.link != "" {
		paths = append(paths, r.link)
	}
	for _, dir := range r.dirs {
		paths = append(paths, under(dir, "hooks|config|config.worktree|commondir")...)
		trees, _ := os.ReadDir(dir + "/worktrees")
		for _, tree := range trees {
			paths = append(paths, under(dir+"/worktrees/"+tree.Name(), "config.worktree|commondir")...)
		}
		for _, e := range readConfig(dir + "/config") {
			if strings.HasPrefix(e.key, "include") && strings.HasSuffix(e.key, ".path") {
				paths = append(paths, filepath.Clean(nofollow.Absolute(e.value, dir, os.Getenv("HOME"))))
			}
		}
	}
	return paths
}

// readSmall reads a regular file, following no link.
func readSmall(dir, name string) (string, error) {
	root, err := nofollow.OpenDir("", dir, false)
	if err != nil {
		return "", err
	}
	defer root.Close()
	f, err := nofollow.Open(root, name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxConfig {
		return "", fmt.Errorf("%s is not a small file", name)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxConfig))
	return string(data), err
}

// entry is a setting of git's. A line that is not plain has no key, and its
// section and text as the value.
type entry struct{ key, value string }

func readConfig(path string) []entry {
	text, _ := readSmall(filepath.Dir(path), filepath.Base(path))
	return parseConfig(text)
}

// parseConfig understands the lines that git itself writes. It keeps any other
// line whole, together with the lines that continue it.
func parseConfig(text string) (entries []entry) {
	section, pending := "", ""
	for raw := range strings.Lines(text) {
		if strings.HasSuffix(strings.TrimRight(raw, "\r\n"), `\`) {
			pending += raw
			continue
		}
		raw, pending = pending+raw, ""
		line := strings.Trim(raw, " \t\r\n")
		plain := !strings.ContainsAny(line, "\\\r\n\x00")
		name, value, _ := strings.Cut(line, "=")
		name = strings.ToLower(strings.Trim(name, " \t"))
		switch {
		case plain && (line == "" || line[0] == '#' || line[0] == ';'):
		case plain && line[0] == '[' && strings.IndexByte(line, ']') == len(line)-1 && isHeader(line[1:len(line)-1]):
			name, sub, _ := strings.Cut(line[1:len(line)-1], " ")
			if section = strings.ToLower(name); sub != "" {
				section += "." + sub[1:len(sub)-1]
			}
		case plain && isWord(name):
			entries = append(entries, entry{section + "." + name, strings.Trim(value, " \t")})
		default:
			entries = append(entries, entry{"", section + "\n" + raw})
			if strings.Contains(line, "[") { // It may have opened a section.
				section = "?" + section + line
			}
		}
	}
	if pending != "" {
		entries = append(entries, entry{"", section + "\n" + pending})
	}
	return entries
}

func isWord(s string) bool {
	return s != "" && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func isHeader(s string) bool {
	name, sub, ok := strings.Cut(s, " ")
	return isWord(name) && (!ok || len(sub) > 2 && sub[0] == '"' && strings.IndexByte(sub[1:], '"') == len(sub)-2)
}

// harmlessKeys can neither run a program nor send data elsewhere.
const harmlessKeys = `branch.*.merge|branch.*.rebase|branch.*.description|branch.autosetupmerge|user.name|user.email|pull.rebase|pull.ff
push.default|push.autosetupremote|fetch.prune|init.defaultbranch|rerere.enabled|merge.conflictstyle|core.repositoryformatversion
core.filemode|core.logallrefupdates|core.ignorecase|core.precomposeunicode|core.symlinks|core.autocrlf|core.eol|core.quotepath
submodule.*.active|lfs.repositoryformatversion`

// harmfulChange names a difference between two configs that is not harmless.
func harmfulChange(before, after string) string {
	old := parseConfig(before)
	harmless := func(e entry) bool {
		key := e.key
		if first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.'); first < last {
			key = key[:first] + ".*" + key[last:]
		}
		if key == "branch.*.remote" || key == "branch.*.pushremote" { // Any other value would be taken as an address.
			return e.value == "." || slices.ContainsFunc(old, func(o entry) bool { return o.key == "remote."+e.value+".url" })
		}
		return e == entry{"core.bare", "false"} || slices.Contains(names(harmlessKeys), key)
	}
	a, b := slices.DeleteFunc(slices.Clone(old), harmless), slices.DeleteFunc(parseConfig(after), harmless)
	for i := range max(len(a), len(b)) {
		if i < len(a) && i < len(b) && a[i] == b[i] {
			continue
		}
		if len(a) > len(b) {
			b = a
		}
		if b[i].key == "" {
			return "an unusual line"
		}
		return b[i].key
	}
	return ""
}

// replaceConfig does for git what the mount on its config prevents: it puts the
// lock file's text in place, if the change is harmless, as a tracking branch is.
func replaceConfig(path string) error {
	dir, name := filepath.Dir(path), filepath.Base(path)
	after, err := readSmall(dir, name+".lock")
	if err != nil {
		return err
	}
	before, err := readSmall(dir, name)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if key := harmfulChange(before, after); key != "" {
		return fmt.Errorf("changing %.80q in %s was blocked, since git's config can run programs outside the sandbox", key, path)
	}
	root, err := nofollow.OpenDir("", dir, false)
	if err != nil {
		return err
	}
	defer root.Close()
	// In place, since a new file would lose the mount.
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt([]byte(after), 0); err != nil {
		f.WriteAt([]byte(before), 0)
		after = before
	}
	return errors.Join(err, f.Truncate(int64(len(after))), f.Close(), root.Remove(name+".lock"))
}
