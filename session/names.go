package session

// The names in this file are the stored format, and never change.

// Type implements Data.
func (*Created) Type() string { return "created" }

// Type implements Data.
func (*Forked) Type() string { return "forked" }

// Type implements Data.
func (*Rewound) Type() string { return "rewound" }

// Type implements Data.
func (*Queued) Type() string { return "queued" }

// Type implements Data.
func (*Admitted) Type() string { return "admitted" }

// Type implements Data.
func (*Withdrawn) Type() string { return "withdrawn" }

// Type implements Data.
func (*Started) Type() string { return "started" }

// Type implements Data.
func (*Resumed) Type() string { return "resumed" }

// Type implements Data.
func (*Passed) Type() string { return "passed" }

// Type implements Data.
func (*Ended) Type() string { return "ended" }

// Type implements Data.
func (*Stored) Type() string { return "stored" }

// Type implements Data.
func (*Noticed) Type() string { return "noticed" }

// Type implements Data.
func (*Configured) Type() string { return "configured" }

// Type implements Data.
func (*ModelSet) Type() string { return "model_set" }

// Type implements Data.
func (*Learned) Type() string { return "learned" }

// Type implements Data.
func (*Noted) Type() string { return "noted" }

// Type implements Data.
func (*Requested) Type() string { return "requested" }

// Type implements Data.
func (*Retried) Type() string { return "retried" }

// Type implements Data.
func (*Replied) Type() string { return "replied" }

// Type implements Data.
func (*Spent) Type() string { return "spent" }

// Type implements Data.
func (*Compacted) Type() string { return "compacted" }

// Type implements Data.
func (*Proposed) Type() string { return "proposed" }

// Type implements Data.
func (*Decided) Type() string { return "decided" }

// Type implements Data.
func (*Asked) Type() string { return "asked" }

// Type implements Data.
func (*Answered) Type() string { return "answered" }

// Type implements Data.
func (*CallStarted) Type() string { return "call_started" }

// Type implements Data.
func (*CallEnded) Type() string { return "call_ended" }

func newData(name string) Data {
	switch name {
	case "created":
		return new(Created)
	case "forked":
		return new(Forked)
	case "rewound":
		return new(Rewound)
	case "queued":
		return new(Queued)
	case "admitted":
		return new(Admitted)
	case "withdrawn":
		return new(Withdrawn)
	case "started":
		return new(Started)
	case "resumed":
		return new(Resumed)
	case "passed":
		return new(Passed)
	case "ended":
		return new(Ended)
	case "stored":
		return new(Stored)
	case "noticed":
		return new(Noticed)
	case "configured":
		return new(Configured)
	case "model_set":
		return new(ModelSet)
	case "learned":
		return new(Learned)
	case "noted":
		return new(Noted)
	case "requested":
		return new(Requested)
	case "retried":
		return new(Retried)
	case "replied":
		return new(Replied)
	case "spent":
		return new(Spent)
	case "compacted":
		return new(Compacted)
	case "proposed":
		return new(Proposed)
	case "decided":
		return new(Decided)
	case "asked":
		return new(Asked)
	case "answered":
		return new(Answered)
	case "call_started":
		return new(CallStarted)
	case "call_ended":
		return new(CallEnded)
	}
	return nil
}
