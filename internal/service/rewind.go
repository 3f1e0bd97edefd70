package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/session"
)

var errRunning = fmt.Errorf("%w: the session is running; cancel it first", ErrUnusable)

// Target is the rewind as package undo takes it.
func (r Rewind) Target() undo.Target {
	return undo.Target{Step: r.Step, Undo: r.Undo, Message: r.Message, Path: r.Path, Files: r.Files, Conversation: r.Conversation}
}

// Rewind implements Service.
func (l *Local) Rewind(ctx context.Context, id string, r Rewind, key Key) (plan *undo.Plan, err error) {
	err = l.command(ctx, id, key, func(s *slot) error {
		if s.running() {
			return errRunning
		}
		if err := l.accepting(); err != nil {
			return err
		}
		if !s.held() && !r.DryRun {
			s.close() // its background jobs must not write meanwhile
		}
		plan, err = s.rewind(ctx, r, key)
		return err
	})
	if err == nil && plan == nil {
		return l.sessions.RepeatedPlan(ctx, id, key)
	}
	return plan, err
}

func (s *slot) rewind(ctx context.Context, r Rewind, key Key) (*undo.Plan, error) {
	l := s.service
	if s.open != nil {
		if err := s.open.Checkpoint(ctx); err != nil {
			return nil, err
		}
		return l.rewind(ctx, s.open.Log(), r, key)
	}
	log, err := session.Open(ctx, l.sessions.Store, s.id)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if _, err := l.config.ForStored(l.harness, log.State()); err != nil {
		return nil, err
	}
	return l.rewind(ctx, log, r, key)
}

func (l *Local) rewind(ctx context.Context, log *session.Log, r Rewind, key Key) (*undo.Plan, error) {
	undoManager := undo.New(l.harness.DataDir(), log.State().Place().Workspace)
	defer undoManager.Close()
	target := r.Target()
	target.Key = string(key)
	plan, err := undoManager.Plan(ctx, log, target)
	if _, wrong := errors.AsType[undo.TargetError](err); wrong {
		return nil, fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	if err != nil || r.DryRun {
		return plan, err
	}
	if err := r.Check(plan); err != nil {
		return plan, err
	}
	var receipt []session.Data
	if key != "" {
		result, _ := json.Marshal(plan) // plain data
		receipt = append(receipt, key.Receipt(result))
	}
	return plan, undoManager.Apply(context.WithoutCancel(ctx), log, plan, receipt...)
}

// Changes implements Service.
func (l *Local) Changes(ctx context.Context, id string) ([]undo.FileDiff, error) {
	if err := l.sessions.Check(ctx, id); err != nil {
		return nil, err
	}
	state, err := session.Load(ctx, l.sessions.Store, id)
	if err != nil {
		return nil, err
	}
	undoManager := undo.New(l.harness.DataDir(), state.Place().Workspace)
	defer undoManager.Close()
	return undoManager.Diff(ctx, l.sessions.Store, id)
}

// RepeatedPlan returns the plan of the rewind that was done with that key.
func (s Sessions) RepeatedPlan(ctx context.Context, id string, key Key) (plan *undo.Plan, err error) {
	err = s.repeated(ctx, id, key, &plan)
	return plan, err
}

// repeated decodes the result of the command that was done with that key.
func (s Sessions) repeated(ctx context.Context, id string, key Key, into any) error {
	receipt, err := key.FindStored(ctx, s.Store, id)
	if receipt == nil {
		return errors.Join(ErrKeyReused, err)
	}
	return decodeResult(ctx, s.Store, id, receipt, into)
}

// PlanRewind works out a rewind, and changes nothing. Only the latest plan can be applied.
func (a *Attached) PlanRewind(ctx context.Context, t undo.Target) (*undo.Plan, error) {
	r := Rewind{Step: t.Step, Undo: t.Undo, Message: t.Message, Path: t.Path, Files: t.Files, Conversation: t.Conversation, DryRun: true}
	a.planned.Store(&r)
	return a.commands.Rewind(ctx, a.ID(), r, "")
}

// ApplyRewind carries out the very plan that a person was shown, or fails with undo.ErrOutdated.
func (a *Attached) ApplyRewind(ctx context.Context, plan *undo.Plan) error {
	planned := a.planned.Swap(nil)
	if planned == nil {
		return undo.ErrOutdated
	}
	r := *planned
	r.DryRun = false
	r.Plan = plan.ID
	_, err := a.commands.Rewind(ctx, a.ID(), r, "")
	if errors.Is(err, ErrChanged) {
		return undo.ErrOutdated
	}
	return err
}
