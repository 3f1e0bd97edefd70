package policy

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// identity tells a file apart under any of its names.
type identity struct{ device, inode uint64 }

func identify(path string) (id identity, links uint64, ok bool) {
	var stat syscall.Stat_t
	if syscall.Lstat(path, &stat) != nil {
		return id, 0, false
	}
	if stat.Mode&syscall.S_IFMT == syscall.S_IFREG {
		links = uint64(stat.Nlink)
	}
	return identity{uint64(stat.Dev), stat.Ino}, links, true
}

// spelling is a path with the other ways in which it can be written.
type spelling struct {
	path string
	// usual is the path as hame knows its nearest folder, such as the workspace or the home.
	usual string
	// loose is set on a disk that takes no notice of case.
	loose bool
}

// matches applies a test to each form of the path. The test must pass what it compares
// the path with through the function that it is given.
func (s spelling) matches(test func(path string, form func(string) string) bool) bool {
	form := func(text string) string { return text }
	if s.loose {
		form = func(text string) string { return strings.ToLower(norm.NFC.String(text)) }
	}
	return s.path != "" && (test(form(s.path), form) || s.usual != s.path && test(form(s.usual), form))
}

func (p *Policy) spell(path string) spelling {
	s := spelling{path: path, usual: path}
	probed := false
	for dir := path; len(dir) > 1; dir = filepath.Dir(dir) {
		id, links, ok := identify(dir)
		if !ok {
			continue
		}
		if other := filepath.Join(filepath.Dir(dir), swapCase(filepath.Base(dir))); !probed && other != dir {
			probed = true
			otherID, _, _ := identify(other)
			s.loose = otherID == id
		}
		known := p.places().known[id]
		if known == "" && links > 1 {
			known = p.hiddenLinkTo(id)
		}
		// An inode's number can pass to another file.
		if now, _, _ := identify(known); known != "" && now == id {
			s.usual = known + path[len(dir):]
			break
		}
	}
	return s
}

// spellInWalk is spell for the many files of one folder, whose own names are true ones.
func (p *Policy) spellInWalk(path string) spelling {
	dir, name := filepath.Dir(path), "/"+filepath.Base(path)
	s := p.lastFolder.Load()
	if s == nil || s.path != dir {
		s = new(p.spell(dir))
		p.lastFolder.Store(s)
	}
	return spelling{path: path, usual: filepath.Join(s.usual, name), loose: s.loose}
}

// hiddenLinkTo finds a hard link to a file among the entries of the hidden folders.
func (p *Policy) hiddenLinkTo(id identity) string {
	for _, dir := range p.places().hidden {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if other, _, _ := identify(dir + "/" + entry.Name()); other == id {
				return dir + "/" + entry.Name()
			}
		}
	}
	return ""
}

func swapCase(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, name)
}
