package session

import "strings"

// Cause says why a run stopped, for programs. Ended.Reason says it for people.
type Cause string

// The values of Cause. A run that is done, or still running, has none.
const (
	// CauseQuestion: the run is Paused for an approval or an answer.
	CauseQuestion Cause = "question"
	// CauseStop: middleware or a tool stopped the run on purpose.
	CauseStop Cause = "stop"

	// One of the four budgets is used up.
	CauseSteps  Cause = "steps"
	CauseTokens Cause = "tokens"
	CauseCost   Cause = "cost"
	CauseTime   Cause = "time"
	// CauseLoop: the run kept repeating itself.
	CauseLoop Cause = "loop"
	// CauseAttempts: no attempt passed the check, or the one that did could not be applied.
	CauseAttempts Cause = "attempts"
	// CauseOutput: the model's output limit kept cutting its answer short.
	CauseOutput Cause = "output"

	// CauseRefusal: the model refused to answer.
	CauseRefusal Cause = "refusal"
	// CauseSchema: the model's answers did not fit the schema.
	CauseSchema Cause = "schema"
	// CauseError: anything else failed.
	CauseError Cause = "error"

	// CauseCancel: the run was cancelled, or cut off by a fork or a rewind.
	CauseCancel Cause = "cancel"
)

// Basis says what kind of thing decided a call.
type Basis string

// The values of Basis.
const (
	// ByDefault: no gate had an opinion, so the call was allowed.
	ByDefault Basis = "default"
	// ByMode: no rule matched, and the permission mode decided.
	ByMode Basis = "mode"
	// ByRule: a permission rule, built in or from the settings.
	ByRule Basis = "rule"
	// ByHook: a hook from the settings.
	ByHook Basis = "hook"
	// ByGate: any other gate.
	ByGate Basis = "gate"
	// ByAnswer: the answer to an approval.
	ByAnswer Basis = "answer"
)

// The first release logged neither a Cause nor a Basis. The rest of this file
// works them out from the words that it wrote, and is the only code that should
// read those words.

func inferCause(e *Ended) Cause {
	for _, known := range []struct {
		status Status
		prefix string
		cause  Cause
	}{
		{Paused, "waiting for approval of ", CauseQuestion},
		{Paused, "waiting for an answer: ", CauseQuestion},
		{Paused, "", CauseStop},
		{Halted, "", CauseStop},
		{Limit, "the budget of steps ", CauseSteps},
		{Limit, "the budget of tokens ", CauseTokens},
		{Limit, "the cost budget ", CauseCost},
		{Limit, "the time budget ", CauseTime},
		{Limit, "the model's output limit ", CauseOutput},
		{Limit, "going in circles", CauseLoop},
		{Limit, "no progress: ", CauseLoop},
		{Failed, "the model refused ", CauseRefusal},
		{Failed, "the answer did not fit the schema ", CauseSchema},
		{Failed, "", CauseError},
		{Cancelled, "", CauseCancel},
	} {
		if e.Status == known.status && strings.HasPrefix(e.Reason, known.prefix) {
			return known.cause
		}
	}
	switch {
	case e.Status != Limit:
		return ""
	case strings.HasSuffix(e.Reason, " is going in circles without asking the model"):
		return CauseLoop
	}
	return CauseStop
}

// DecidedBy returns the decision's Basis. For one that has none, it goes by the
// rule and source that the built-in gates write.
func (d Decision) DecidedBy() Basis {
	switch {
	case d.Basis != "":
		return d.Basis
	case d.Source == "" && d.Reason == "no gate objected":
		return ByDefault
	case d.Source == "", strings.HasPrefix(d.Rule, "permissionMode"), strings.HasPrefix(d.Rule, "provenance."):
		return ByGate
	case strings.HasPrefix(d.Rule, "mode "):
		return ByMode
	case strings.HasPrefix(d.Rule, "hook "):
		return ByHook
	}
	return ByRule
}

// fillCause gives an event the Cause or Basis that it was logged without.
func fillCause(e Event) {
	switch d := e.Data.(type) {
	case *Ended:
		if d.Cause == "" {
			d.Cause = inferCause(d)
		}
	case *Decided:
		if d.Basis == "" && e.Origin == FromUser {
			d.Basis = ByAnswer
		}
		d.Basis = d.DecidedBy()
	}
}
