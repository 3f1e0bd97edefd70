package tools

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// partPrefix and a path name the session's value that counts the lines which the
// model has read from the top of a file, if it has not read them all.
const partPrefix = "part:"

// linesKnown returns how far the model has read a file, and whether that is all of it.
func linesKnown(c *hame.Call, path string) (lines int, whole bool) {
	if !byModel(c) {
		return 0, true
	}
	partial := c.Run.Get(partPrefix+path, &lines)
	return lines, !partial && seen(c, path) != ""
}

func setLinesKnown(c *hame.Call, path string, lines int, whole bool) error {
	if !byModel(c) {
		return nil
	}
	var old int
	switch partial := c.Run.Get(partPrefix+path, &old); {
	case whole && partial:
		return c.Run.Set(partPrefix+path, nil)
	case !whole && (!partial || old != lines):
		return c.Run.Set(partPrefix+path, lines)
	}
	return nil
}

// lineRange is what a read showed. uncut is its last line with none cut before it.
type lineRange struct {
	first, uncut int
	toEnd        bool
}

// rememberRead records a file's digest, and how much of that version the model has seen.
func rememberRead(c *hame.Call, path, sum string, shown lineRange) error {
	lines, whole := linesKnown(c, path)
	if seen(c, path) != sum {
		lines = 0
		whole = false
	}
	if !whole && shown.first <= lines+1 {
		lines = max(lines, shown.uncut)
		whole = shown.toEnd
	}
	if err := setLinesKnown(c, path, lines, whole); err != nil {
		return err
	}
	return remember(c, path, sum)
}

// dropsUnseen reports whether a change replaces text that neither the model nor the user has seen.
func (ch *change) dropsUnseen(c *hame.Call) bool {
	old := bytes.TrimSpace(ch.old)
	if !ch.replaced || bytes.Contains(ch.new, old) {
		return false
	}
	if _, whole := linesKnown(c, ch.path); whole {
		return false
	}
	approved := func(q session.Question) bool { return q.Preview != "" && q.Answer != nil && q.Answer.Allow }
	// A command such as cat may have shown it.
	content := strings.ReplaceAll(string(old), "\r\n", "\n")
	shows := func(item session.Item) bool {
		return strings.Contains(strings.ReplaceAll(item.Message.Text(), "\r\n", "\n"), content)
	}
	return !slices.ContainsFunc(c.Questions, approved) && !slices.ContainsFunc(c.Run.State().Items, shows)
}

// refuseUnseen shows the text in question, which saves the step of reading it.
func refuseUnseen(ctx context.Context, c *hame.Call, ch *change) (hame.Output, error) {
	refusal := fmt.Sprintf("Nothing was written, since %s exists and you had not seen all of it.", ch.shownPath)
	brief := details{Refusal: refusal}
	const otherWays = " Change a part of it with an edit or, if all of it is to go, delete it first."
	if !offersRead(c) || !isText(ch.old, ch.oldEncoding) {
		return hame.Output{Text: refusal + otherWays, Failed: true}, nil
	}
	lines, _ := linesKnown(c, ch.path)
	held, err := c.Run.CallTool(ctx, "read", map[string]any{"path": ch.argument(), "offset": lines + 1})
	if err != nil {
		return hame.Output{}, err
	}
	heading := " It holds:\n"
	if lines > 0 {
		heading = fmt.Sprintf(" After line %d it holds:\n", lines)
	}
	if _, whole := linesKnown(c, ch.path); whole {
		refusal += heading + text.Fenced("", held.Text) + "\nWrite it again, with all of this that should stay."
	} else {
		refusal += otherWays + heading + text.Fenced("", text.Clip(held.Text, room(c)/2, ""))
		err = setLinesKnown(c, ch.path, lines, false)
	}
	return hame.Output{Text: refusal, Failed: true, Origin: held.Origin, Details: brief}, err
}

var cutMark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[… (\d+ (of \d+ )?bytes left out|line \d+ is cut)[^\]\n]*\]`)
})

// checkMarks refuses new text that holds one of hame's marks for text that it cut.
func (ch *change) checkMarks() error {
	if !bytes.Contains(ch.new, []byte("[… ")) {
		return nil
	}
	for _, mark := range cutMark().FindAll(ch.new, -1) {
		if !bytes.Contains(ch.old, mark) && !bytes.Contains(ch.moved, mark) {
			return fmt.Errorf("%s is unchanged: %s is hame's mark for text that was left out, and is not that text; write the text itself", ch.shownPath, mark)
		}
	}
	return nil
}
