package session

import "encoding/json"

// Runner says what drove a session's latest run, and so which commands reach it.
type Runner string

// The values of Runner. The empty one is a front end, or a program of the user's.
const (
	InBackground Runner = "background"
	OnFleet      Runner = "fleet"
)

const runnerName = "service/runner"

// Took returns the event that makes this the session's Runner.
func (r Runner) Took() Data {
	value, _ := json.Marshal(r) // only a string
	return &Stored{Name: runnerName, Value: value, Lasting: true}
}

// Runner returns what drove the latest run.
func (s *State) Runner() (r Runner) {
	s.Value(runnerName, &r)
	return r
}
