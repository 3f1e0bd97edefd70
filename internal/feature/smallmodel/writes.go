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

// longKey names the session's value that says that the model has met a file that is not short.
const longKey = "long"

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
	return next(ctx, call)
}

// command answers a model that has printed its change in place of making it.
func command(ctx context.Context, call *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	out, err := next(ctx, call)
	script := call.Access[0].Target
	if strings.HasPrefix(script, "echo ") && !strings.ContainsAny(script, ">|;&\n") && offered(call.Run.Setup().Tools, "write") {
		out.Text = strings.TrimSuffix(out.Text, "\n") + "\n[echo only prints, and changed no file. To change a file, call write now, with all of its new text.]"
	}
	return out, err
}

func marked(r *hame.Run, key string) bool { return r.Get(key, new(bool)) }

func mark(r *hame.Run, key string) error {
	if marked(r, key) {
		return nil
	}
	return r.Set(key, true)
}
