package hame

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// reserveStep takes a step from the budget of this session and of all above
// it, so that subagents working side by side cannot overdraw it.
func (s *Session) reserveStep() (release func(), err error) {
	if s == nil {
		return func() {}, nil
	}
	releaseAbove, err := s.parent.reserveStep()
	if err != nil {
		return nil, err
	}
	s.reserving.Lock()
	defer s.reserving.Unlock()
	if why := s.State().Run.Exhausted(s.reserved); why != "" {
		releaseAbove()
		return nil, &Stop{session.Limit, why}
	}
	s.reserved++
	return sync.OnceFunc(func() {
		s.reserving.Lock()
		s.reserved--
		s.reserving.Unlock()
		releaseAbove()
	}), nil
}

// affordable checks the budgets of tokens and money.
func (s *Session) affordable() error {
	for ; s != nil; s = s.parent {
		run := s.State().Run
		run.Budget.Steps = math.MaxInt
		if why := run.Exhausted(0); why != "" && run.Status == session.Running {
			return &Stop{session.Limit, why}
		}
	}
	return nil
}

func spentOn(purpose string, model llm.Model, reply *llm.Reply) *session.Spent {
	return &session.Spent{Purpose: purpose, Model: model.Info().Name(), Usage: reply.Usage, Cost: reply.Cost}
}

func (s *Session) charge(ctx context.Context, by session.Origin, spent *session.Spent) error {
	if err := s.log.Append(ctx, by, spent); err != nil {
		return err
	}
	return s.chargeParents(ctx, spent)
}

func (s *Session) chargeParents(ctx context.Context, spent *session.Spent) error {
	if s.parent == nil {
		return nil
	}
	passed := *spent
	passed.Hash, passed.Text = "", ""
	return s.parent.charge(ctx, session.FromSubagent.Named(s.ID()), &passed)
}

// account says what a run has done and where it stands, from the log alone:
// a run that is out of budget cannot ask a model.
func account(state *session.State) string {
	used, failed := map[string]int{}, 0
	var last *llm.Call
	var outcome string
	for _, item := range state.Items {
		switch {
		case item.Seq < state.Run.Seq:
		case item.Source == session.SourceResult:
			used[item.Topic]++
			if outcome = "worked"; item.Message.IsError {
				outcome, failed = "failed", failed+1
			}
		case item.Source == session.SourceReply:
			if calls := item.Message.Calls(); len(calls) > 0 {
				last, outcome = &calls[len(calls)-1], "did not finish"
			}
		}
	}
	done := []string{text.Count(state.Run.Spend.Steps, "step")}
	for _, tool := range slices.Sorted(maps.Keys(used)) {
		done = append(done, text.Count(used[tool], tool+" call"))
	}
	if failed > 0 {
		done = append(done, fmt.Sprintf("%d of the calls failed", failed))
	}
	lines := []string{"Done: " + strings.Join(done, ", ") + "."}
	if last != nil {
		lines = append(lines, fmt.Sprintf("Last call: %s %s, which %s.", last.Name, text.Line(Describe(last.Args), 120), outcome))
	}
	if state.Run.Text != "" {
		lines = append(lines, "Last words: "+text.Line(state.Run.Text, 300))
	}
	return strings.Join(append(lines, "Left: the model has not given its answer. Resume the session to go on."), "\n")
}

// Describe returns the argument that best tells a person what a call does,
// such as its command or path; failing that, all of them as JSON.
func Describe(args json.RawMessage) string {
	var fields map[string]any
	if json.Unmarshal(args, &fields) != nil || len(fields) == 0 {
		return ""
	}
	for _, name := range []string{"command", "pattern", "path", "url", "query", "question", "prompt", "name", "agent"} {
		if value, ok := fields[name].(string); ok && value != "" {
			return value
		}
	}
	return string(args)
}
