package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/edit"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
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
		if err != nil {
			return hame.Output{}, err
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
		return hame.Output{Text: result, Details: details{Summary: text.Line(result, 200), Diff: diff(changes)}}, err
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
	return errors.Join(setLinesKnown(c, ch.path, lines, whole), remember(c, ch.path, digest(ch.new)))
}

// load reads a file that is about to change. It need not exist.
func load(h host.Host, c *hame.Call, path string) (*change, error) {
	ch := &change{path: path, shownPath: shown(h, path)}
	file, info, err := open(h, path)
	if errors.Is(err, fs.ErrNotExist) {
		return ch, nil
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
	return ch, checkFresh(h, c, path, ch.old)
}

// rewrite changes the file's text, and keeps its encoding.
func (ch *change) rewrite(fn func(string) (string, error)) error {
	if ch.new == nil {
		return fmt.Errorf("%s does not exist", ch.shownPath)
	}
	if media.Sniff(ch.new) != llm.KindText {
		return fmt.Errorf("%s is not a text file", ch.shownPath)
	}
	encoding := media.Detect(ch.new)
	content := encoding.Decode(ch.new)
	if same, err := encoding.Encode(content); err != nil || !bytes.Equal(same, ch.new) {
		return fmt.Errorf("%s is not valid %s, so an edit would damage it", ch.shownPath, encoding.Name)
	}
	content, err := fn(content)
	if err == nil {
		ch.new, err = encoding.Encode(content)
	}
	if err != nil {
		return fmt.Errorf("%s is unchanged: %w", ch.shownPath, err)
	}
	return nil
}

func diff(changes []*change) (all string) {
	const maxDiff = 100 << 10
	for _, ch := range changes {
		all += edit.Diff(ch.shownPath, ch.old, ch.new)
	}
	return text.Clip(all, maxDiff, "")
}

// commit makes all the changes or, as far as it can, none. Files are removed
// last, so that a move never leaves content nowhere.
func commit(h host.Host, changes []*change) error {
	removes := func(ch *change) bool { return ch.new == nil }
	ordered := slices.DeleteFunc(slices.Clone(changes), removes)
	for _, ch := range changes {
		if removes(ch) {
			ordered = append(ordered, ch)
		}
	}
	for i, ch := range ordered {
		if err := store(h, ch); err != nil {
			err = fmt.Errorf("nothing was changed, since this could not be written: %w", fileError(h, ch.path, err))
			for _, done := range ordered[:i] {
				if undoErr := store(h, done.reverse()); undoErr != nil {
					err = fmt.Errorf("%w; except %s, which could not be put back: %v", err, done.shownPath, undoErr)
				}
			}
			return err
		}
	}
	return nil
}

func (ch *change) reverse() *change {
	back := &change{path: ch.path, old: ch.new, new: ch.old, info: ch.info}
	if ch.info != nil {
		back.mode = new(ch.info.Mode())
	}
	return back
}

func store(h host.Host, ch *change) error {
	if (ch.old == nil) == (ch.new == nil) && bytes.Equal(ch.old, ch.new) {
		return nil
	}
	dir, err := h.OpenDir(filepath.Dir(ch.path), ch.new != nil)
	if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(ch.path)
	switch {
	case ch.new == nil:
		return dir.Remove(name)
	case ch.old == nil:
		return nofollow.Replace(dir, name, bytes.NewReader(ch.new), ch.mode)
	}
	// Opening it proves the right to write, which a rename would not ask for.
	file, err := nofollow.OpenForWriting(dir, name)
	if errors.Is(err, syscall.ETXTBSY) {
		return nofollow.Replace(dir, name, bytes.NewReader(ch.new), nil)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	// A new file would lose hard links and, unless root makes it, its owner.
	if stat := ch.info.Sys().(*syscall.Stat_t); stat.Nlink == 1 && (os.Geteuid() == 0 || os.Geteuid() == int(stat.Uid)) {
		err := nofollow.Replace(dir, name, bytes.NewReader(ch.new), nil)
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EBUSY) && !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	if err = overwrite(file, ch.new); err != nil {
		return errors.Join(err, overwrite(file, ch.old))
	}
	return nil
}

func overwrite(file *os.File, data []byte) error {
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(data)))
}
