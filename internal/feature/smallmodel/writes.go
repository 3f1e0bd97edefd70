package smallmodel

import (
	"context"
	"errors"
	"slices"

	"github.com/hame/hame"
)

// shortFile is the size of the largest file that a small model writes out whole.
const shortFile = 3000

// longKey names the session's value that says that the model has met a file that is not short.
const longKey = "long"

// guardWrites keeps the model from replacing a file that is too long for it to repeat.
func (c Config) guardWrites(ctx context.Context, call *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	if !active(call.Run) || len(call.Access) == 0 {
		return next(ctx, call)
	}
	switch call.Tool.Name {
	case "read":
		return c.read(ctx, call, next)
	case "write":
		return c.write(ctx, call, next)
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

func marked(r *hame.Run, key string) bool { return r.Get(key, new(bool)) }

func mark(r *hame.Run, key string) error {
	if marked(r, key) {
		return nil
	}
	return r.Set(key, true)
}
