package session

import "encoding/json"

// Attempt is one of several tries at a task, each by a subagent in a worktree.
type Attempt struct {
	// Run is the Seq of the run that made it, and Number counts from 1.
	Run     int64  `json:"run"`
	Number  int    `json:"number"`
	Session string `json:"session"`
	Model   string `json:"model"`
	// Status is Done only if it passed the check, and Idle if it never began.
	Status Status   `json:"status"`
	Reason string   `json:"reason,omitempty"`
	Steps  int      `json:"steps"`
	Cost   *float64 `json:"cost_usd"`
	// Changes counts the files that it changed, and Tests names those that the check may rest on.
	Changes int      `json:"changes"`
	Tests   []string `json:"tests,omitempty"`
	Applied bool     `json:"applied"`
}

// Attempts are those of one run.
type Attempts []Attempt

const attemptsName = "attempts/table"

// Stored returns the event that records them.
func (a Attempts) Stored() Data {
	value, _ := json.Marshal(a) // plain data
	return &Stored{Name: attemptsName, Value: value}
}

// Attempts returns those that the session has made, or nil.
func (s *State) Attempts() (all Attempts) {
	s.Value(attemptsName, &all)
	return all
}

// AttemptsIn returns those that an event records, or nil.
func AttemptsIn(d *Stored) (all Attempts) {
	if d.Name == attemptsName {
		_ = json.Unmarshal(d.Value, &all) // Stored wrote it.
	}
	return all
}
