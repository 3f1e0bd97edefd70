package server

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

const maxFollowed = 250

// update is one message of a stream of many sessions.
type update struct {
	Session string         `json:"session"`
	Event   *session.Event `json:"event,omitempty"`
	Delta   *hame.Delta    `json:"delta,omitempty"`
	SoFar   bool           `json:"so_far,omitempty"`
	Problem *problem       `json:"problem,omitempty"`
}

// updates streams many sessions at once, since a browser has only six connections to a server.
func (s *Server) updates(x *exchange) error {
	wanted, err := followed(x.r)
	if err != nil {
		return err
	}
	ctx, out, end := s.openStream(x, true)
	defer end()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var all sync.WaitGroup
	for id, after := range wanted {
		all.Go(func() {
			if s.follow(ctx, out, id, after) != nil {
				cancel() // The client connects again, and so misses nothing.
			}
		})
	}
	all.Wait()
	return nil
}

// followed reads each session's name, and the seq after which to start.
func followed(r *http.Request) (wanted map[string]int64, err error) {
	values := r.URL.Query()["session"]
	if len(values) == 0 || len(values) > maxFollowed {
		return nil, invalid("give session=NAME:SEQ from 1 to %d times", maxFollowed)
	}
	wanted = map[string]int64{}
	for _, value := range values {
		id, after, _ := strings.Cut(value, ":")
		if wanted[id], err = number("the SEQ of session=NAME:SEQ", after); err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

// follow sends one session's updates. One that cannot be read does not end the others.
func (s *Server) follow(ctx context.Context, out *stream, id string, after int64) error {
	report := func(err error) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		p := problemOf(err)
		if p.status == http.StatusInternalServerError {
			s.config.Log.Error("stream failed", "session", id, "error", err)
			return err
		}
		return out.send("", update{Session: id, Problem: &p})
	}
	if err := s.sessions.Check(ctx, id); err != nil {
		return report(err)
	}
	for u, err := range s.sessions.Follow(ctx, s.config.Service, id, after) {
		if err != nil {
			return report(err)
		}
		if err := out.send("", update{Session: id, Event: u.Event, Delta: u.Delta, SoFar: u.SoFar}); err != nil {
			return err
		}
	}
	return nil
}
