package sandbox

import (
	"context"
	"slices"
	"sync"

	"github.com/hame/hame/internal/files/journal"
)

// recording says where commands' changes are saved before they are made.
type recording struct {
	mu sync.Mutex
	journal.Recording
}

func (r *recording) get() journal.Recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Recording
}

// Records reports whether the sandbox sees each change that a command makes, so
// that Record works. It starts the sandbox if need be.
func (s *Sandbox) Records() bool {
	s.Status()
	confined := s.confined.Load()
	return confined != nil && (*confined).guards() == byWatching
}

// Record is how package harness keeps a way back from commands. It seals the journal
// that they write, and begins the next. busy says that processes go on.
func (s *Sandbox) Record(next journal.Recording) (summary journal.Summary, busy bool) {
	s.recording.mu.Lock()
	s.recording.Recording = next
	s.recording.mu.Unlock()
	if confined := s.confined.Load(); confined != nil {
		return (*confined).nextSpan(next)
	}
	return summary, false
}

func (s *Sandbox) recordedRoots(r journal.Recording) []string {
	return slices.DeleteFunc(slices.Clone(s.layout().writable), func(root string) bool { return slices.Contains(r.Except, root) })
}

// resolveRisk decides about a change that could not be taken back.
func (s *Sandbox) resolveRisk(ctx context.Context, risk *journal.Risk) journal.Verdict {
	verdict := s.recording.get().Resolve(ctx, risk)
	if verdict == journal.Refuse {
		s.blocks.addOn("no way back", risk.Error()+"; so the change was refused, since it could not be undone. If it is needed, "+askOutside)
	}
	return verdict
}
