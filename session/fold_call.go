package session

import (
	"slices"

	"github.com/hame/hame/llm"
)

// maxPrints is enough turns to see the longest circle that is looked for.
const maxPrints = 64

func (s *State) foldCall(e Event) {
	switch d := e.Data.(type) {
	case *Proposed:
		s.propose(d)
	case *Decided:
		s.decide(d)
	case *Asked:
		s.ask(d)
	case *Answered:
		s.answer(d)
	case *CallStarted:
		s.editCall(d.Call, func(c *CallState) { c.Running = true })
	case *CallEnded:
		s.editCall(d.Call, func(c *CallState) { s.endCall(e, d, c) })
		s.closeTurn(e)
	}
}

func (s *State) propose(d *Proposed) {
	call := CallState{Call: d.Call, Caller: d.Caller}
	if d.Caller == "" {
		for _, outer := range s.calls() {
			if outer.Allowed && outer.Result == nil {
				call.Within = append(call.Within, outer.ID)
			}
		}
	}
	s.Side = append(slices.Clip(s.Side), call)
}

func (s *State) decide(d *Decided) {
	switch d.Verdict {
	case Allow:
		s.editCall(d.Call, func(c *CallState) { c.Allowed = true })
	case Deny:
		s.Run.Denied = append(slices.Clip(s.Run.Denied), Denial{d.Tool, d.Args, d.Reason})
	}
}

// editCall changes a copy of the open call with that id, if there is one.
func (s *State) editCall(id string, edit func(*CallState)) {
	open := func(c CallState) bool { return c.ID == id && c.Result == nil }
	if i := slices.IndexFunc(s.Side, open); i >= 0 {
		s.Side = slices.Clone(s.Side)
		edit(&s.Side[i])
	} else if s.Turn != nil {
		if i := slices.IndexFunc(s.Turn.Calls, open); i >= 0 {
			turn := s.editTurn()
			turn.Calls = slices.Clone(turn.Calls)
			edit(&turn.Calls[i])
		}
	}
}

func (s *State) ask(d *Asked) {
	if d.Live {
		s.Live = slices.Concat(s.Live, d.Questions)
		return
	}
	s.editCall(d.Call, func(c *CallState) {
		c.Questions, c.Running = slices.Concat(c.Questions, d.Questions), false
	})
}

func (s *State) answer(d *Answered) {
	open := func(q Question) bool { return q.ID == d.ID && q.Answer == nil }
	answered := func(questions []Question) []Question {
		i := slices.IndexFunc(questions, open)
		if questions = slices.Clone(questions); d.Withdrawn {
			return slices.Delete(questions, i, i+1)
		}
		questions[i].Answer = &d.Answer
		return questions
	}
	for _, c := range s.calls() {
		if c.Result == nil && slices.ContainsFunc(c.Questions, open) {
			s.editCall(c.ID, func(c *CallState) { c.Questions = answered(c.Questions) })
			return
		}
	}
	if slices.ContainsFunc(s.Live, open) {
		s.Live = answered(s.Live)
	}
}

func (s *State) endCall(e Event, d *CallEnded, c *CallState) {
	item := s.item(e, SourceResult, &llm.Message{
		Role: llm.RoleTool, Parts: d.Parts, CallID: c.ID, Name: c.Name, IsError: d.Outcome != CallOK,
	})
	item.Topic = c.Name
	if d.Clipped {
		item.Fate, item.Rule = Clipped, "result-cap"
	}
	c.Result, c.Outcome, c.Running = &item, d.Outcome, false
}

// closeTurn adds the results in call order, once all of them are in.
func (s *State) closeTurn(e Event) {
	turn := s.Turn
	if turn == nil || (len(turn.Calls) == 0 && !turn.Reviewed) {
		return
	}
	var texts []string
	for _, c := range turn.Calls {
		if c.Result == nil {
			return
		}
		texts = append(texts, c.Name, string(c.Args), c.Raw, c.Result.Message.Text())
		for _, p := range c.Result.Message.Parts {
			texts = append(texts, string(p.Data))
		}
	}
	for _, c := range turn.Calls {
		s.add(*c.Result)
	}
	for _, item := range turn.Held {
		s.add(item)
	}
	if len(turn.Calls) == 0 {
		texts = []string{s.Run.Text}
	}
	recent := s.Run.Prints[max(len(s.Run.Prints)+1-maxPrints, 0):]
	s.Run.Prints = append(slices.Clip(recent), hash(texts...))
	s.Turn = nil
	s.mark(e)
}
