package service

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/session"
)

// A process that has a session open is its host, and listens on the session's socket. A
// guest calls the methods of Attached there by JSON-RPC, with its arguments in an array,
// and gets each update as a notification.

// protocolVersion changes with the methods, since host and guest may be two releases.
const protocolVersion = 1

// socketOf returns "" for a store that other processes cannot read.
func socketOf(h *harness.Harness, id string) string {
	files, ok := h.Store().(*session.Files)
	if !ok {
		return ""
	}
	return filepath.Join(h.DataDir(), "sockets", fmt.Sprintf("%.8x", sha256.Sum256([]byte(files.Path(id)))))
}

// greeting is a guest's first call.
type greeting struct {
	Version int
	// Hold keeps the session open for the guest, and Updates has them sent.
	Hold, Updates bool
}

// welcome is the host's answer.
type welcome struct {
	// Background or Attended is set if the host stays when the run pauses.
	Background, Attended bool
}

// reply is the result of every call.
type reply struct {
	// Seq is the session's last event when the call returned.
	Seq   int64
	Value json.RawMessage `json:",omitempty"`
	Error *hostError      `json:",omitempty"`
}

// hostError is an error that keeps what errors.Is can tell of it.
type hostError struct {
	Message string
	Kinds   []int
}

// errorKinds may only grow at its end.
func errorKinds() []error {
	return []error{
		ErrInvalid, ErrForbidden, ErrUnusable, ErrFull, ErrDraining, ErrKeyReused, ErrChanged, ErrGone, hame.ErrRunning, hame.ErrNoPrompt,
		session.ErrNotFound, session.ErrExists, session.ErrBusy, session.ErrNotPending, session.ErrNotQueued, undo.ErrOutdated, context.Canceled,
	}
}

func asHostError(err error) *hostError {
	if err == nil {
		return nil
	}
	e := &hostError{Message: err.Error()}
	for i, kind := range errorKinds() {
		if errors.Is(err, kind) {
			e.Kinds = append(e.Kinds, i)
		}
	}
	return e
}

func (e *hostError) Error() string { return e.Message }

func (e *hostError) Is(target error) bool {
	return slices.Contains(e.Kinds, slices.Index(errorKinds(), target))
}

// method is a call as the host carries it out.
type method func(ctx context.Context, args json.RawMessage) (any, error)

func decode(args json.RawMessage, into ...any) error {
	if err := json.Unmarshal(args, &into); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return nil
}

func getter[T any](get func() T) method {
	return func(context.Context, json.RawMessage) (any, error) { return get(), nil }
}

func action(do func(context.Context) error) method {
	return func(ctx context.Context, _ json.RawMessage) (any, error) { return nil, do(ctx) }
}

func action1[A any](do func(context.Context, A) error) method {
	return action3(func(ctx context.Context, a A, _, _ any) error { return do(ctx, a) })
}

func action2[A, B any](do func(context.Context, A, B) error) method {
	return action3(func(ctx context.Context, a A, b B, _ any) error { return do(ctx, a, b) })
}

func action3[A, B, C any](do func(context.Context, A, B, C) error) method {
	return func(ctx context.Context, args json.RawMessage) (any, error) {
		var a A
		var b B
		var c C
		if err := decode(args, &a, &b, &c); err != nil {
			return nil, err
		}
		return nil, do(ctx, a, b, c)
	}
}
