package hame

import (
	"context"

	"github.com/hame/hame/session"
)

// Gate decides whether a call may run. Every call passes every gate just
// before it runs, whoever made it, and the strictest verdict wins. A call that
// no gate objects to runs. A call may be judged more than once, and its Run is
// nil when a stored session is replayed.
type Gate interface {
	Check(ctx context.Context, c *Call) session.Decision
}

// GateFunc is a function as a Gate.
type GateFunc func(ctx context.Context, c *Call) session.Decision

// Check implements Gate.
func (f GateFunc) Check(ctx context.Context, c *Call) session.Decision { return f(ctx, c) }
