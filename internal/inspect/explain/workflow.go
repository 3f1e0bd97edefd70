package explain

import (
	"fmt"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// workflowSteps gathers the steps of a workflow's session, which makes no
// request of its own, in the order in which they began. Steps run side by
// side, so an event belongs to the step that it names, not to the latest.
type workflowSteps struct {
	all                []*step
	byCall, bySubagent map[string]*step
}

func (w *workflowSteps) add(id string, m session.Moment) {
	if w.byCall == nil {
		w.byCall = map[string]*step{}
		w.bySubagent = map[string]*step{}
	}
	var owner *step
	switch d := m.Data.(type) {
	case *session.Proposed:
		owner = w.byCall[d.Caller]
		if d.Step != "" {
			owner = &step{Request: Request{&session.Requested{Step: len(w.all) + 1}, m.Before}, time: m.Time}
			w.all = append(w.all, owner)
			w.bySubagent[hame.SubagentID(id, d.ID)] = owner
		}
		w.byCall[d.ID] = owner
	case *session.Decided:
		owner = w.byCall[d.Call]
	case *session.Asked:
		owner = w.byCall[d.Call]
	case *session.CallEnded:
		owner = w.byCall[d.Call]
	case *session.Spent:
		owner = w.bySubagent[m.Origin.Name()]
		if owner != nil {
			owner.charge(d)
		}
	}
	if owner != nil {
		owner.events = append(owner.events, m.Event)
	}
}

func (s *step) inWorkflow() bool { return s.State.Created.Workflow != "" }

// whereToLook tells a person who asked for a workflow step's context where to find one.
func (s *step) whereToLook() string {
	for _, call := range calls(s.events) {
		if call.Subagent != "" {
			return fmt.Sprintf("the agent of step %d has the session %q", s.Step, call.Subagent)
		}
	}
	return "give the number of a finished step that is an agent, to get the name of its session"
}

// charge adds what a step's agent spent, as if the step had one reply.
func (s *step) charge(spent *session.Spent) {
	if s.reply == nil {
		s.reply = &session.Replied{Reply: llm.Reply{Message: &llm.Message{}, Cost: new(0.0)}}
	}
	s.reply.Usage = s.reply.Usage.Add(spent.Usage)
	s.reply.Estimated = s.reply.Estimated || spent.Estimated
	if spent.Cost == nil || s.reply.Cost == nil {
		s.reply.Cost = nil
		return
	}
	*s.reply.Cost += *spent.Cost
}
