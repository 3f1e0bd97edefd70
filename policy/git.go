package policy

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/internal/process/shellparse"
)

// git asks git about the workspace. A failure gives no answer.
func (c command) git(args ...string) string {
	program := c.trustedProgram("git")
	if program == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(c.ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir, cmd.WaitDelay = c.dirs.Workspace, time.Second
	out, _ := cmd.Output()
	return string(out)
}

type gitConfig struct {
	all map[string][]string
	// active are the repository's own settings that name a program or an
	// address's stand-in, and files are those that hold them.
	active, files []string
}

func (c command) gitConfig() gitConfig {
	if c.asked.all != nil {
		return *c.asked
	}
	g := gitConfig{all: map[string][]string{}}
	fields := strings.Split(c.git("config", "--list", "-z", "--show-scope", "--show-origin"), "\x00")
	for ; len(fields) >= 3; fields = fields[3:] {
		key, value, _ := strings.Cut(fields[2], "\n")
		g.all[key] = append(g.all[key], value)
		const naming = "hookspath sshcommand fsmonitor askpass editor pager helper program command receivepack uploadpack vcs insteadof pushinsteadof gitproxy clean smudge process textconv"
		if oneOf("local worktree", fields[0]) && oneOf(naming, key[strings.LastIndexByte(key, '.')+1:]) {
			g.active = append(g.active, fields[2])
			g.files = append(g.files, nofollow.Absolute(strings.TrimPrefix(fields[1], "file:"), c.dirs.Workspace, ""))
		}
	}
	*c.asked = g
	return g
}

func (g gitConfig) on(key string) bool {
	values := g.all[key]
	return len(values) > 0 && !oneOf("false no off 0", strings.ToLower(values[len(values)-1]))
}

// hooks returns a rule that vouches for git's hooks and config as they are now,
// or "" if they run nothing, and whether they changed after the agent began.
func (c command) hooks() (rule string, changed bool) {
	if !slices.ContainsFunc(c.Parts, func(p shellparse.Part) bool { return oneOf("git gh glab", p.Program()) }) {
		return "", false
	}
	const maxFiles, maxSize = 1000, 16 << 20
	config, sum, count := c.gitConfig(), sha256.New(), 0
	note := func(path string) {
		var own, target unix.Stat_t
		unix.Lstat(path, &own)
		unix.Stat(path, &target)
		changed = changed || max(own.Ctim.Nano(), target.Ctim.Nano()) > c.began().UnixNano()
	}
	add := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || strings.HasSuffix(path, ".sample") {
			return nil
		} else if note(path); entry.IsDir() {
			return nil
		} else if count++; count > maxFiles {
			changed = true
			fmt.Fprint(sum, time.Now()) // No rule can vouch for what was not read.
			return fs.SkipAll
		}
		if f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
			defer f.Close()
			if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
				fmt.Fprintf(sum, "%q %v %d\n", strings.TrimPrefix(path, c.dirs.Workspace), info.Mode(), info.Size())
				io.CopyN(sum, f, maxSize)
			}
		}
		return nil
	}
	if dir := strings.TrimSpace(c.git("rev-parse", "--git-path", "hooks")); dir != "" {
		dir = nofollow.Absolute(dir, c.dirs.Workspace, c.home)
		if filepath.Base(dir) == "_" { // Husky's stubs run the scripts above them.
			filepath.WalkDir(real(filepath.Dir(dir)), add)
		}
		note(dir)
		filepath.WalkDir(real(dir), add)
	}
	if count > 0 {
		for name := range strings.FieldsSeq(".pre-commit-config.yaml lefthook.yml .lefthook.yml lefthook-local.yml") {
			filepath.WalkDir(filepath.Join(c.dirs.Workspace, name), add)
		}
	}
	for _, file := range config.files {
		note(file)
	}
	if count == 0 && len(config.active) == 0 {
		return "", false
	}
	fmt.Fprintf(sum, "%q", config.active)
	return fmt.Sprintf("%s(%x)", hooksRule, sum.Sum(nil)[:16]), changed
}

// firstWork returns when an agent first changed anything in this workspace: the
// time of an empty file that is made then.
func (p *Policy) firstWork(now time.Time) time.Time {
	if p.config.StateDir == "" {
		return now
	}
	mark := filepath.Join(p.config.StateDir, fmt.Sprintf("began-%.16x", sha256.Sum256([]byte(p.dirs.Workspace))))
	if info, err := os.Stat(mark); err == nil {
		return info.ModTime()
	}
	// If it cannot be stored, later sessions trust the hooks as they find them.
	if os.MkdirAll(p.config.StateDir, 0o700) == nil && os.WriteFile(mark, nil, 0o600) == nil {
		os.Chtimes(mark, now, now)
	}
	return now
}
