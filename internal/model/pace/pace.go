// Package pace lets whoever drives a run hold back each of its model requests:
// those of retries, summaries, monitors and subagents too.
package pace

import "context"

type key struct{}

// With returns a context under which each request first calls wait.
func With(ctx context.Context, wait func(context.Context) error) context.Context {
	return context.WithValue(ctx, key{}, wait)
}

// Wait returns when a request may be sent.
func Wait(ctx context.Context) error {
	if wait, ok := ctx.Value(key{}).(func(context.Context) error); ok {
		return wait(ctx)
	}
	return nil
}
