package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// Forwarding is a Local that also serves the sessions which the user's other processes have open.
type Forwarding struct {
	*Local

	relayMu sync.Mutex
	relays  map[string]*relay
}

// Forward returns the service of a server on the user's own machine.
func Forward(l *Local) *Forwarding { return &Forwarding{Local: l, relays: map[string]*relay{}} }

// route gives a command to this process or, if another has the session open, to that.
// Unless it only holds the session back, it must fit the server's policy there too.
func (f *Forwarding) route(ctx context.Context, id string, holdsBack bool, do func(commands) error) error {
	for deadline := time.Now().Add(handOver); ; time.Sleep(20 * time.Millisecond) {
		busy := do(f.Local)
		if !errors.Is(busy, session.ErrBusy) || socketOf(f.harness, id) == "" {
			return busy
		}
		err := f.forward(ctx, id, holdsBack, do)
		if !errors.Is(err, ErrGone) {
			return err
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			return busy
		}
	}
}

func (f *Forwarding) forward(ctx context.Context, id string, holdsBack bool, do func(commands) error) error {
	g, err := visit(ctx, f.harness, id, true, func(hame.Update) {})
	if err != nil {
		return err
	}
	defer g.close()
	if !holdsBack {
		if err := f.config.covers(f.harness, g.State(), g.Mode()); err != nil {
			return err
		}
	}
	err = do(g)
	if errors.Is(err, ErrGone) { // It may have been carried out, so it is not tried again.
		return fmt.Errorf("%w: %v", ErrUnusable, err)
	}
	return err
}

// covers refuses a session whose process lacks a limit that this server has.
func (p Policy) covers(h *harness.Harness, state *session.State, mode policy.Mode) error {
	own := p.Options
	own.Dir = state.Place().InProject().Dir
	most, err := h.Resolve(own)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	has := harness.StoredOptions(state)
	all := func(some, among []string) bool {
		return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(among, one) })
	}
	b, limit := has.Budget, own.Budget
	if slices.Contains(Modes(most.Mode), string(mode)) && all(own.Deny, has.Deny) && all(own.Ask, has.Ask) &&
		(own.Tools == nil || has.Tools != nil && all(has.Tools, own.Tools)) &&
		bounded(b.Steps, limit.Steps) && bounded(b.Tokens, limit.Tokens) && bounded(b.Cost, limit.Cost) && bounded(b.Time, limit.Time) {
		return nil
	}
	return fmt.Errorf("%w: the session is open in another process, with a wider mode or fewer limits than this server's; use `hame attach` there", ErrForbidden)
}

func bounded[N int | float64 | time.Duration](budget, most N) bool {
	return most == 0 || budget > 0 && budget <= most
}

// Send implements Service.
func (f *Forwarding) Send(ctx context.Context, id string, m Message, key Key) error {
	return f.route(ctx, id, false, func(c commands) error {
		if g, ok := c.(*guest); ok && m.Accept != nil {
			if err := f.config.covers(f.harness, g.State(), m.Accept.Mode); err != nil {
				return err
			}
		}
		return c.Send(ctx, id, m, key)
	})
}

// Withdraw implements Service.
func (f *Forwarding) Withdraw(ctx context.Context, id string, seq int64, key Key) error {
	return f.route(ctx, id, true, func(c commands) error { return c.Withdraw(ctx, id, seq, key) })
}

// Resume implements Service.
func (f *Forwarding) Resume(ctx context.Context, id string, key Key) error {
	return f.route(ctx, id, false, func(c commands) error { return c.resume(ctx, id, hame.Input{}, key) })
}

// Cancel implements Service.
func (f *Forwarding) Cancel(ctx context.Context, id string, key Key) error {
	return f.route(ctx, id, true, func(c commands) error { return c.Cancel(ctx, id, key) })
}

// Answer implements Service. Even a refusal lets the run go on.
func (f *Forwarding) Answer(ctx context.Context, id, question string, a session.Answer, key Key) error {
	return f.route(ctx, id, false, func(c commands) error { return c.Answer(ctx, id, question, a, key) })
}

// Rewind implements Service.
func (f *Forwarding) Rewind(ctx context.Context, id string, r Rewind, key Key) (plan *undo.Plan, err error) {
	err = f.route(ctx, id, false, func(c commands) (err error) {
		plan, err = c.Rewind(ctx, id, r, key)
		return err
	})
	return plan, err
}

// relay brings the deltas of a session in another process to this one's subscribers.
type relay struct {
	users int
	stop  context.CancelFunc
}

// Subscribe implements Service.
func (f *Forwarding) Subscribe(id string) (<-chan Delta, func()) {
	deltas, stop := f.Local.Subscribe(id)
	f.relayMu.Lock()
	defer f.relayMu.Unlock()
	r := f.relays[id]
	if r == nil {
		ctx, cancel := context.WithCancel(f.work)
		r = &relay{stop: cancel}
		f.relays[id] = r
		go f.relay(ctx, id)
	}
	r.users++
	return deltas, func() {
		stop()
		time.AfterFunc(relayLinger, func() { f.leaveRelay(id, r) })
	}
}

// relayLinger keeps a relay for a page that connects again, which a new one would send the reply twice.
const relayLinger = 10 * time.Second

func (f *Forwarding) leaveRelay(id string, r *relay) {
	f.relayMu.Lock()
	defer f.relayMu.Unlock()
	r.users--
	if r.users == 0 {
		r.stop()
		delete(f.relays, id)
	}
}

// relay looks for a host each second, since one may open the session at any time.
func (f *Forwarding) relay(ctx context.Context, id string) {
	for ctx.Err() == nil {
		if !f.isOpenHere(id) {
			f.relayOnce(ctx, id)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

func (f *Forwarding) relayOnce(ctx context.Context, id string) {
	g, err := visit(ctx, f.harness, id, false, f.observer())
	if err != nil {
		return
	}
	defer g.close()
	if !f.isOpenHere(id) {
		defer f.forget(id)
		select {
		case <-g.gone():
		case <-ctx.Done():
		}
	}
}

func (l *Local) isOpenHere(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.slots[id] != nil
}
