package worktree

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/text"
)

const gitTimeout = 5 * time.Minute

// gitCommand runs no hook. Its repository is never the copy's, whose settings an agent has had
// in reach: git only fetches from that, as it would from a stranger's repository.
func gitCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { // A hook of git's may have started hame.
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name)
	})
	return cmd
}

// git is a repository of the original's.
type git struct {
	dir string
	env []string
}

func (g git) run(ctx context.Context, input string, args ...string) (string, error) {
	out, err := g.output(ctx, input, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

func (g git) output(ctx context.Context, input string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	cmd := gitCommand(ctx, g.dir, args...)
	cmd.Env = append(cmd.Env, g.env...)
	cmd.Stdin = strings.NewReader(input)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git: %w: %s", err, text.Line(complaint.String(), 300))
	}
	return out, nil
}

// ref is one of the copy's.
type ref struct{ name, commit string }

// refs lists those of one of the copy's repositories, and those of them that the original lacks.
func (t *Tree) refs(ctx context.Context, repository string) (all, unsaved []ref, err error) {
	theirs := filepath.Join(t.Dir(), repository, ".git")
	if info, err := os.Lstat(theirs); err != nil || !info.IsDir() {
		return nil, nil, nil
	}
	g := git{dir: filepath.Join(t.Original, repository)}
	listing, err := g.run(ctx, "", "ls-remote", theirs)
	if err != nil {
		return nil, nil, err
	}
	for line := range strings.Lines(listing) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if !strings.HasSuffix(name, "^{}") && !strings.HasPrefix(name, "refs/remotes/") {
			all = append(all, ref{name, commit})
		}
	}
	all = append(all, onlyInReflogs(theirs, all)...)
	var commits strings.Builder
	for _, r := range all {
		commits.WriteString(r.commit + "\n")
	}
	known, err := g.run(ctx, commits.String(), "cat-file", "--batch-check")
	for _, r := range all {
		if strings.Contains(known, r.commit+" missing") {
			unsaved = append(unsaved, r)
		}
	}
	return all, unsaved, err
}

// onlyInReflogs names the older stashes, and the commits that a detached HEAD was left on.
func onlyInReflogs(gitDir string, named []ref) (more []ref) {
	for log, pattern := range map[string]string{"HEAD": `\tcheckout: moving from ([0-9a-f]{40,64}) to `, "refs/stash": `(?m)^[0-9a-f]+ ([0-9a-f]{40,64}) `} {
		entries, _ := gitfiles.ReadSmall(gitDir + "/logs/" + log) // Most have no stash.
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(entries, -1) {
			if commit := match[1]; !slices.ContainsFunc(slices.Concat(named, more), func(r ref) bool { return r.commit == commit }) {
				more = append(more, ref{"left-" + commit[:8], commit})
			}
		}
	}
	return more
}

// hasOwnObjects spares a copy in which git has written nothing the need for git.
func (t *Tree) hasOwnObjects(repository string) bool {
	found, _ := fs.Glob(os.DirFS(filepath.Join(t.Dir(), repository, ".git/objects")), "*/[0-9a-fp]*")
	return len(found) > 0
}

// fetch brings the objects of the commits that only the copy has into the original, and returns
// their refs. HEAD is among them only if it is on no branch.
func (t *Tree) fetch(ctx context.Context, repository string) ([]ref, error) {
	if !t.hasOwnObjects(repository) {
		return nil, nil
	}
	_, unsaved, err := t.refs(ctx, repository)
	if err != nil || unsaved == nil {
		return nil, err
	}
	var commits []string
	for _, r := range unsaved {
		commits = append(commits, r.commit)
	}
	if head := unsaved[0]; head.name == "HEAD" && slices.ContainsFunc(unsaved[1:], func(other ref) bool { return other.commit == head.commit }) {
		unsaved = unsaved[1:]
	}
	return unsaved, t.fetchCommits(ctx, repository, commits...)
}

func (t *Tree) fetchCommits(ctx context.Context, repository string, commits ...string) error {
	args := []string{"-c", "protocol.version=2", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance", filepath.Join(t.Dir(), repository, ".git")}
	_, err := git{dir: filepath.Join(t.Original, repository)}.run(ctx, "", append(args, commits...)...)
	return err
}

func (r ref) short() string { return strings.TrimPrefix(strings.TrimPrefix(r.name, "refs/"), "heads/") }

// saveCommits keeps the own commits of some of the copy's repositories in the original's, under refs/hame.
func (t *Tree) saveCommits(ctx context.Context, repositories []string) (names []string, err error) {
	for _, repository := range repositories {
		unsaved, err := t.fetch(ctx, repository)
		if err != nil {
			return names, err
		}
		for _, r := range unsaved {
			name := "refs/hame/" + t.name + "/" + r.short()
			if _, err := (git{dir: filepath.Join(t.Original, repository)}).run(ctx, "", "update-ref", "--create-reflog", name, r.commit); err != nil {
				return names, err
			}
			names = append(names, name)
		}
	}
	return names, nil
}
