// Package eval runs an agent on a folder of tasks, and checks its work.
package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/frontmatter"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/process/command"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/sandbox"
)

// A task is a folder with these in it. Only the tree is ever shown to the agent.
const (
	promptFile = "prompt.md"
	checkFile  = "check.sh"
	treeDir    = "tree"
)

const (
	checkTimeout = 5 * time.Minute
	maxCheck     = 100 << 10
)

// Task is a starting tree, a prompt and a hidden check.
type Task struct {
	Name, Dir, Prompt string
	// Verify is a check that the agent may see. Attempts go by it.
	Verify string
}

// Load reads the tasks in a folder, or the one task that the folder is. only, if
// set, names the ones to keep.
func Load(dir string, only []string) ([]Task, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	folders := []string{dir}
	if _, err := os.Stat(filepath.Join(dir, promptFile)); err != nil {
		folders = nil
		for _, entry := range entries {
			if name := entry.Name(); entry.IsDir() && name[0] != '.' && (only == nil || slices.Contains(only, name)) {
				folders = append(folders, filepath.Join(dir, name))
			}
		}
	}
	if len(folders) < max(len(only), 1) {
		return nil, fmt.Errorf("%s holds no such task; a task is a folder with %s, %s and %s/", dir, promptFile, checkFile, treeDir)
	}
	tasks := make([]Task, len(folders))
	for i, folder := range folders {
		if tasks[i], err = readTask(folder); err != nil {
			return nil, fmt.Errorf("the task %s needs a %s with text in it, and a %s: %w", folder, promptFile, checkFile, err)
		}
	}
	return tasks, nil
}

func readTask(dir string) (Task, error) {
	prompt, err := frontmatter.Read(filepath.Join(dir, promptFile))
	if err == nil && prompt.Body == "" {
		err = errors.New("the prompt is empty")
	}
	if err == nil {
		_, err = settings.ReadFile(filepath.Join(dir, checkFile), maxCheck)
	}
	return Task{filepath.Base(dir), dir, prompt.Body, prompt.String("verify")}, err
}

// SetUp copies the starting tree into a new folder. A task need not have one.
func (t Task) SetUp() (string, error) {
	dir, err := os.MkdirTemp("", "hame-eval-"+t.Name+"-")
	if err != nil {
		return "", err
	}
	tree := filepath.Join(t.Dir, treeDir)
	if _, err := os.Stat(tree); err == nil {
		if err := os.CopyFS(dir, os.DirFS(tree)); err != nil {
			return "", errors.Join(err, os.RemoveAll(dir))
		}
	}
	return filepath.EvalSymlinks(dir)
}

// Check runs the task's check on the work in dir, with $TASK_DIR naming the
// task's folder. That runs the agent's code, so it is confined too if it was.
func (t Task) Check(ctx context.Context, dir string, confined bool) (passed bool, output string, err error) {
	script, err := settings.ReadFile(filepath.Join(t.Dir, checkFile), maxCheck)
	if err != nil {
		return false, "", err
	}
	var h host.Host
	if dirs := (host.Dirs{Workspace: dir, Start: dir}); confined {
		h, err = sandbox.New(sandbox.Config{Dirs: dirs, Readable: []string{t.Dir}})
	} else {
		h, err = host.NewLocal(dir)
	}
	if err != nil {
		return false, "", err
	}
	defer h.Close()
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	plain := strings.ReplaceAll(strings.TrimPrefix(string(script), "\ufeff"), "\r\n", "\n")
	code, output, err := command.Run(ctx, h, host.Command{Args: []string{"bash", "-ec", plain}, Dir: dir, Env: []string{"TASK_DIR=" + t.Dir}})
	return err == nil && code == 0, text.Clip(output, 2000, ""), err
}
