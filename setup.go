package hame

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

func (s *Session) baseSetup() *Setup {
	a := &s.agent
	return &Setup{Name: a.Name, Model: a.Model, Effort: a.Effort, System: a.System, Tools: slices.Clone(a.Tools)}
}

// configure works out the setup of this step.
func (s *Session) configure(ctx context.Context) error {
	setup := s.baseSetup()
	for _, m := range s.layers {
		if m.Configure == nil {
			continue
		}
		if err := m.Configure(ctx, s.runFor(m.Name, "configure"), setup); err != nil {
			return err
		}
	}
	s.setup.Store(setup)
	return nil
}

func (setup *Setup) tool(name string) *Tool {
	for i := range setup.Tools {
		if setup.Tools[i].Name == name {
			return &setup.Tools[i]
		}
	}
	return nil
}

func (setup *Setup) offered() []llm.Tool {
	var tools []llm.Tool
	for _, t := range setup.Tools {
		if t.Hidden {
			continue
		}
		if len(t.Schema) == 0 {
			t.Schema = json.RawMessage(`{"type":"object"}`)
		}
		tools = append(tools, llm.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema})
	}
	return tools
}

// logSetup logs the system prompt and tools if they are not those of the last
// request. Tools that only come in another order keep the old one.
func (s *Session) logSetup(ctx context.Context) error {
	setup := s.setup.Load()
	state := s.State()
	old := state.Config
	tools := setup.offered()
	var changed []string
	if old.System != setup.System {
		changed = append(changed, "the system prompt changed")
	}
	if names := changedTools(old.Tools, tools); len(names) > 0 {
		changed = append(changed, "tools changed: "+strings.Join(names, ", "))
	} else {
		tools = old.Tools
	}
	if len(changed) == 0 && old.Agent == setup.Name {
		return nil
	}
	if err := checkTools(tools); err != nil {
		return err
	}
	configured := &session.Configured{Agent: setup.Name, System: setup.System, Tools: tools}
	if state.Steps > 0 {
		configured.Reason = strings.Join(changed, "; ")
	}
	return s.log.Append(ctx, session.FromHarness, configured)
}

func changedTools(old, now []llm.Tool) (names []string) {
	for _, t := range now {
		if !slices.ContainsFunc(old, func(o llm.Tool) bool {
			return o.Name == t.Name && o.Description == t.Description && schema.Equal(o.Schema, t.Schema)
		}) {
			names = append(names, "+"+t.Name)
		}
	}
	for _, o := range old {
		if !slices.ContainsFunc(now, func(t llm.Tool) bool { return t.Name == o.Name }) {
			names = append(names, "-"+o.Name)
		}
	}
	return names
}

// validName holds a tool's name to what every provider accepts.
func validName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	if name == "" || len(name) > 64 {
		return false
	}
	return strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789-") == ""
}

func checkTools(tools []llm.Tool) error {
	seen := map[string]bool{}
	for _, t := range tools {
		if !validName(t.Name) {
			return fmt.Errorf("tool %q: a name has 1 to 64 letters, digits, _ and -, and starts with a letter or _", t.Name)
		}
		if seen[t.Name] {
			return fmt.Errorf("two tools are named %q", t.Name)
		}
		seen[t.Name] = true
	}
	return nil
}

// logModel logs the model if it is not that of the last request.
func (s *Session) logModel(c ModelCall, prompted bool) error {
	state := s.State()
	old := state.Model
	set := &session.ModelSet{Info: c.Model.Info(), Effort: s.setup.Load().Effort, Prompted: prompted, Reason: c.Why}
	if old.Effort == set.Effort && old.Prompted == prompted && sameJSON(old.Info, set.Info) {
		return nil
	}
	if state.Steps > 0 && old.Info.Name() != set.Info.Name() {
		set.Lost = []string{"cache"}
		if slices.ContainsFunc(state.Items, func(i session.Item) bool { return i.Message.Model == old.Info.Name() && hasReasoning(i.Message) }) {
			set.Lost = append(set.Lost, "reasoning")
		}
	}
	return c.Run.Append(set)
}

func hasReasoning(m *llm.Message) bool {
	return slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return p.Kind == llm.KindReasoning })
}

func sameJSON(a, b any) bool {
	x, _ := json.Marshal(a)
	y, _ := json.Marshal(b)
	return bytes.Equal(x, y)
}
