// Package gitignore applies .gitignore files without the git program.
package gitignore

import (
	"os"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/nofollow"
)

// FileName is the name of a folder's own rules.
const FileName = ".gitignore"

const maxFile = 1 << 20

// Rules are those of one folder and all above it. They never change, and nil
// ignores nothing. Paths are relative to the top of the tree.
type Rules struct {
	above    *Rules
	prefix   string
	patterns []pattern
}

type pattern struct {
	glob                       string
	literal, suffix            bool // Cases that need no matcher.
	negated, dirOnly, anchored bool
}

// Top returns the rules of a repository's info/exclude file.
func Top(top *os.Root) *Rules {
	info, err := top.OpenRoot(".git/info")
	if err != nil {
		return nil
	}
	defer info.Close()
	dir, err := info.Open(".")
	if err != nil {
		return nil
	}
	defer dir.Close()
	return (*Rules)(nil).With("", read(int(dir.Fd()), "exclude"))
}

// Read returns the text of an open folder's ignore file, or "".
func Read(dir int) string { return read(dir, FileName) }

func read(dir int, name string) string {
	fd, err := nofollow.OpenAt(dir, name)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return ""
	}
	text := make([]byte, min(stat.Size, maxFile))
	n, _ := nofollow.Fill(fd, text)
	return string(text[:n])
}

// With adds the text of an ignore file. prefix is its folder with a final
// slash, or "" at the top.
func (r *Rules) With(prefix, text string) *Rules {
	var patterns []pattern
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if p, ok := parse(strings.TrimRight(line, "\r\n")); ok {
			patterns = append(patterns, p)
		}
	}
	if len(patterns) == 0 {
		return r
	}
	return &Rules{above: r, prefix: prefix, patterns: patterns}
}

func parse(line string) (p pattern, ok bool) {
	for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
		line = line[:len(line)-1]
	}
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")
	const special = `*?[\`
	switch {
	case !strings.ContainsAny(line, special):
		p.literal = true
	case !p.anchored && line[0] == '*' && !strings.ContainsAny(line[1:], special):
		p.suffix = true
		line = line[1:]
		p.glob = line
		return p, true
	default:
		// To git, braces are plain and "a/**" does not match "a" itself.
		line = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(line)
		if strings.HasSuffix(line, "/**") {
			line += "/*"
		}
		if !doublestar.ValidatePattern(line) {
			return p, false
		}
	}
	p.glob = line
	return p, line != ""
}

// Ignores judges one entry, whose folder is taken not to be ignored.
func (r *Rules) Ignores(path string, isDir bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; r != nil; r = r.above {
		for i := len(r.patterns) - 1; i >= 0; i-- {
			p := &r.patterns[i]
			subject := name
			if p.anchored {
				subject = path[len(r.prefix):]
			}
			if (isDir || !p.dirOnly) && p.matches(subject) {
				return !p.negated
			}
		}
	}
	return false
}

func (p *pattern) matches(subject string) bool {
	switch {
	case p.literal:
		return subject == p.glob
	case p.suffix:
		return strings.HasSuffix(subject, p.glob)
	}
	return doublestar.MatchUnvalidated(p.glob, subject)
}
