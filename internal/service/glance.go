package service

import (
	"context"
	"os"
	"path/filepath"

	"github.com/hame/hame/session"
)

// Glance is a session that works or waits in some process.
type Glance struct {
	Session string
	// Question is the id of the first that waits, or "".
	Question string
}

// glanceAt is zero for a session at rest.
func glanceAt(id string, state *session.State) Glance {
	if pending := state.Pending(); len(pending) > 0 {
		return Glance{id, pending[0].ID}
	}
	if state.Run.Status == session.Running {
		return Glance{Session: id}
	}
	return Glance{}
}

// Glances asks each process that has a session open. Unlike an Overview it reads no log,
// so it costs next to nothing.
func (l *Local) Glances(ctx context.Context) (all []Glance) {
	dir := filepath.Dir(socketOf(l.harness, "any"))
	sockets, _ := os.ReadDir(dir) // There is none before the first session.
	for _, entry := range sockets {
		g, err := visitAt(ctx, l.harness, filepath.Join(dir, entry.Name()), "", false, nil)
		if err != nil {
			continue
		}
		if glance := get[Glance](g, "Glance"); glance.Session != "" {
			all = append(all, glance)
		}
		g.close()
	}
	return all
}
