package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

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
