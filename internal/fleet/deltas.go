package fleet

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/internal/service"
)

// A worker publishes what has gathered every deltaPause, and loses what exceeds
// deltaBacklog.
const (
	deltaPause   = 50 * time.Millisecond
	deltaBacklog = 4096
)

// Subscribe implements service.Service.
func (s *Service) Subscribe(id string) (<-chan service.Delta, func()) {
	texts, unsubscribe := s.Store.Deltas(id)
	deltas := make(chan service.Delta)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer unsubscribe()
		for {
			var d service.Delta
			select {
			case text := <-texts:
				if json.Unmarshal([]byte(text), &d) != nil {
					continue
				}
			case <-ctx.Done():
				return
			}
			select {
			case deltas <- d:
			case <-ctx.Done():
			}
		}
	}()
	return deltas, cancel
}

// observer returns the Observe of one session and its subagents.
func (w *Worker) observer() func(hame.Update) {
	var heads sync.Map // a session's id to its last Seq
	return func(u hame.Update) {
		if u.Event != nil {
			heads.Store(u.Session, u.Event.Seq)
			return
		}
		head, _ := heads.Load(u.Session)
		after, _ := head.(int64)
		if text, err := json.Marshal(service.Delta{Delta: *u.Delta, After: after}); err == nil && len(text) <= pgstore.MaxDelta {
			select {
			case w.deltas <- pgstore.Delta{Session: u.Session, Text: string(text)}:
			default:
			}
		}
	}
}

func (w *Worker) publish(ctx context.Context) {
	for {
		select {
		case first := <-w.deltas:
			batch := []pgstore.Delta{first}
			for range len(w.deltas) {
				batch = append(batch, <-w.deltas)
			}
			bounded, cancel := context.WithTimeout(ctx, time.Second)
			_ = w.Store.Publish(bounded, batch) // the log has all of it in the end
			cancel()
			time.Sleep(deltaPause)
		case <-ctx.Done():
			return
		}
	}
}
