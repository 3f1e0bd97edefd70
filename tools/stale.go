package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
)

// refusedPrefix and a path name the session's value that holds the step whose refusal
// showed the file. The model wrote that step's other calls before it saw the text.
const refusedPrefix = "refused:"

// maxStaleShown bounds the file that a refusal shows. Of a larger one the model needs only a part.
const maxStaleShown = 16 << 10

// staleError says that someone else has changed a file since the model read it.
type staleError struct{ file *change }

func (e *staleError) Error() string { return e.refusal() + "; read it again first" }

func (e *staleError) refusal() string {
	return e.file.shownPath + " has changed since you read it, so nothing was written"
}

func checkFresh(c *hame.Call, ch *change) error {
	sum := seen(c, ch.path)
	if sum == "" {
		return nil
	}
	var step int
	if c.Run.Get(refusedPrefix+ch.path, &step) && step == c.Run.State().Steps {
		return fmt.Errorf("%s has changed since you read it, so nothing was written; its text is in an earlier result of this step", ch.shownPath)
	}
	if sum != digest(ch.old) {
		return &staleError{ch}
	}
	return nil
}

// refuseStale shows a small file as it is now, which saves the step of reading it.
func refuseStale(ctx context.Context, c *hame.Call, stale *staleError) (hame.Output, error) {
	ch := stale.file
	if !offersRead(c) || !isText(ch.old, ch.oldEncoding) || len(ch.old) > min(maxStaleShown, room(c)/2) {
		return hame.Output{}, stale
	}
	held, err := c.Run.CallTool(ctx, "read", map[string]any{"path": ch.argument()})
	if err != nil || held.Failed {
		return hame.Output{}, errors.Join(stale, err)
	}
	refusal := stale.refusal() + ". It now holds:\n" + text.Fenced("", held.Text) + "\nMake your change again if it still fits, and keep what is new."
	out := hame.Output{Text: refusal, Failed: true, Origin: held.Origin, Details: details{Refusal: stale.refusal()}}
	return out, c.Run.Set(refusedPrefix+ch.path, c.Run.State().Steps)
}

func offersRead(c *hame.Call) bool {
	return slices.ContainsFunc(c.Run.Setup().Tools, func(t hame.Tool) bool { return t.Name == "read" })
}
