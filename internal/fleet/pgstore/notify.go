package pgstore

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// Poll is how often a listener should look by itself, in case a connection has
// died in silence.
const Poll = 15 * time.Second

// MaxDelta is the most bytes of a delta, which leaves a notification room for the rest.
const MaxDelta = 7500

// channel hands the notifications of one LISTEN to each session's subscribers.
// A payload is the session's id, a slash, and the news.
type channel struct {
	name  string
	start sync.Once

	mu          sync.Mutex
	subscribers map[string][]chan string
}

// Heads gives a session's last Seq, in decimal, whenever it grows, and "" when
// there may be other news. A reader that falls behind loses some.
func (s *Store) Heads(id string) (heads <-chan string, stop func()) {
	return s.subscribe(&s.heads, id, 16)
}

// Deltas gives what is published for a session, and "" where some may be lost.
func (s *Store) Deltas(id string) (deltas <-chan string, stop func()) {
	return s.subscribe(&s.deltas, id, 256)
}

// Delta is a piece of news that is never stored.
type Delta struct{ Session, Text string }

// Publish sends deltas to whoever listens now. It makes one attempt.
func (s *Store) Publish(ctx context.Context, deltas []Delta) error {
	payloads := make([]string, len(deltas))
	for i, d := range deltas {
		// The number is there because PostgreSQL folds equal payloads into one.
		payloads[i] = d.Session + "/" + d.Text + "\x01" + strconv.Itoa(i)
	}
	_, err := s.pool.Exec(ctx, `SELECT pg_notify($1, p) FROM unnest($2::text[]) p`, s.deltas.name, payloads)
	return err
}

func (s *Store) subscribe(c *channel, id string, backlog int) (<-chan string, func()) {
	news := make(chan string, backlog)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start.Do(func() {
		c.subscribers = map[string][]chan string{}
		s.listeners.Go(func() { s.keepListening(c) })
	})
	c.subscribers[id] = append(c.subscribers[id], news)
	return news, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.subscribers[id] = slices.DeleteFunc(c.subscribers[id], func(other chan string) bool { return other == news })
		if len(c.subscribers[id]) == 0 {
			delete(c.subscribers, id)
		}
	}
}

func (s *Store) keepListening(c *channel) {
	for {
		s.listen(c)
		select {
		case <-time.After(250 * time.Millisecond):
		case <-s.life.Done():
			return
		}
	}
}

// listen returns when its connection fails.
func (s *Store) listen(c *channel) {
	conn, err := pgx.ConnectConfig(s.life, s.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer conn.Close(s.life)
	if _, err := conn.Exec(s.life, "LISTEN "+c.name); err != nil {
		return
	}
	c.mu.Lock()
	for id := range c.subscribers {
		c.tell(id, "")
	}
	c.mu.Unlock()
	for {
		n, err := conn.WaitForNotification(s.life)
		if err != nil {
			return
		}
		payload, _, _ := strings.Cut(n.Payload, "\x01")
		id, news, _ := strings.Cut(payload, "/")
		c.mu.Lock()
		c.tell(id, news)
		c.mu.Unlock()
	}
}

func (c *channel) tell(id, news string) {
	for _, subscriber := range c.subscribers[id] {
		select {
		case subscriber <- news:
		default:
		}
	}
}
