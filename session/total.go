package session

import "github.com/hame/hame/llm"

// Total is what a session has spent, in all its runs. It counts the steps that a rewind
// discarded, and those that a fork has from its source.
type Total struct {
	// Steps counts the replies of the agent and its subagents, and Requests all that was paid for.
	Steps    int       `json:"steps"`
	Requests int       `json:"requests"`
	Usage    llm.Usage `json:"usage"`
	// Cost is nil unless every request had a price. Priced adds up those that had one.
	Cost      *float64 `json:"cost_usd"`
	Priced    float64  `json:"priced_usd"`
	Estimated bool     `json:"estimated,omitempty"`
	// Split divides the total by the names that Share gives. It leaves out what spent nothing.
	Split map[string]Total `json:"split,omitempty"`
}

// The purposes of a Spent that have a share of their own in a Total.
const (
	ForSummary = "summary"
	ForMonitor = "monitor"
)

// Total returns what the session has spent. Every front end shows this one figure.
func (s *State) Total() Total {
	total := s.Spend.total()
	total.Split = make(map[string]Total, len(s.Shares))
	for name, spend := range s.Shares {
		total.Split[name] = spend.total()
	}
	return total
}

func (s Spend) total() Total {
	return Total{Steps: s.Steps, Requests: s.Priced + s.Unpriced, Usage: s.Usage, Cost: s.USD(), Priced: s.Cost, Estimated: s.Estimated}
}

// Share names the part of a Total that an event is charged to: "steps", "summaries",
// "monitor", "subagents" or "other". All that a subagent causes counts as its own.
// It returns "" for an event that costs nothing.
func (e Event) Share() string {
	spent, isSpent := e.Data.(*Spent)
	_, isReply := e.Data.(*Replied)
	switch {
	case isReply && e.Origin.Kind() == FromModel:
		return "steps"
	case !isSpent:
		return ""
	case e.Origin.Kind() == FromSubagent:
		return "subagents"
	case spent.Purpose == ForSummary:
		return "summaries"
	case spent.Purpose == ForMonitor:
		return "monitor"
	}
	return "other"
}
