package client

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"strconv"

	"github.com/tmaxmax/go-sse"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

const (
	maxEvent = 64 << 20
	// reconnects in a row take about a minute.
	reconnects = 16
)

// Watch yields a session's events after a Seq, with no gap and no repeat, and its
// live deltas, until ctx ends. If the stream breaks it connects again, and gives up
// after a minute without the server. An error is the last thing yielded.
func (c *Client) Watch(ctx context.Context, id string, after int64) iter.Seq2[hame.Update, error] {
	return func(yield func(hame.Update, error) bool) {
		for attempt := 0; ; attempt++ {
			header := http.Header{"Last-Event-Id": {strconv.FormatInt(after, 10)}}
			response, err := c.send(ctx, http.MethodGet, path(id, "/events"), header, nil)
			refusal, final := errors.AsType[*Error](err)
			final = final && refusal.Status < http.StatusInternalServerError
			if err == nil {
				var stopped bool
				stopped, err = follow(response, id, &after, yield)
				if stopped {
					return
				}
				attempt = 0
				final = err != nil
			}
			if final || attempt == reconnects || !pause(ctx, attempt) {
				yield(hame.Update{}, errors.Join(err, context.Cause(ctx)))
				return
			}
		}
	}
}

// follow reads one stream. A broken connection is no error.
func follow(response *http.Response, id string, after *int64, yield func(hame.Update, error) bool) (stopped bool, _ error) {
	defer response.Body.Close()
	for message, err := range sse.Read(response.Body, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		if err != nil {
			break
		}
		u := hame.Update{Session: id}
		data := []byte(message.Data)
		switch message.Type {
		case "":
			if len(data) == 0 {
				continue
			}
			if err = json.Unmarshal(data, &u.Event); err == nil {
				*after = u.Event.Seq
			}
		case "delta":
			err = json.Unmarshal(data, &u.Delta)
		case "error":
			failure := &Error{Status: http.StatusInternalServerError}
			err = errors.Join(failure, json.Unmarshal(data, failure))
		default:
			continue
		}
		if err != nil {
			return false, err
		}
		if !yield(u, nil) {
			return true, nil
		}
	}
	return false, nil
}

// Wait returns once the session has stopped working, or needs an answer.
func (c *Client) Wait(ctx context.Context, id string) (*Session, error) {
	works := func(s *Session) bool {
		return s.Status == session.Running && len(s.Pending) == 0 || s.Status == session.Done && s.Queued > 0
	}
	s, err := c.Get(ctx, id)
	if err != nil || !works(s) {
		return s, err
	}
	for u, err := range c.Watch(ctx, id, s.Seq) {
		if err != nil {
			return nil, err
		}
		if u.Event == nil {
			continue
		}
		switch d := u.Event.Data.(type) {
		case *session.Asked:
			if !d.Live {
				continue // the run pauses next
			}
		case *session.Ended:
		default:
			continue
		}
		s, err = c.Get(ctx, id)
		if err != nil || !works(s) {
			return s, err
		}
	}
	return s, context.Cause(ctx)
}
