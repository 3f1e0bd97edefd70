package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/edit"
	"github.com/hame/hame/internal/text/charset"
)

// change is one file as it is and as it is to be. Nil data means no file.
type change struct {
	path      string
	old, new  []byte
	info      fs.FileInfo  // Of the old file.
	mode      *fs.FileMode // Set if a new file is to have another's mode.
	shownPath string
	// replaced is set if the new text is written with no regard to the old.
	replaced bool
	// moved is the content of the file that is moved here, if one is.
	moved []byte
	// encoding is that of new, and oldEncoding that of the bytes before.
	encoding, oldEncoding charset.Encoding
	// edited is set if a part of the text is changed, so that the result shows which.
	edited bool
}

// planner works out a call's changes and its result, and has no effect.
type planner[In any] func(*hame.Call, In) ([]*change, string, error)

// withPlanner completes a tool, so that its preview and its effect cannot differ.
func withPlanner[In any](h host.Host, tool hame.Tool, plan planner[In]) hame.Tool {
	tool.Preview = func(_ context.Context, c *hame.Call) string {
		in, err := hame.Args[In](c)
		if err != nil || len(c.Access) == 0 {
			return ""
		}
		changes, _, _ := plan(c, in)
		return diff(changes)
	}
	tool.Run = typed(func(ctx context.Context, c *hame.Call, in In) (hame.Output, error) {
		changes, result, err := plan(c, in)
		if stale, ok := errors.AsType[*staleError](err); ok {
			return refuseStale(ctx, c, stale)
		}
		if err != nil {
			return hame.Output{}, suggest(ctx, h, err)
		}
		for _, ch := range changes {
			if err := ch.checkMarks(); err != nil {
				return hame.Output{}, err
			}
			if ch.dropsUnseen(c) {
				return refuseUnseen(ctx, c, ch)
			}
		}
		if err := commit(h, changes); err != nil {
			return hame.Output{}, err
		}
		for _, ch := range changes {
			err = errors.Join(err, ch.remember(c))
		}
		return report(ctx, h, c, result, changes), err
	})
	return tool
}

// remember records what the model knows of a file that it has changed. An edit does
// not show it the rest.
func (ch *change) remember(c *hame.Call) error {
	if ch.new == nil {
		return errors.Join(setLinesKnown(c, ch.path, 0, true), remember(c, ch.path, ""))
	}
	lines, whole := linesKnown(c, ch.path)
	whole = whole || ch.replaced || ch.old == nil && ch.moved == nil
	return errors.Join(setLinesKnown(c, ch.path, lines, whole), remember(c, ch.path, digest(ch.new)), rememberEncoding(c, ch.path, ch.encoding, ch.new))
}

// load reads a file that is about to change. It need not exist. encoding is the name that
// the call gives, if any.
func load(h host.Host, c *hame.Call, path, encoding string) (*change, error) {
	ch := &change{path: path, shownPath: shown(h, path)}
	file, info, err := open(h, path)
	if errors.Is(err, fs.ErrNotExist) {
		ch.encoding, err = encodingOf(c, path, nil, encoding)
		return ch, err
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name a file", ch.shownPath)
	}
	if info.Size() > edit.MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MB; change it with bash", ch.shownPath, edit.MaxSize>>20)
	}
	if ch.old, err = io.ReadAll(io.LimitReader(file, edit.MaxSize)); err != nil {
		return nil, fileError(h, path, err)
	}
	ch.new, ch.info = ch.old, info
	if ch.encoding, err = encodingOf(c, path, ch.old, encoding); err != nil {
		return nil, err
	}
	ch.oldEncoding = ch.encoding
	return ch, checkFresh(c, ch)
}

// rewrite changes the file's text, and keeps its encoding.
func (ch *change) rewrite(fn func(string) (string, error)) error {
	if ch.new == nil {
		return &missingError{ch.path, fmt.Errorf("%s does not exist", ch.shownPath)}
	}
	if !isText(ch.new, ch.encoding) {
		return fmt.Errorf("%s is not a text file", ch.shownPath)
	}
	if !ch.encoding.Keeps(ch.new) {
		return fmt.Errorf("%s is not valid %s, so an edit would damage it; if it is in another encoding, read it with that one", ch.shownPath, ch.encoding.Name())
	}
	old := ch.encoding.Decode(ch.new)
	content, err := fn(old)
	if !utf8.ValidString(old) && (err != nil || charset.BeyondASCII(content) != charset.BeyondASCII(old)) {
		err = errors.Join(err, notUnicode(old))
	}
	if err == nil {
		ch.new, err = ch.encoding.Encode(content)
	}
	if err != nil {
		return fmt.Errorf("%s is unchanged: %w", ch.shownPath, err)
	}
	ch.edited = true
	return nil
}

// before returns the bytes that the new ones were made from.
func (ch *change) before() []byte {
	if ch.moved != nil {
		return ch.moved
	}
	return ch.old
}

// argument is the path for another call on this file. A tilde would stand for the home folder.
func (ch *change) argument() string {
	if strings.HasPrefix(ch.shownPath, "~") {
		return ch.path
	}
	return ch.shownPath
}
