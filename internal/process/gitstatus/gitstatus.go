// Package gitstatus describes a working tree in one line, for a model's prompt.
package gitstatus

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/text"
)

const (
	// timeout is how long a first request waits for a large tree.
	timeout   = time.Second
	maxListed = 12
)

// Describe gives the branch, what git is in the middle of, and what is
// uncommitted. It returns "" for a folder that is no repository.
func Describe(ctx context.Context, tree string) string {
	r := gitfiles.Find(tree)
	head, err := gitfiles.ReadSmall(r.Own + "/HEAD")
	if err != nil {
		return ""
	}
	branch, onBranch := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	if !onBranch {
		branch = "no branch"
	}
	lines, known := status(ctx, tree, r)
	if known && onBranch {
		branch = strings.TrimPrefix(strings.TrimPrefix(lines[0], "## "), "No commits yet on ") // With its upstream.
	}
	line := "Git at the start: on " + text.Line(branch, 120) + unfinished(r.Own)
	if !known {
		return line + "."
	}
	changes := lines[1:]
	if len(changes) == 0 {
		return line + "; the tree was clean."
	}
	if more := len(changes) - maxListed; more > 0 {
		changes = append(changes[:maxListed], fmt.Sprintf("and %d more", more))
	}
	for i, change := range changes {
		changes[i] = text.Line(change, 80)
	}
	return line + "; the user's uncommitted work: " + strings.Join(changes, ", ")
}

func unfinished(gitDir string) string {
	for _, sign := range []struct{ file, operation string }{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisection"},
	} {
		if _, err := os.Lstat(gitDir + "/" + sign.file); err == nil {
			return ", in the middle of a " + sign.operation
		}
	}
	return ""
}

// status runs git unconfined, since the sandbox would double the time to the first
// request. So it gives up on a repository whose own settings could make git run a program.
func status(ctx context.Context, tree string, r gitfiles.Repository) (lines []string, known bool) {
	if _, err := os.Lstat(r.Own + "/index"); err != nil {
		return nil, false // Nothing was ever added, so there is nothing to compare with.
	}
	program, err := exec.LookPath("git")
	agentCanReplace := strings.HasPrefix(gitfiles.Resolve(program, "/"), tree+"/")
	if err != nil || agentCanReplace || mayRunPrograms(r) {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--git-dir="+r.Own, "--work-tree="+tree, "--no-optional-locks",
		"-c", "core.fsmonitor=false", "-c", "core.quotePath=false",
		"status", "--porcelain", "--branch", "--ignore-submodules")
	cmd.Dir = tree
	cmd.Env = append(os.Environ(), "GIT_ALLOW_PROTOCOL=none") // A partial clone would fetch what it lacks.
	cmd.WaitDelay = timeout
	out, err := cmd.Output()
	return strings.Split(strings.TrimSpace(string(out)), "\n"), err == nil
}

func mayRunPrograms(r gitfiles.Repository) bool {
	// A commondir that Find did not follow leads to settings that are not checked here.
	if _, err := os.Lstat(r.Own + "/commondir"); err == nil && r.Own == r.Common {
		return true
	}
	for _, config := range []string{r.Common + "/config", r.Own + "/config.worktree"} {
		settings, err := gitfiles.ReadSmall(config)
		if err != nil && !os.IsNotExist(err) {
			return true
		}
		const empty = "" // Compared with that, every setting is looked at.
		if slices.ContainsFunc(gitfiles.HarmfulKeys(empty, settings, nil), bearsOnStatus) {
			return true
		}
	}
	return false
}

// bearsOnStatus also holds for the lines and sections that gitfiles could not read, whose keys
// are Unusual or begin with "?".
func bearsOnStatus(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	return key == gitfiles.Unusual || strings.HasPrefix(key, "?") || slices.Contains([]string{"filter", "lfs", "include", "includeif"}, section)
}
