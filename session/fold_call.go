package session

import (
	"slices"

	"github.com/hame/hame/llm"
)

// maxTurnHashes is enough turns to see the longest loop that is looked for.
const maxTurnHashes = 64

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
	call := CallState{Call: d.Call, Caller: d.Caller, Step: d.Step}
	if d.Caller == "" && d.Step == "" {
		for _, outer := range s.calls() {
			if outer.Allowed && outer.Result == nil {
				call.Within = append(call.Within, outer.ID)
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(s.Side), func(c CallState) bool { return c.ID == d.ID })
	s.Side = append(others, call)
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
		return
	}
	if s.Turn == nil {
		return
	}
	if i := slices.IndexFunc(s.Turn.Calls, open); i >= 0 {
		turn := s.editTurn()
		turn.Calls = slices.Clone(turn.Calls)
		edit(&turn.Calls[i])
	}
}

func (s *State) ask(d *Asked) {
	if d.Live {
		s.Live = slices.Concat(s.Live, d.Questions)
		return
	}
	s.editCall(d.Call, func(c *CallState) {
		c.Questions = slices.Concat(c.Questions, d.Questions)
		c.Running = false
	})
}

func (s *State) answer(d *Answered) {
	open := func(q Question) bool { return q.ID == d.ID && q.Answer == nil }
	answered := func(questions []Question) []Question {
		i := slices.IndexFunc(questions, open)
		questions = slices.Clone(questions)
		if d.Withdrawn {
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
		item.Fate = Clipped
		item.Rule = "result-cap"
	}
	c.Result = &item
	c.Outcome = d.Outcome
	c.Running = false
}

// closeTurn adds the results in call order, once all of them are in.
func (s *State) closeTurn(e Event) {
	turn := s.Turn
	if turn == nil || (len(turn.Calls) == 0 && !turn.Reviewed) {
		return
	}
	if slices.ContainsFunc(turn.Calls, func(c CallState) bool { return c.Result == nil }) {
		return
	}
	for _, c := range turn.Calls {
		s.add(*c.Result)
	}
	for _, item := range turn.Held {
		s.add(item)
	}
	recent := s.Run.TurnHashes[max(len(s.Run.TurnHashes)+1-maxTurnHashes, 0):]
	s.Run.TurnHashes = append(slices.Clip(recent), s.turnHash())
	s.Turn = nil
	s.forgetInnerCalls(e)
}

// turnHash fingerprints a finished turn by its calls and results, or else its text.
func (s *State) turnHash() uint64 {
	if len(s.Turn.Calls) == 0 {
		return hash(s.Run.Text)
	}
	var texts []string
	for _, c := range s.Turn.Calls {
		texts = append(texts, c.Name, string(c.Args), c.Raw, c.Result.Message.Text())
		for _, p := range c.Result.Message.Parts {
			texts = append(texts, string(p.Data))
		}
	}
	return hash(texts...)
}
