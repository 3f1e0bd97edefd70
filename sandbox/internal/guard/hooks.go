package guard

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hame/hame/sandbox/internal/executor"
)

// touchOwnHook lets an installer write a hook, but keeps it from being runnable
// until it is settled: the user may commit at any moment.
func (g *Guard) touchOwnHook(action executor.Action, path string, c class, byGit bool) error {
	gitRunsIt := !strings.Contains(filepath.Base(path), ".")
	arrivesWhole := action == executor.Rename || action == executor.Link || action == executor.MakeNode
	if gitRunsIt && arrivesWhole {
		return fmt.Errorf("%s is protected, since git runs it outside the sandbox; write or copy the hook there, and the user is asked", path)
	}
	e, err := g.record(action, path, c, byGit)
	if err != nil || !gitRunsIt || action == executor.Remove {
		return err
	}
	now, err := readState(path)
	if err != nil || now.Exists && !now.regular() {
		return protectedError(path)
	}
	e.runnable = true
	if !now.Exists || now.Mode&0o111 != 0 {
		err = state{Exists: true, Mode: 0o644, Data: now.Data}.write(path)
	}
	if err == nil && action == executor.Chmod {
		return errDone
	}
	return err
}

// isLFSHook recognises the hooks that Git LFS adds by itself, at any command.
func isLFSHook(path string, s state) bool {
	const message = `[A-Za-z0-9 ./'_,()\\-]*`
	name := regexp.QuoteMeta(filepath.Base(path))
	pattern := `\A#!/bin/sh\n` +
		`command -v git-lfs >/dev/null 2>&1 \|\| \{ (echo|printf) >&2( "(` + message + `|\\n%s\\n\\n)[A-Za-z.\\]"| "\\n%s\\n\\n")+; exit 2; \}\n` +
		`git lfs ` + name + ` "\$@"\n?\z`
	matched, _ := regexp.Match(pattern, s.Data)
	return matched && s.regular()
}
