package session

import (
	"fmt"
	"slices"
)

// Action is what a session does next.
type Action string

// The values of Action.
const (
	// Rest: no run is going on.
	Rest Action = "rest"
	// Follow starts a run for a message that waited for the last one to end.
	Follow Action = "follow"
	// Resume goes on with a run that paused for questions, now that all are answered.
	Resume Action = "resume"
	// Begin runs the middleware that comes before the agent.
	Begin Action = "begin"
	// Admit moves the user's waiting messages into the conversation.
	Admit Action = "admit"
	// Think asks the model for a reply.
	Think Action = "think"
	// Review runs the middleware that comes after the model.
	Review Action = "review"
	// Act decides and runs the next calls.
	Act Action = "act"
	// Skip gives the open calls a result without running them.
	Skip Action = "skip"
	// Pause stops the run until a person answers.
	Pause Action = "pause"
	// Finish runs the middleware that comes after the agent.
	Finish Action = "finish"
	// End stops the run as Done.
	End Action = "end"
)

// Next says what to do in a state. It reads nothing else, so starting,
// resuming and going on elsewhere are the same.
//
// A run that has stopped goes on by itself in two cases only: Follow and Resume.
// After a cancel, a limit, a failure or a deliberate stop it takes a person, and
// so do the messages in the queue.
func Next(s *State) Action {
	run := s.Run
	turn := s.Turn
	switch {
	case run.Status == Done && len(s.Queue) > 0:
		return Follow
	case run.Status == Paused && run.Cause == CauseQuestion && len(s.Pending()) == 0:
		return Resume
	case run.Status != Running:
		return Rest
	case s.waits():
		return Pause
	case run.Phase == Beginning && s.steered():
		return Admit
	case run.Phase == Beginning:
		return Begin
	case turn != nil && run.Phase == Leaving && len(turn.Calls) > 0:
		return Skip
	case turn != nil && !turn.Reviewed:
		return Review
	case turn != nil:
		return Act
	case s.steered():
		return Admit
	case run.Phase == Working:
		return Think
	case run.Phase == Finished:
		return End
	}
	return Finish
}

// Unfinished reports whether there is something to go on with: a run that
// stopped short of done, or a message that waits.
func (s *State) Unfinished() bool {
	return len(s.Queue) > 0 || s.Run.Seq > 0 && s.Run.Status != Done
}

// steered reports whether a message waits that belongs to this run.
func (s *State) steered() bool {
	return slices.ContainsFunc(s.Queue, func(w Waiting) bool { return !w.FollowUp })
}

// waits reports whether the call whose turn it is needs an answer.
func (s *State) waits() bool {
	if slices.ContainsFunc(s.Side, CallState.Waits) {
		return true
	}
	if s.Turn == nil {
		return false
	}
	i := slices.IndexFunc(s.Turn.Calls, func(c CallState) bool { return c.Result == nil })
	return i >= 0 && s.Turn.Calls[i].Waits()
}

// Exhausted names the budget that the run has used up, if any. It counts
// reserved steps as taken. Time is watched by whoever drives the run.
func (r Run) Exhausted(reserved int) (cause Cause, reason string) {
	b := r.Budget
	steps := r.Spend.Steps - r.Base.Steps + reserved
	tokens := r.Spend.Usage.Total() - r.Base.Usage.Total()
	cost := r.Spend.Cost - r.Base.Cost
	switch {
	case b.Steps > 0 && steps >= b.Steps:
		return CauseSteps, fmt.Sprintf("the budget of steps (%d) is used up", b.Steps)
	case b.Tokens > 0 && tokens >= b.Tokens:
		return CauseTokens, fmt.Sprintf("the budget of tokens (%d) is used up, at %d", b.Tokens, tokens)
	case b.Cost > 0 && cost >= b.Cost:
		return CauseCost, fmt.Sprintf("the cost budget ($%g) is used up, at $%.4f", b.Cost, cost)
	}
	return "", ""
}
