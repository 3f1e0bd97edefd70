package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/session"
)

const (
	defaultLimit = 30_000
	// noteRoom is the part of a result that is kept for notes about it.
	noteRoom = 400
)

// room is the number of bytes that a result's content may take.
func room(c *hame.Call) int {
	if c.Limit <= 0 {
		return defaultLimit - noteRoom
	}
	return max(c.Limit-noteRoom, c.Limit/4, 16)
}

// details is what front ends show of a result.
type details struct {
	Summary string `json:"summary,omitempty"`
	Diff    string `json:"diff,omitempty"`
	Exit    *int   `json:"exit,omitempty"`
	// Refusal stands for a result that is mostly a file and advice for the model.
	Refusal string `json:"refusal,omitempty"`
	// Advice is a part of the result that only the model needs.
	Advice string `json:"advice,omitempty"`
}

// schema describes an object. Written out, it costs less at start than
// reflection, and its every byte is chosen.
func schema(required, properties string) json.RawMessage {
	if required != "" {
		required = `,"required":[` + required + `]`
	}
	return json.RawMessage(`{"type":"object","properties":{` + properties + `}` + required + `}`)
}

func typed[In any](fn func(context.Context, *hame.Call, In) (hame.Output, error)) hame.ToolFunc {
	return func(ctx context.Context, c *hame.Call) (hame.Output, error) {
		in, err := hame.Args[In](c)
		if err != nil {
			return hame.Output{}, err
		}
		if len(c.Access) == 0 {
			return hame.Output{}, errors.New("the call has not been judged: its Access is empty")
		}
		return fn(ctx, c, in)
	}
}

// pathAccess declares the "path" argument; fallback stands in for an empty one.
func pathAccess(h host.Host, fallback string, kinds ...session.AccessKind) func(*hame.Call) ([]session.Access, error) {
	return func(c *hame.Call) ([]session.Access, error) {
		in, err := hame.Args[struct{ Path string }](c)
		if err != nil {
			return nil, err
		}
		if in.Path == "" {
			in.Path = fallback
		}
		return access(h, in.Path, true, kinds...)
	}
}

// access resolves a path. Without follow, a link at its end is itself the target.
func access(h host.Host, path string, follow bool, kinds ...session.AccessKind) ([]session.Access, error) {
	if path == "" {
		return nil, errors.New("the path is empty")
	}
	dir, name := path, ""
	if !follow {
		dir, name = filepath.Split(path)
	}
	target, err := h.Resolve(dir + "/.")
	if dir == "" {
		target = h.Dirs().Start
	} else if err != nil {
		return nil, err
	}
	target = filepath.Join(target, name)
	home := ""
	if strings.HasPrefix(path, "~") {
		home, _ = h.Resolve("~")
	}
	given := filepath.Clean(nofollow.Absolute(path, h.Dirs().Start, home))
	if given == target {
		given = ""
	}
	var all []session.Access
	for _, kind := range kinds {
		all = append(all, session.Access{Kind: kind, Target: target, Given: given})
	}
	return all, nil
}

// shown gives a path as the model would write it.
func shown(h host.Host, path string) string {
	if dirs := h.Dirs(); within(dirs.Workspace, path) {
		if relative, err := filepath.Rel(dirs.Start, path); err == nil {
			return relative
		}
	}
	return path
}

func within(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// open opens a resolved path if it is a file or a folder.
func open(h host.Host, path string) (*os.File, fs.FileInfo, error) {
	dir, name, err := openParent(h, path)
	if err != nil {
		return nil, nil, fileError(h, path, err)
	}
	defer dir.Close()
	// Look first: merely opening a device can have an effect.
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, nil, fileError(h, path, err)
	}
	if !info.Mode().IsRegular() && !info.IsDir() {
		return nil, nil, fmt.Errorf("%s is not a regular file: it is a device, pipe, socket or fresh link", shown(h, path))
	}
	file, err := nofollow.Open(dir, name)
	if err != nil {
		return nil, nil, fileError(h, path, err)
	}
	opened, err := file.Stat()
	if err != nil || opened.Mode().Type() != info.Mode().Type() {
		file.Close()
		return nil, nil, fmt.Errorf("%s changed while it was being opened; try again", shown(h, path))
	}
	return file, opened, nil
}

// openParent returns a folder, and the name that path has in it. A folder is opened as itself
// where the host allows: a sandbox hides what lies above a worktree or its temporary folder, and
// shows other content in a worktree's folder of packages.
func openParent(h host.Host, path string) (dir *os.Root, name string, err error) {
	name = filepath.Base(path)
	dir, err = h.OpenDir(filepath.Dir(path), false)
	if err == nil {
		if info, err := dir.Lstat(name); path != "/" && (err != nil || !info.IsDir()) {
			return dir, name, nil
		}
	} else if !errors.Is(err, fs.ErrPermission) {
		return nil, "", err
	}
	itself, failed := h.OpenDir(path, false)
	if failed != nil {
		return dir, name, err
	}
	if dir != nil {
		dir.Close()
	}
	return itself, ".", nil
}

// fileError names the file as the model knows it, and the cause alone.
func fileError(h host.Host, path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", shown(h, path), err)
}

// withNote puts a note from the tool on a line of its own after some output.
func withNote(text, format string, args ...any) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + "[" + fmt.Sprintf(format, args...) + "]"
}
