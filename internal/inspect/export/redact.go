package export

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hame/hame/session"
)

// Redacted copies logs without their secrets. That must come before any text is
// cut to a preview, since half a secret would not be recognised.
func (s Source) Redacted(ctx context.Context, ids ...string) (session.Store, error) {
	var events []session.Event
	var ends []int
	for _, id := range ids {
		for e, err := range s.Store.Read(ctx, id, 0) {
			if err != nil {
				return nil, err
			}
			events = append(events, e)
		}
		ends = append(ends, len(events))
	}
	masked, changed, err := s.redactAll(ctx, events)
	if err == nil && changed {
		// A value that was recognised late, by its name, may have stood bare before.
		masked, _, err = s.redactAll(ctx, events)
	}
	copied := &session.Memory{}
	start := 0
	for i := 0; i < len(ids) && err == nil; i++ {
		err = copied.Append(ctx, ids[i], 0, masked[start:ends[i]])
		start = ends[i]
	}
	return copied, err
}

// redactAll uses every core, since looking for secrets is most of an export's work.
func (s Source) redactAll(ctx context.Context, events []session.Event) (masked []session.Event, changed bool, _ error) {
	const batchSize = 256
	var found atomic.Bool
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	masked = slices.Clone(events)
	for batch := range slices.Chunk(masked, batchSize) {
		group.Go(func() error {
			for i := range batch {
				if err := s.redact(&batch[i], &found); err != nil {
					return fmt.Errorf("redacting event %d: %w", batch[i].Seq, err)
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return masked, found.Load(), err
}

func (s Source) redact(e *session.Event, found *atomic.Bool) error {
	if !hasText(e.Data) {
		return nil
	}
	line, err := e.MarshalJSON()
	if err != nil {
		return err
	}
	masked := s.Redact(string(line))
	if masked == string(line) {
		return nil
	}
	found.Store(true)
	err = e.UnmarshalJSON([]byte(masked))
	if _, inFile := errors.AsType[base64.CorruptInputError](err); inFile {
		return e.UnmarshalJSON(withoutMaskedFiles(masked))
	}
	return err
}

// withoutMaskedFiles empties each image or document whose Base64 had something masked in it.
func withoutMaskedFiles(event string) []byte {
	masked := regexp.MustCompile(`("media_type":"[^"]*","data":")[A-Za-z0-9+/=]*\[[^"]*"`)
	return masked.ReplaceAll([]byte(event), []byte(`$1"`))
}

// hasText is false for the frequent events that hold only ids, hashes and numbers.
func hasText(data session.Data) bool {
	switch d := data.(type) {
	case *session.CallStarted, *session.Passed:
		return false
	case *session.Requested:
		return d.Edit.System != "" || d.Edit.Note != ""
	}
	return true
}
