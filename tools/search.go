package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/files/gitignore"
	"github.com/hame/hame/internal/files/grep"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/text/charset"
	"github.com/hame/hame/session"
)

const (
	maxContext = 10_000
	maxOffset  = 1_000_000
)

type searchArgs struct {
	Pattern, Path, Glob string
	Names               bool
	Context             int
	Output              string

	// The prompt does not list these. Results tell of some, and models know the rest.
	Before, After    *int
	Limit, Offset    int
	Ignored, Literal bool
	IgnoreCase       bool `json:"ignore_case"`
	Encoding, Type   string

	// rest is what is left of a glob whose folder has become the start of the search.
	rest string
}

// Search returns the tool that finds lines or file names. hidden, which may be
// nil, is given resolved paths of files and folders, from many goroutines, and
// keeps them out of the results. A link is followed only if the call spells it out.
func Search(h host.Host, hidden func(path string) bool) hame.Tool {
	tool := hame.Tool{
		Name:        "search",
		Description: "Find lines that match a regular expression (RE2; (?i) ignores case), as path:line:text. Skips links, binary and git-ignored files.",
		Schema: schema(`"pattern"`, `"pattern":{"type":"string"},"path":{"type":"string","description":"Folder or file"},`+
			`"glob":{"type":"string","description":"Only these files, like *.go"},`+
			`"context":{"type":"integer","description":"Lines to show around each match"},`+
			`"output":{"type":"string","enum":["lines","files","count"]},`+
			`"names":{"type":"boolean","description":"Find file names instead; pattern is a glob"}`),
		ReadOnly: true,
		Access: func(c *hame.Call) ([]session.Access, error) {
			in, err := hame.Args[searchArgs](c)
			if err != nil {
				return nil, err
			}
			_, judged, err := in.rooted(h)
			return judged, err
		},
		Run: typed(func(ctx context.Context, c *hame.Call, in searchArgs) (hame.Output, error) {
			return search(ctx, suggester{h, hidden}, c, in)
		}),
	}
	return withAliases(tool, searchAliases(), "before", "after", "limit", "offset", "ignored", "literal", "ignore_case", "encoding", "type")
}

func search(ctx context.Context, h suggester, c *hame.Call, in searchArgs) (hame.Output, error) {
	target := c.Access[0].Target
	in, now, err := in.rooted(h)
	if err != nil || now[0].Target != target {
		return hame.Output{}, cmp.Or(err, fmt.Errorf("%s changed while it was being opened; try again", shown(h, target)))
	}
	q, top, err := startOfSearch(h, target)
	if err != nil {
		return hame.Output{}, suggest(ctx, h, ifMissing(target, err))
	}
	defer q.Dir.Close()
	q.Hidden = func(path string) bool { return h.hides(filepath.Join(top, path)) }
	q.Placeholder = worktree.Marker
	q.Reopen = func(path string) (*os.File, error) {
		dir, _, err := open(h, filepath.Join(top, path))
		return dir, err
	}
	note, err := in.fill(&q, strings.TrimPrefix(h.Dirs().Start+"/", top+"/"))
	if err != nil {
		return hame.Output{}, err
	}
	if in.Encoding == "" {
		q.EncodingOf = rememberedEncodings(h, c, top)
	}
	out := collect(ctx, c, q, in, func(path string) string { return shown(h, filepath.Join(top, path)) })
	if note != "" {
		out.Text = withNote(out.Text, "%s", note)
	}
	return out, ctx.Err()
}

// startOfSearch opens the place to search, with the ignore rules above it. top
// is what the query's paths are relative to.
func startOfSearch(h host.Host, path string) (q grep.Query, top string, err error) {
	var info os.FileInfo
	if q.Dir, info, err = open(h, path); err != nil {
		return q, "", err
	}
	if !info.IsDir() {
		q.Dir.Close()
		q.Only = filepath.Base(path)
		q.Dir, _, err = open(h, filepath.Dir(path))
		return q, filepath.Dir(path), err
	}
	top = h.Dirs().Workspace
	if !within(top, path) {
		top = path
	}
	tracked := sync.OnceValue(func() gitfiles.Tracked { return gitfiles.Find(top).Tracked() })
	q.Tracked = func(path string) bool { return tracked().Has(path) }
	if root, err := h.OpenDir(top, false); err == nil {
		q.Rules = gitignore.Top(root)
		root.Close()
	}
	for name := range strings.FieldsFuncSeq(path[len(top):], func(r rune) bool { return r == '/' }) {
		if dir, _, err := open(h, filepath.Join(top, q.Prefix)); err == nil {
			q.Rules = q.Rules.With(q.Prefix, gitignore.Read(int(dir.Fd())))
			dir.Close()
		}
		// Whoever names an ignored folder wants to see inside it.
		if q.Rules.Ignores(q.Prefix+name, true) {
			q.Rules = nil
		}
		q.Prefix += name + "/"
	}
	return q, top, nil
}

// fill says what to look for. start is the starting folder as a query's prefix.
func (in searchArgs) fill(q *grep.Query, start string) (note string, err error) {
	q.Before = *cmp.Or(in.Before, &in.Context)
	q.After = *cmp.Or(in.After, &in.Context)
	if min(q.Before, q.After, in.Limit, in.Offset) < 0 || max(q.Before, q.After) > maxContext || in.Offset > maxOffset {
		return "", fmt.Errorf("context is from 0 to %d, offset from 0 to %d, and limit is 0 or more", maxContext, maxOffset)
	}
	q.All = in.Ignored
	q.Output = map[string]grep.Output{"files": grep.Files, "count": grep.Counts}[in.Output]
	if in.Encoding != "" {
		if q.Encoding, err = charset.Named(in.Encoding); err != nil {
			return "", err
		}
	}
	if err := in.pickFiles(q, start); err != nil || in.Names {
		return "", err
	}
	if in.Pattern == "" {
		return "", errors.New("the pattern is empty; to list files, set names")
	}
	pattern := in.Pattern
	if _, err := regexp.Compile(pattern); err != nil && !in.Literal {
		note = "The pattern is not a valid regular expression, so it was taken as plain text."
	}
	if note != "" || in.Literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	q.Content, err = grep.Compile(in.flags() + pattern)
	return note, err
}

func (in searchArgs) flags() string {
	if in.IgnoreCase {
		return "(?i)"
	}
	return ""
}
