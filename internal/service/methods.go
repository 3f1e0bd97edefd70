package service

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

// This file has both ends of each call on a session's socket.

func (c *connection) methods() map[string]method {
	s := c.session.Load()
	l := c.slot.service
	id := c.slot.id
	// A guest may outlive this process, so what it is told is done must be on disk.
	synced := func(ctx context.Context, err error) error { return errors.Join(err, s.Log().Sync(ctx)) }
	return map[string]method{
		"Greet": c.greet,

		"Dirs":         getter(s.Dirs),
		"MemoryDir":    getter(s.MemoryDir),
		"Instructions": getter(s.Instructions),
		"Sandbox":      getter(s.Sandbox),
		"Rules":        getter(s.Rules),
		"Servers":      getter(s.Servers),
		"Agents":       getter(s.Agents),
		"Skills":       getter(s.Skills),
		"Commands":     getter(s.Commands),
		"Todos":        getter(s.Todos),
		"Folders":      getter(s.Folders),
		"Jobs":         getter(s.Jobs),
		"Ports":        getter(s.Ports),
		"Model":        getter(func() llm.Info { return s.Model().Info() }),
		"Effort":       getter(s.Effort),
		"Mode":         getter(s.Mode),
		"Glance":       getter(func() Glance { return glanceAt(id, s.State()) }),
		"Stays":        getter(c.slot.stays),
		"NeedsWait":    getter(c.seat.needsWait),
		"JobOutput": func(_ context.Context, args json.RawMessage) (any, error) {
			var job int
			err := decode(args, &job)
			return s.JobOutput(job), err
		},

		"KillJob":         action1(s.KillJob),
		"ReleaseCommands": action(s.ReleaseCommands),
		"SetModel":        action1(s.SetModel),
		"SetEffort":       action1(s.SetEffort),
		"SetMode":         action1(s.SetMode),
		"AddRule":         action3(s.AddRule),
		"RemoveRule":      action1(s.RemoveRule),
		"AddDir":          action1(s.AddDir),
		"RemoveDir":       action1(s.RemoveDir),
		"Rename":          action1(s.Rename),
		"Create":          action(s.Create),
		"Compact":         action1(s.Compact),
		"Note":            action3(c.seat.note),
		"Dismiss":         action(c.slot.dismiss),

		"Send":     action2(func(ctx context.Context, m Message, key Key) error { return synced(ctx, l.Send(ctx, id, m, key)) }),
		"Withdraw": action2(func(ctx context.Context, seq int64, key Key) error { return l.Withdraw(ctx, id, seq, key) }),
		"Cancel":   action1(func(ctx context.Context, key Key) error { return synced(ctx, l.Cancel(ctx, id, key)) }),
		"Resume": action2(func(ctx context.Context, m Message, key Key) error {
			return synced(ctx, l.resume(ctx, id, hame.Input{Schema: m.Schema}, key))
		}),
		"Answer": action3(func(ctx context.Context, question string, a session.Answer, key Key) error {
			return l.Answer(ctx, id, question, a, key)
		}),
		"Receipt": action2(func(ctx context.Context, key Key, result json.RawMessage) error {
			return synced(ctx, s.Log().Append(ctx, session.FromUser, key.Receipt(result)))
		}),
		"Rewind": func(ctx context.Context, args json.RawMessage) (any, error) {
			var r Rewind
			var key Key
			if err := decode(args, &r, &key); err != nil {
				return nil, err
			}
			return l.Rewind(ctx, id, r, key)
		},
		"Wait": func(ctx context.Context, _ json.RawMessage) (any, error) { return c.seat.await(ctx) },
	}
}

func (g *guest) ID() string                { return g.id }
func (g *guest) Dirs() host.Dirs           { return get[host.Dirs](g, "Dirs") }
func (g *guest) MemoryDir() string         { return get[string](g, "MemoryDir") }
func (g *guest) Instructions() []string    { return get[[]string](g, "Instructions") }
func (g *guest) Sandbox() sandbox.Status   { return get[sandbox.Status](g, "Sandbox") }
func (g *guest) Rules() []policy.Rule      { return get[[]policy.Rule](g, "Rules") }
func (g *guest) Servers() []harness.Server { return get[[]harness.Server](g, "Servers") }
func (g *guest) Agents() []harness.Entry   { return get[[]harness.Entry](g, "Agents") }
func (g *guest) Skills() []harness.Entry   { return get[[]harness.Entry](g, "Skills") }
func (g *guest) Commands() []harness.Entry { return get[[]harness.Entry](g, "Commands") }
func (g *guest) Todos() []harness.Todo     { return get[[]harness.Todo](g, "Todos") }
func (g *guest) Folders() []string         { return get[[]string](g, "Folders") }
func (g *guest) Jobs() []tools.Job         { return get[[]tools.Job](g, "Jobs") }
func (g *guest) Ports() []sandbox.Port     { return get[[]sandbox.Port](g, "Ports") }
func (g *guest) JobOutput(id int) string   { return get[string](g, "JobOutput", id) }
func (g *guest) Model() llm.Model          { return hostsModel{info: get[llm.Info](g, "Model")} }
func (g *guest) Effort() llm.Effort        { return get[llm.Effort](g, "Effort") }
func (g *guest) Mode() policy.Mode         { return get[policy.Mode](g, "Mode") }

// hostsModel describes a model that only the host can call.
type hostsModel struct {
	llm.Model
	info llm.Info
}

func (m hostsModel) Info() llm.Info { return m.info }

func (g *guest) KillJob(ctx context.Context, id int) error { return g.do(ctx, "KillJob", id) }
func (g *guest) ReleaseCommands(ctx context.Context) error { return g.do(ctx, "ReleaseCommands") }
func (g *guest) Create(ctx context.Context) error          { return g.do(ctx, "Create") }

func (g *guest) SetModel(ctx context.Context, name string) error { return g.do(ctx, "SetModel", name) }
func (g *guest) AddDir(ctx context.Context, dir string) error    { return g.do(ctx, "AddDir", dir) }
func (g *guest) RemoveDir(ctx context.Context, dir string) error { return g.do(ctx, "RemoveDir", dir) }
func (g *guest) Rename(ctx context.Context, title string) error  { return g.do(ctx, "Rename", title) }
func (g *guest) Compact(ctx context.Context, focus string) error { return g.do(ctx, "Compact", focus) }

func (g *guest) SetEffort(ctx context.Context, effort llm.Effort) error {
	return g.do(ctx, "SetEffort", effort)
}

func (g *guest) SetMode(ctx context.Context, mode policy.Mode) error {
	return g.do(ctx, "SetMode", mode)
}

func (g *guest) AddRule(ctx context.Context, verdict session.Verdict, text string, save bool) error {
	return g.do(ctx, "AddRule", verdict, text, save)
}

func (g *guest) RemoveRule(ctx context.Context, rule policy.Rule) error {
	return g.do(ctx, "RemoveRule", rule)
}

func (g *guest) note(ctx context.Context, origin session.Origin, topic, text string) error {
	return g.do(ctx, "Note", origin, topic, text)
}

func (g *guest) Send(ctx context.Context, _ string, m Message, key Key) error {
	return g.do(ctx, "Send", m, key)
}

func (g *guest) Withdraw(ctx context.Context, _ string, seq int64, key Key) error {
	return g.do(ctx, "Withdraw", seq, key)
}

func (g *guest) resume(ctx context.Context, _ string, in hame.Input, key Key) error {
	return g.do(ctx, "Resume", Message{Schema: in.Schema}, key)
}

func (g *guest) Cancel(ctx context.Context, _ string, key Key) error { return g.do(ctx, "Cancel", key) }

func (g *guest) Answer(ctx context.Context, _, question string, a session.Answer, key Key) error {
	return g.do(ctx, "Answer", question, a, key)
}

func (g *guest) Rewind(ctx context.Context, _ string, r Rewind, key Key) (plan *undo.Plan, err error) {
	err = g.call(ctx, &plan, "Rewind", r, key)
	return plan, err
}
