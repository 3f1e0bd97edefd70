package fleet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// maxNamed bounds each list in the news of a move. The rest is counted.
const maxNamed = 50

// losses is what a session no longer has, after a move or a restore of its workspace.
type losses struct {
	// moved is set if another worker had the session, and shared if that left the files as they were.
	moved, shared bool
	// sourcesOnly is set for a snapshot of the first release.
	sourcesOnly bool
	paths       map[snapshot.Kind][]string
	worktrees   []string
}

// add notes what a snapshot lacked. dir is "" for the workspace.
func (l *losses) add(dir string, omissions []snapshot.Change) {
	if l.paths == nil {
		l.paths = map[snapshot.Kind][]string{}
	}
	for _, c := range omissions {
		path := filepath.Join(dir, c.Path)
		kind := c.After.Kind
		if filepath.Base(path) == "__pycache__" { // Their number would crowd the others out.
			path = "__pycache__"
			if slices.Contains(l.paths[kind], path) {
				continue
			}
		}
		l.paths[kind] = append(l.paths[kind], path)
	}
}

// String is for the model and the user, and is empty if nothing was lost.
func (l *losses) String() string {
	var lines []string
	say := func(applies bool, line string) {
		if applies {
			lines = append(lines, "- "+line)
		}
	}
	list := func(what string, names []string) { say(len(names) > 0, what+": "+listOf(names)) }
	say(l.moved && l.shared, "Background processes")
	say(l.moved && !l.shared, "Background processes, with what they wrote after the last call")
	say(l.moved, "Files outside the workspace, such as those in /tmp")
	say(l.moved && l.shared || l.sourcesOnly, "Any worktrees of subagents and attempts")
	say(l.sourcesOnly, "Git's commits, branches, index and stash since the start; their changes are in the files")
	list("Folders that a tool can make again", l.paths[snapshot.Rebuildable])
	list("Files that git ignores", l.paths[snapshot.Ignored])
	list("What was too large to save", l.paths[snapshot.TooLarge])
	list("Sockets, pipes and what could not be read", l.paths[snapshot.Unreadable])
	list("The worktrees of these subagents, with any work that was not applied", l.worktrees)
	if lines == nil {
		return ""
	}
	what := "The workspace was restored from a snapshot."
	if l.moved {
		what = "The session has moved to another worker, with its workspace."
	}
	return what + " These did not come along:\n" + strings.Join(lines, "\n")
}

func listOf(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxNamed)] {
		shown = append(shown, text.Line(name, 300))
	}
	if rest := len(names) - len(shown); rest > 0 {
		shown = append(shown, fmt.Sprint("and ", rest, " more"))
	}
	return strings.Join(shown, ", ")
}

// lossNews is the last losses. It is logged, since a subagent may hear of it only under a later claim.
type lossNews struct {
	Claim int64  `json:"claim"`
	Text  string `json:"text"`
}

// report tells the user now, and leaves the news for tellOfLosses.
func (l *losses) report(ctx context.Context, log *session.Log, claim int64) error {
	news := l.String()
	if news == "" {
		return nil
	}
	return log.Append(ctx, session.FromHarness, &session.Noticed{Text: news}, lasting(lossesName, lossNews{claim, news}))
}

// tellOfLosses tells each agent once that was at work before them.
func tellOfLosses(_ context.Context, r *hame.Run) (session.Jump, error) {
	const toldKey = "told"
	var news lossNews
	var told int64
	rootOf(r).State().Value(lossesName, &news)
	r.Get(toldKey, &told)
	if told == news.Claim {
		return session.Continue, nil
	}
	var err error
	if r.State().Steps > 0 {
		err = r.Note("move", news.Text+"\nMake or start again what you still need.")
	}
	return session.Continue, errors.Join(err, r.Set(toldKey, news.Claim))
}
