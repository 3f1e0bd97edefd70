// Package explain answers, from a session's log alone, what the model saw at any
// step and why each thing happened.
package explain

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/model/share"
	"github.com/hame/hame/internal/model/texttools"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/session"
)

// cacheLife is how long most providers keep an unused prefix.
const cacheLife = 5 * time.Minute

// Request is a request that was sent, with the state that it was projected from.
type Request struct {
	*session.Requested
	State *session.State
}

// ErrDiffers says that a rebuilt body is not the one that was sent.
var ErrDiffers = errors.New("the rebuilt request does not match the logged hash")

// Encode writes the body again, and checks it against the logged hash.
func (r Request) Encode(w io.Writer) error {
	if r.Hash == "" {
		return errors.New("its model does not show the bodies that it sends, so no hash was logged")
	}
	encoder, err := encoderOf(r.State.Model)
	if err != nil {
		return fmt.Errorf("this release cannot rebuild the request: %w", err)
	}
	sum := sha256.New()
	if err := encoder.Encode(io.MultiWriter(w, sum), session.Project(r.State, r.Edit)); err != nil {
		return err
	}
	if got := fmt.Sprintf("%x", sum.Sum(nil)); got != r.Hash {
		return fmt.Errorf("%w (%.12s, not %.12s): the log was changed, or this release builds requests in another way", ErrDiffers, got, r.Hash)
	}
	return nil
}

// Body returns the body exactly as it was sent, or an error.
func (r Request) Body() ([]byte, error) {
	var body bytes.Buffer
	if err := r.Encode(&body); err != nil {
		return nil, fmt.Errorf("step %d: %w", r.Step, err)
	}
	return body.Bytes(), nil
}

func encoderOf(model session.ModelSet) (encoder llm.Encoder, err error) {
	encoder = (llmtest.Encoder{})
	if model.Info.Encoder != llmtest.New().Facts.Encoder {
		encoder, err = provider.Encoder(model.Info)
		if err != nil {
			return nil, err
		}
	}
	if model.Prompted {
		encoder = texttools.Encoder(encoder, model.Info)
	}
	return encoder, nil
}

// step is all that happened from one step's first request to the next step's.
// Of several requests for one step, the last is the one that was answered.
type step struct {
	Request
	time   time.Time
	before *Request // that of the step before
	// causes are the events since then that keep the request from extending it.
	causes    []session.Event
	idle      time.Duration
	reply     *session.Replied
	replyItem string
	events    []session.Event // after the request
}

// history is session.History without the values that tools keep. Nothing here reads
// them, and the fold copies them all whenever one changes.
func history(ctx context.Context, store session.Store, id string) iter.Seq2[session.Moment, error] {
	return session.History(ctx, withoutValues{store}, id)
}

type withoutValues struct{ session.Store }

func (s withoutValues) Read(ctx context.Context, id string, after int64) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		for e, err := range s.Store.Read(ctx, id, after) {
			if _, isValue := e.Data.(*session.Stored); isValue {
				e.Data = &session.Unknown{Name: e.Data.Type()}
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

// steps yields the steps of a history in order.
func steps(moments iter.Seq2[session.Moment, error], id string) iter.Seq2[*step, error] {
	return func(yield func(*step, error) bool) {
		var open *step
		var causes []session.Event
		var workflow workflowSteps
		for m, err := range moments {
			if err != nil {
				yield(nil, err)
				return
			}
			if m.After.Created.Workflow != "" {
				workflow.add(id, m)
				continue
			}
			if request, ok := requestAt(m, open); ok {
				next := open.followedBy(request, m.Time, causes)
				if open != nil && open.Step != next.Step && !yield(open, nil) {
					return
				}
				open = next
				causes = nil
			}
			switch d := m.Data.(type) {
			case *session.Compacted, *session.Configured, *session.ModelSet, *session.Rewound:
				causes = append(causes, m.Event)
			case *session.Replied:
				if open != nil && m.Origin == session.FromModel {
					open.reply = d
					open.replyItem = itemID(m.Seq)
				}
			}
			if open != nil {
				open.events = append(open.events, m.Event)
			}
		}
		if open != nil {
			yield(open, nil)
		}
		for _, s := range workflow.all {
			if !yield(s, nil) {
				return
			}
		}
	}
}

// requestAt returns the request of a moment. A reply that middleware gave in the
// model's place had none, but is a step all the same.
func requestAt(m session.Moment, open *step) (Request, bool) {
	switch d := m.Data.(type) {
	case *session.Requested:
		return Request{d, m.Before}, true
	case *session.Replied:
		if m.Share() != "" && (open == nil || open.Step != m.After.Steps) {
			return Request{&session.Requested{Step: m.After.Steps}, m.Before}, true
		}
	}
	return Request{}, false
}

// followedBy returns the step of the next request, which may be another try at this one.
func (s *step) followedBy(request Request, at time.Time, causes []session.Event) *step {
	next := &step{Request: request, time: at, causes: causes}
	switch {
	case s == nil:
	case s.Step == request.Step:
		next.before = s.before
		next.events = s.events // A rewind or a fork may lie between two tries.
		next.causes = append(s.causes, causes...)
		next.idle = s.idle + at.Sub(s.time)
	default:
		next.before = new(s.Request)
		next.idle = at.Sub(s.lastUse())
	}
	return next
}

// lastUse is when the step's request was last sent, if only to keep the cache warm.
func (s *step) lastUse() time.Time {
	for _, e := range slices.Backward(s.events) {
		if d, ok := e.Data.(*session.Spent); ok && d.Purpose == session.KeepWarm && e.Origin.Kind() != session.FromSubagent {
			return e.Time
		}
	}
	return s.time
}

// breaks says why the provider's cache could not serve all of the step before.
func (s *step) breaks() (reasons []string) {
	if s.before == nil {
		return nil
	}
	for _, e := range s.causes {
		switch d := e.Data.(type) {
		case *session.Configured:
			reasons = append(reasons, d.Reason)
		case *session.ModelSet:
			if was := s.before.State.Model; was.Info.Name() != d.Info.Name() {
				reasons = append(reasons, "the model changed from "+was.Info.Name()+" to "+d.Info.Name())
			} else if was.Effort != d.Effort || was.Prompted != d.Prompted {
				reasons = append(reasons, "the effort, or the way that tools are offered, changed")
			}
		case *session.Compacted:
			if d.Rule != share.Rule {
				reasons = append(reasons, narrate.News(e))
			}
		default:
			reasons = append(reasons, narrate.News(e))
		}
	}
	if was, now := s.before.Edit, s.Edit; was.System != now.System || fmt.Sprint(was.Hide) != fmt.Sprint(now.Hide) || was.Note != "" {
		reasons = append(reasons, "middleware edited this request or the one before")
	}
	if s.idle > cacheLife && (s.reply == nil || s.reply.Usage.CacheRead == 0) {
		reasons = append(reasons, fmt.Sprintf("%v had passed since it was last used, and most caches last %v", s.idle.Round(time.Second), cacheLife))
	}
	return slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" })
}
