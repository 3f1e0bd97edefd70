package export

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// The types of the Agent Trajectory Interchange Format, version 1.7. Its
// validators refuse unknown keys, so all that is ours goes under "extra".
type (
	trajectory struct {
		SchemaVersion string `json:"schema_version"`
		SessionID     string `json:"session_id"`
		TrajectoryID  string `json:"trajectory_id"`
		Agent         struct {
			Name    string `json:"name"`
			Version string `json:"version"`
			Model   string `json:"model_name,omitempty"`
			Tools   []any  `json:"tool_definitions,omitempty"`
		} `json:"agent"`
		Steps     []*atifStep   `json:"steps"`
		Totals    totals        `json:"final_metrics"`
		Subagents []*trajectory `json:"subagent_trajectories,omitempty"`
		Extra     session.Ended `json:"extra"`

		// byCall has the step that made each call.
		byCall map[string]*atifStep
	}
	atifStep struct {
		ID          int          `json:"step_id"`
		Time        string       `json:"timestamp"`
		Source      string       `json:"source"`
		Message     string       `json:"message"`
		Model       string       `json:"model_name,omitempty"`
		Reasoning   string       `json:"reasoning_content,omitempty"`
		Calls       []atifCall   `json:"tool_calls,omitempty"`
		Observation *observation `json:"observation,omitempty"`
		Metrics     *metrics     `json:"metrics,omitempty"`
		// ModelCalls is zero for a step that no model wrote.
		ModelCalls *int `json:"llm_call_count,omitempty"`
	}
	atifCall struct {
		ID   string          `json:"tool_call_id"`
		Name string          `json:"function_name"`
		Args json.RawMessage `json:"arguments"`
		// Extra names the caller of an inner call.
		Extra map[string]string `json:"extra,omitempty"`
	}
	observation struct {
		Results []atifResult `json:"results"`
	}
	atifResult struct {
		Call      string              `json:"source_call_id"`
		Content   string              `json:"content"`
		Subagents []map[string]string `json:"subagent_trajectory_ref,omitempty"`
	}
	metrics struct {
		Prompt     int      `json:"prompt_tokens"`
		Completion int      `json:"completion_tokens"`
		Cached     int      `json:"cached_tokens"`
		Cost       *float64 `json:"cost_usd,omitempty"`
	}
	totals struct {
		Prompt     int           `json:"total_prompt_tokens"`
		Completion int           `json:"total_completion_tokens"`
		Cached     int           `json:"total_cached_tokens"`
		Cost       *float64      `json:"total_cost_usd,omitempty"`
		Steps      int           `json:"total_steps"`
		Extra      session.Total `json:"extra"`
	}
)

// ATIF writes the session, with its subagents, as one trajectory.
func (s Source) ATIF(ctx context.Context, w io.Writer) error {
	t, err := s.trajectory(ctx, s.ID)
	if err != nil {
		return err
	}
	return writeJSON(w, t, "  ")
}

func (s Source) trajectory(ctx context.Context, id string) (*trajectory, error) {
	t := &trajectory{SchemaVersion: "ATIF-v1.7", SessionID: id, TrajectoryID: id, Steps: []*atifStep{}, byCall: map[string]*atifStep{}}
	store, err := s.Redacted(ctx, id)
	if err != nil {
		return nil, err
	}
	var state *session.State
	for m, err := range session.History(ctx, store, id) {
		if err == nil {
			err = s.addMoment(ctx, t, m)
		}
		if err != nil {
			return nil, err
		}
		state = m.After
	}
	if system := state.Config.System; system != "" {
		first := &atifStep{Time: cmp.Or(t.Steps...).timestamp(state.Time), Source: "system", Message: system}
		t.Steps = slices.Insert(t.Steps, 0, first)
	}
	for i, step := range t.Steps {
		step.ID = i + 1
	}
	t.Agent.Name = "hame"
	t.Agent.Version = s.Version
	t.Agent.Model = state.Model.Info.Name()
	for _, tool := range state.Config.Tools {
		function := map[string]any{"name": tool.Name, "description": tool.Description, "parameters": tool.Schema}
		t.Agent.Tools = append(t.Agent.Tools, map[string]any{"type": "function", "function": function})
	}
	total := state.Total()
	t.Totals = totals{total.Usage.Prompt(), total.Usage.Output, total.Usage.CacheRead, total.Cost, len(t.Steps), total}
	t.Extra = state.Run.Ended
	return t, nil
}

func (s *atifStep) timestamp(otherwise time.Time) string {
	if s == nil {
		return otherwise.Format(time.RFC3339Nano)
	}
	return s.Time
}

func (s Source) addMoment(ctx context.Context, t *trajectory, m session.Moment) error {
	step := &atifStep{Time: m.Time.Format(time.RFC3339Nano), Source: "system"}
	switch d := m.Data.(type) {
	case *session.Admitted:
		step.Source = "user"
		step.Message = narrate.Parts(narrate.Admitted(m))
	case *session.Spent:
		if m.Origin.Kind() == session.FromSubagent { // One that works in the background ends no call.
			return ignoreMissing(s.addSubagent(ctx, t, m.Origin.Name()))
		}
	case *session.Noted:
		step.Message = narrate.Parts(d.Parts)
	case *session.Compacted:
		step.Message = cmp.Or(d.Summary, narrate.News(m.Event))
	case *session.Rewound:
		step.Message = narrate.News(m.Event)
	case *session.Replied:
		step.Source = "agent"
		step.Message = d.Message.Text()
		step.Model = d.Message.Model
		step.Metrics = &metrics{d.Usage.Prompt(), d.Usage.Output, d.Usage.CacheRead, d.Cost}
		for _, p := range d.Message.Parts {
			if p.Kind == llm.KindReasoning {
				step.Reasoning += p.Text
			} else if p.Call != nil {
				t.addCall(step, *p.Call, nil)
			}
		}
	case *session.Proposed:
		t.addInnerCall(step, d)
	case *session.CallEnded:
		return s.addResult(ctx, t, m.Origin, d)
	}
	if step.Message != "" || step.Source == "agent" {
		t.Steps = append(t.Steps, step)
	}
	return nil
}

func (t *trajectory) addCall(step *atifStep, call llm.Call, extra map[string]string) {
	step.Calls = append(step.Calls, atifCall{call.ID, call.Name, call.Args, extra})
	t.byCall[call.ID] = step
}

// addInnerCall puts a call that a script or a tool made into the step of its caller. One
// that a hook or a workflow made takes the new step, since only an agent's step may have calls.
func (t *trajectory) addInnerCall(fresh *atifStep, d *session.Proposed) {
	step := t.byCall[d.Caller]
	if step == nil {
		step = fresh
		step.Source = "agent"
		step.ModelCalls = new(0)
	}
	t.addCall(step, d.Call, map[string]string{"caller": cmp.Or(d.Caller, "harness")})
}

// addResult puts a result into the step that made its call.
func (s Source) addResult(ctx context.Context, t *trajectory, origin session.Origin, d *session.CallEnded) error {
	result := atifResult{Call: d.Call, Content: narrate.Parts(d.Parts)}
	if origin.Kind() == session.FromSubagent {
		err := s.addSubagent(ctx, t, origin.Name())
		if err == nil {
			result.Subagents = []map[string]string{{"trajectory_id": origin.Name()}}
		} else if ignoreMissing(err) != nil {
			return err
		}
	}
	if step := t.byCall[d.Call]; step != nil {
		step.Observation = cmp.Or(step.Observation, &observation{})
		step.Observation.Results = append(step.Observation.Results, result)
	}
	return nil
}

// addSubagent adds a subagent's trajectory, once.
func (s Source) addSubagent(ctx context.Context, t *trajectory, id string) error {
	if slices.ContainsFunc(t.Subagents, func(known *trajectory) bool { return known.TrajectoryID == id }) {
		return nil
	}
	child, err := s.trajectory(ctx, id)
	if err == nil {
		t.Subagents = append(t.Subagents, child)
	}
	return err
}

// ignoreMissing lets an export go on without a subagent whose session was removed.
func ignoreMissing(err error) error {
	if errors.Is(err, session.ErrNotFound) {
		return nil
	}
	return err
}
