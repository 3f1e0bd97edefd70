package fleet

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hame/hame/internal/service"
)

// The limits of a file of tasks.
const (
	maxLine  = 4 << 20
	maxTasks = 100_000
	maxTotal = 512 << 20 // They are all held in memory.
)

// Task is one line of a file of tasks.
type Task struct {
	// ID names the task within its batch.
	ID     string          `json:"id"`
	Prompt string          `json:"prompt"`
	Schema json.RawMessage `json:"schema,omitempty"`
	// Model, Verify and Attempts take the place of the flags.
	Model    string `json:"model,omitempty"`
	Verify   string `json:"verify,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	Source
}

func (t Task) message() *service.Message { return &service.Message{Text: t.Prompt, Schema: t.Schema} }

// ReadTasks reads JSON Lines, and checks every task before any can start. Folders
// are relative to dir. It also returns a digest, which names the batch.
func ReadTasks(r io.Reader, dir string) (tasks []Task, digest string, err error) {
	limited := &io.LimitedReader{R: r, N: maxTotal + 1}
	lines := bufio.NewScanner(limited)
	sum := sha256.New()
	seen := map[string]int{}
	lines.Buffer(nil, maxLine)
	plain := regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$`)
	n := 1
	for ; lines.Scan() && limited.N > 0; n++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("//")) {
			continue
		}
		t, err := readTask(line, dir)
		if t.ID == "" {
			t.ID = fmt.Sprint(len(tasks) + 1)
		}
		switch {
		case err != nil:
		case !plain.MatchString(t.ID):
			err = errors.New(`"id" must be up to 100 letters, digits, dots, dashes and underscores`)
		case seen[strings.ToLower(t.ID)] != 0:
			err = fmt.Errorf("line %d has the id %q too", seen[strings.ToLower(t.ID)], t.ID)
		case len(tasks) == maxTasks:
			err = fmt.Errorf("a file may have %d tasks; split it", maxTasks)
		}
		if err != nil {
			return nil, "", fmt.Errorf("line %d: %w", n, err)
		}
		seen[strings.ToLower(t.ID)] = n
		tasks = append(tasks, t)
		_ = json.NewEncoder(sum).Encode(t) // it was JSON a moment ago
	}
	if limited.N == 0 {
		return nil, "", fmt.Errorf("it is larger than %d MB; split it", maxTotal>>20)
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, "", fmt.Errorf("line %d: it is longer than %d MB", n, maxLine>>20)
	} else if err != nil {
		return nil, "", err
	} else if len(tasks) == 0 {
		return nil, "", errors.New(`there is no task; give one a line, such as {"prompt": "…"}`)
	}
	return tasks, fmt.Sprintf("%.4x", sum.Sum(nil)), nil
}

func readTask(line []byte, dir string) (Task, error) {
	var read struct {
		Task
		ID json.RawMessage `json:"id"` // a string, or a number
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&read)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field == "" {
		return Task{}, fmt.Errorf("it is a JSON %s; give one object a line", wrong.Value)
	} else if ok {
		return Task{}, fmt.Errorf("%q must be a %s", wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:], wrong.Type)
	} else if err != nil {
		return Task{}, fmt.Errorf("it should be one JSON object in UTF-8, with id, prompt, git, ref, dir, shared, model, verify, attempts or schema: %w", err)
	} else if rest := bytes.Trim(line[decoder.InputOffset():], ", \t"); len(rest) > 0 {
		return Task{}, errors.New("there is more after the task; give each its own line")
	}
	t := read.Task
	if read.ID != nil && json.Unmarshal(read.ID, &t.ID) != nil {
		t.ID = string(read.ID)
	}
	if strings.TrimSpace(t.Prompt) == "" {
		return t, errors.New(`"prompt" is missing`)
	}
	if err := errors.Join(t.message().Check(), t.Check()); err != nil {
		return t, err
	}
	if strings.HasPrefix(t.Git, ".") {
		t.Git = filepath.Join(dir, t.Git)
	}
	if t.Dir == "" {
		return t, nil
	}
	if !filepath.IsAbs(t.Dir) {
		t.Dir = filepath.Join(dir, t.Dir)
	}
	if info, err := os.Stat(t.Dir); err != nil || !info.IsDir() {
		return t, fmt.Errorf("%s is not a folder", t.Dir)
	}
	return t, nil
}
