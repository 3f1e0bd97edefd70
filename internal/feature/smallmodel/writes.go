package smallmodel

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hame/hame"
)

// shortFile is the size of the largest file that a small model writes out whole.
const shortFile = 3000

// Keys of the values that are kept in the session.
const (
	longKey  = "long"  // The model has met a file that is not short.
	wroteKey = "wrote" // The latest run in which it has written a file.
)

// guideWrites leads the model from knowing a change to making it.
func (c Config) guideWrites(ctx context.Context, call *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	if !active(call.Run) || len(call.Access) == 0 {
		return next(ctx, call)
	}
	switch call.Tool.Name {
	case "read":
		return c.read(ctx, call, next)
	case "write":
		return c.write(ctx, call, next)
	case "bash":
		return command(ctx, call, next)
	}
	return next(ctx, call)
}

func (c Config) read(ctx context.Context, call *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	out, err := next(ctx, call)
	if size, _ := c.Readable(call.Run, call.Access[0].Target); err == nil && (size > shortFile || out.Clipped) {
		err = mark(call.Run, longKey)
	}
	return out, err
}

func (c Config) write(ctx context.Context, call *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	size, _ := c.Readable(call.Run, call.Access[0].Target)
	canEdit := slices.ContainsFunc(call.Run.Setup().Tools, func(t hame.Tool) bool { return t.Name == "edit" })
	if size > shortFile && canEdit {
		tooLong := errors.New("the file is too long to write again, so it is unchanged; change a part of it with edit")
		return hame.Output{}, errors.Join(tooLong, mark(call.Run, longKey))
	}
	out, err := next(ctx, call)
	if err != nil || out.Failed {
		return out, err
	}
	diff := diffOf(out)
	if diff == "" && size > 0 {
		out.Text = "That is the text that the file had, so nothing changed."
		return out, nil
	}
	out.Text += droppedNote(diff)
	return out, call.Run.Set(wroteKey, call.Run.State().Run.Seq)
}

// command answers a model that opens an editor, or prints its change, in place of making it.
func command(ctx context.Context, call *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	script := call.Access[0].Target
	if opensEditor(script) {
		return hame.Output{}, errors.New("there is no terminal for an editor; to change a file, call write now, with all of its new text")
	}
	out, err := next(ctx, call)
	var wroteIn int64
	call.Run.Get(wroteKey, &wroteIn)
	onlyPrints := strings.HasPrefix(script, "echo ") && !strings.ContainsAny(script, ">|;&\n")
	if onlyPrints && wroteIn != call.Run.State().Run.Seq && offered(call.Run.Setup().Tools, "write") {
		out.Text = strings.TrimSuffix(out.Text, "\n") + "\n[echo only prints, and changed no file. To change a file, call write now, with all of its new text.]"
	}
	return out, err
}

// opensEditor reports whether a command would wait for keys, which a small model cannot send.
func opensEditor(script string) bool {
	words := strings.Fields(script)
	return len(words) == 2 && slices.Contains([]string{"vi", "vim", "nvim", "nano", "emacs"}, words[0]) && !strings.HasPrefix(words[1], "-")
}

func marked(r *hame.Run, key string) bool { return r.Get(key, new(bool)) }

func mark(r *hame.Run, key string) error {
	if marked(r, key) {
		return nil
	}
	return r.Set(key, true)
}
