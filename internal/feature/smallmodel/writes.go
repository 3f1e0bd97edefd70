package smallmodel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
)

// shortFile is the size of the largest file that a small model writes out whole.
const shortFile = 3000

// Keys of the values that are kept in the session.
const (
	longKey  = "long"   // The model has met a file that is not short.
	knownKey = "known:" // Before the path of a file whose whole text the model has seen.
)

// guardWrites keeps the model from replacing text that it has not seen, or that
// is too long for it to repeat.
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
	r, path := call.Run, call.Access[0].Target
	out, err := next(ctx, call)
	if err != nil {
		return out, err
	}
	part, _ := hame.Args[struct{ Offset, Limit int }](call) // The tool has accepted them.
	size, _ := c.Readable(r, path)
	switch {
	case size > shortFile || out.Clipped:
		return out, mark(r, longKey)
	case part.Offset > 1 || part.Limit > 0:
		return out, nil
	}
	return out, mark(r, knownKey+path)
}

func (c Config) write(ctx context.Context, call *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	r, path := call.Run, call.Access[0].Target
	size, _ := c.Readable(r, path)
	canEdit := slices.ContainsFunc(r.Setup().Tools, func(t hame.Tool) bool { return t.Name == "edit" })
	switch {
	case size > shortFile && canEdit:
		tooLong := errors.New("the file is too long to write again, so it is unchanged; change a part of it with edit")
		return hame.Output{}, errors.Join(tooLong, mark(r, longKey))
	case 0 < size && size <= shortFile && !marked(r, knownKey+path):
		return refuseUnseen(ctx, r, path)
	}
	out, err := next(ctx, call)
	if err != nil {
		return out, err
	}
	return out, mark(r, knownKey+path)
}

// refuseUnseen shows the file, which saves the step of reading it.
func refuseUnseen(ctx context.Context, r *hame.Run, path string) (hame.Output, error) {
	held, err := r.CallTool(ctx, "read", map[string]string{"path": path})
	if err != nil {
		return hame.Output{}, err
	}
	if held.Failed {
		return hame.Output{}, fmt.Errorf("the file exists and cannot be read, so it is unchanged: %s", held.Text)
	}
	shown := "Nothing was written, since you had not seen the file. It holds:\n" + text.Fenced("", held.Text) + "\nWrite it again, with all of this that should stay."
	return hame.Output{Text: shown, Failed: true, Origin: held.Origin}, nil
}

func marked(r *hame.Run, key string) bool { return r.Get(key, new(bool)) }

func mark(r *hame.Run, key string) error {
	if marked(r, key) {
		return nil
	}
	return r.Set(key, true)
}
