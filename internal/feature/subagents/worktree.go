package subagents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/command"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const gitTimeout = 5 * time.Minute

// Worktree is a subagent's own checkout, on a branch that starts from HEAD.
type Worktree struct {
	Place session.Place
	// Host is where its tools work, and Release closes that. Whoever opens the
	// worktree sets both.
	Host    host.Host
	Release func()

	repository, branch string
}

// AddWorktree checks the repository out in dir, unless that was done before.
func AddWorktree(ctx context.Context, repository, dir string) (*Worktree, error) {
	w := &Worktree{repository: repository, branch: "hame/" + filepath.Base(dir)}
	if _, err := os.Stat(filepath.Join(dir, ".git")); err != nil {
		if _, err := w.git(ctx, "worktree", "add", "-B", w.branch, dir, "HEAD"); err != nil {
			return nil, fmt.Errorf("a worktree needs a git repository with a commit; start the task without one (%w)", err)
		}
	}
	dir, err := filepath.EvalSymlinks(dir)
	w.Place = session.Place{Dir: dir, Workspace: dir}
	return w, err
}

// git runs outside the sandbox, so it runs none of the repository's hooks, and
// never in the folder that the subagent has written to.
func (w *Worktree) git(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	quiet := []string{"-C", w.repository, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}
	out, err := exec.CommandContext(ctx, "git", append(quiet, args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, text.Line(string(out), 300))
	}
	return strings.TrimSpace(string(out)), nil
}

// Finish commits what the subagent left, removes the checkout, and tells the
// model where the work is. If the commit fails, the checkout stays.
func (w *Worktree) Finish(ctx context.Context, task string) string {
	if err := w.commit(ctx, task); err != nil {
		return fmt.Sprintf("Its changes could not be committed (%v). They are in %s.", err, w.Place.Dir)
	}
	_, err := w.git(ctx, "worktree", "remove", "--force", "--force", w.Place.Dir)
	changed, diffErr := w.git(ctx, "diff", "--no-ext-diff", "--no-textconv", "--stat", "HEAD..."+w.branch)
	if err == nil && diffErr == nil && changed == "" {
		_, _ = w.git(ctx, "branch", "-D", w.branch) // an empty branch does no harm
		return "It changed no file."
	}
	return fmt.Sprintf("Its changes are committed on the branch %s, and not in your folder. To take them: git merge %[1]s\n%s", w.branch, text.Clip(changed, 2000, ""))
}

// commit runs inside the subagent's own sandbox.
func (w *Worktree) commit(ctx context.Context, task string) error {
	const script = `git add -A && { git diff --cached --quiet || git -c commit.gpgsign=false \
		-c user.name="$(git config user.name || echo hame)" -c user.email="$(git config user.email || echo hame@localhost)" commit -q --no-verify -m "$1"; }`
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	code, output, err := command.Run(ctx, w.Host, host.Command{Args: []string{"sh", "-c", script, "sh", text.Line(task, 72)}, Dir: w.Place.Dir})
	if err == nil && code != 0 {
		return errors.New(text.Line(output, 300))
	}
	return err
}
