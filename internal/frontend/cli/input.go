package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/llm"
)

const (
	// maxInput bounds piped input and each attachment, and maxAttached all those.
	maxInput    = 32 << 20
	maxAttached = 64 << 20
	// A pipe that is not needed for the prompt may stay silent for firstWait at
	// its start, and for laterWait once it has given something.
	firstWait = 2 * time.Second
	laterWait = 15 * time.Second
)

// input gathers the prompt, piped input, attachments and schema.
func (a *app) input(ctx context.Context, f *runFlags, prompt string) (in hame.Input, err error) {
	in.Attachments, err = attachments(f.attach)
	if err != nil {
		return in, err
	}
	in.Schema, err = readSchema(f.schema)
	if err != nil {
		return in, err
	}
	resuming := f.session != sessionChoice{}
	piped, err := a.piped(ctx, prompt == "-" || (prompt == "" && !resuming))
	if err != nil {
		return in, err
	}
	if prompt != "-" {
		in.Text = prompt
	}
	if len(piped) > 0 {
		part, err := media.Part("standard input", piped)
		switch {
		case err != nil:
			return in, err
		case part.Kind != llm.KindText:
			in.Attachments = append(in.Attachments, part)
		case in.Text == "":
			in.Text = part.Text
		default:
			in.Text += "\n\n" + part.Text
		}
	}
	if strings.TrimSpace(in.Text) == "" && in.Attachments == nil && !resuming {
		return in, errors.New(`there is no prompt: try hame run "explain this project", or pipe one in`)
	}
	return in, nil
}

func attachments(paths []string) (parts []llm.Part, err error) {
	total := 0
	for _, path := range paths {
		data, err := readGiven(path, maxInput)
		total += len(data)
		if total > maxAttached {
			return nil, fmt.Errorf("the attachments together are larger than the limit of %d MiB; name the files in the prompt instead", maxAttached>>20)
		}
		var part llm.Part
		if err == nil {
			part, err = media.Part(filepath.Base(path), data)
		}
		if err != nil {
			return nil, fmt.Errorf("--attach: %w", err)
		}
		if part.Kind == llm.KindText {
			part.Text = fmt.Sprintf("\n\n<attachment name=%q>\n%s\n</attachment>", path, part.Text)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// readGiven reads a file named on the command line, which may be a pipe.
func readGiven(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return settings.ReadAll(path, file, limit)
}

func readSchema(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readGiven(path, settings.MaxSize)
	if err == nil && len(data) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	if err == nil {
		data, err = settings.ToJSON(path, data)
	}
	if err == nil {
		if checker, problem := schema.Compile(data); problem != nil {
			err = fmt.Errorf("%s is not a JSON Schema: %w", path, problem)
		} else if name := checker.UnknownType(); name != "" {
			err = fmt.Errorf("%s has the type %q; the types are object, array, string, number, integer, boolean and null", path, name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("--schema: %w", err)
	}
	return data, nil
}

// piped reads standard input if it is a pipe or a file. Unless the prompt must
// come from it, a pipe that stays open and silent is given up on.
func (a *app) piped(ctx context.Context, needed bool) ([]byte, error) {
	if info, err := a.stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return nil, nil
	}
	chunks := make(chan []byte)
	done := make(chan error, 1)
	go func() {
		_, err := io.Copy(chunkWriter(chunks), io.LimitReader(a.stdin, maxInput+1))
		done <- err
	}()
	var data []byte
	for wait := firstWait; ; wait = laterWait {
		var silence <-chan time.Time
		if !needed {
			silence = time.After(wait)
		}
		select {
		case chunk := <-chunks:
			data = append(data, chunk...)
		case err := <-done:
			if len(data) > maxInput {
				return nil, fmt.Errorf("standard input is larger than the limit of %d MiB; save it to a file, and name that in the prompt", maxInput>>20)
			}
			return data, err
		case <-silence:
			a.say(fmt.Sprintf("stdin is open but gave nothing for %v, so the run starts without more; use </dev/null not to wait", wait))
			return data, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

type chunkWriter chan<- []byte

func (w chunkWriter) Write(p []byte) (int, error) {
	w <- append([]byte(nil), p...)
	return len(p), nil
}
