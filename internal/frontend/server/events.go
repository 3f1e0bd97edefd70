package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"sync"
	"time"

	"github.com/hame/hame"
)

// heartbeat keeps proxies from closing a quiet stream, and finds dead readers.
const heartbeat = 15 * time.Second

// events streams a session. An event's id is its Seq; a delta has none.
func (s *Server) events(x *exchange) error {
	after, follow, err := streamOptions(x.r)
	if err != nil {
		return err
	}
	ctx, out, end := s.openStream(x, follow)
	defer end()
	updates := s.stored(ctx, x.id, after)
	if follow {
		updates = s.sessions.Watch(ctx, s.config.Service, x.id, after)
	}
	for u, err := range updates {
		if err != nil && ctx.Err() == nil {
			s.config.Log.Error("stream failed", "session", x.id, "error", err)
			_ = out.send("event: error\n", problemOf(err)) // the stream ends either way
		}
		if err != nil || out.update(u) != nil {
			break
		}
	}
	return nil
}

// openStream begins a response of server-sent events. Its context ends when the reader
// or the server goes. A live stream is flushed at each write.
func (s *Server) openStream(x *exchange, live bool) (_ context.Context, _ *stream, end func()) {
	ctx, cancel := context.WithCancel(x.ctx)
	release := context.AfterFunc(s.streams, cancel)
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.w.Header().Set("X-Accel-Buffering", "no")
	out := &stream{w: x.w}
	var beating sync.WaitGroup
	if live {
		out.flush = x.w.(http.Flusher).Flush
		out.flush()
		beating.Go(func() { out.heartbeat(ctx, cancel) })
	}
	return ctx, out, func() {
		release()
		cancel()
		beating.Wait()
	}
}

func streamOptions(r *http.Request) (after int64, follow bool, err error) {
	query := r.URL.Query()
	for _, name := range []string{"after", "follow"} {
		if len(query[name]) > 1 {
			return 0, false, invalid("give %s once", name)
		}
	}
	for _, value := range append(query["after"], r.Header.Values("Last-Event-ID")...) {
		after, err = number("after or Last-Event-ID", value)
		if err != nil {
			return 0, false, err
		}
	}
	if value := query.Get("follow"); query.Has("follow") && value != "true" && value != "false" {
		return 0, false, invalid("follow must be true or false")
	}
	return after, query.Get("follow") != "false", nil
}

func (s *Server) stored(ctx context.Context, id string, after int64) iter.Seq2[hame.Update, error] {
	return func(yield func(hame.Update, error) bool) {
		for e, err := range s.config.Store.Read(ctx, id, after) {
			if !yield(hame.Update{Session: id, Event: &e}, err) {
				return
			}
		}
	}
}

// stream writes server-sent events.
type stream struct {
	mu    sync.Mutex
	w     io.Writer
	flush func() // nil if the stream ends by itself
}

func (s *stream) update(u hame.Update) error {
	if u.Event != nil {
		return s.send(fmt.Sprintf("id: %d\n", u.Event.Seq), u.Event)
	}
	return s.send("event: delta\n", u.Delta)
}

func (s *stream) send(head string, value any) error {
	data, err := json.Marshal(value) // always one line
	if err != nil {
		return err
	}
	return s.write(head + "data: " + string(data) + "\n\n")
}

func (s *stream) write(lines string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := io.WriteString(s.w, lines)
	if err == nil && s.flush != nil {
		s.flush()
	}
	return err
}

func (s *stream) heartbeat(ctx context.Context, gone func()) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if s.write(":\n\n") != nil {
				gone()
			}
		case <-ctx.Done():
			return
		}
	}
}
