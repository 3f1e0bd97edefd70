package session

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"time"

	"github.com/hame/hame/llm"
)

// State is a log folded up to one event. It never changes, so it may be read
// from any goroutine; do not write to anything that it holds.
type State struct {
	// Seq and Time are those of the last event.
	Seq     int64
	Time    time.Time
	Created Created
	Config  Configured
	Model   ModelSet

	// Items is the conversation as the model sees it.
	Items []Item
	// Omitted counts what each compaction took out of it.
	Omitted []Omission
	// Queue holds the user's messages that wait to be admitted.
	Queue []Waiting
	// Turn is the latest reply while it awaits review or results.
	Turn *Turn
	// Side holds the inner calls that were proposed since event Mark.
	Side []CallState
	Mark int64
	// Live holds the questions of running calls.
	Live []Question

	Run Run
	// Steps counts the session's own replies; Spend covers all its runs.
	Steps int
	Spend Spend
	// Shares divides Spend by Event.Share.
	Shares map[string]Spend
	// Estimate is the size of the next request, at four bytes a token.
	Estimate int
	// Last is the latest request that was answered.
	Last Measure

	Values  map[string]Stored
	Learned map[string]Learned
	// CallIDs holds a hash of every call id used so far.
	CallIDs []uint64
	// Receipts holds the idempotency keys that the session has had, since any fork.
	Receipts []Receipt
}

// Item is one message of the conversation, with where it came from.
type Item struct {
	// Seq is that of the event that added the item; Step is the first step
	// that could see it.
	Seq    int64
	Step   int
	Source Source
	Origin Origin
	// Topic is a note's topic or a result's tool.
	Topic  string
	Key    string
	Pinned bool
	// Tokens is an estimate, at four bytes a token.
	Tokens int
	// Fate is Kept, Clipped or Masked, and Rule the rule behind it.
	Fate    Fate
	Rule    string
	Message *llm.Message
}

// Source is the kind of an Item or of a manifest's Entry.
type Source string

// The values of Source.
const (
	SourceSystem  Source = "system"
	SourceTools   Source = "tools"
	SourceUser    Source = "user"
	SourceNote    Source = "note"
	SourceReply   Source = "reply"
	SourceResult  Source = "result"
	SourceSummary Source = "summary"
)

// Fate says what became of a text on its way to the model.
type Fate string

// The values of Fate.
const (
	Kept       Fate = "kept"
	Clipped    Fate = "clipped"
	Masked     Fate = "masked"
	Summarised Fate = "summarised"
	Dropped    Fate = "dropped"
)

// Omission counts the items that one Compacted event removed.
type Omission struct {
	Seq           int64
	Step          int
	Fate          Fate
	Rule          string
	Items, Tokens int
}

// Waiting is a queued message.
type Waiting struct {
	Seq    int64
	Origin Origin
	Queued
}

// Turn is a reply whose handling is not finished.
type Turn struct {
	Reply    llm.Reply
	Reviewed bool
	Calls    []CallState
	// Held is what arrived while calls were open, and follows their results.
	Held []Item
}

// CallState is how far a call has come.
type CallState struct {
	llm.Call
	// Caller or Step is set for an inner call; see Proposed.
	Caller string
	Step   string
	// Within stands in for Caller in logs that lack it: it lists the calls that
	// were under way when this one was proposed.
	Within []string
	// Allowed is set once the gates have let the call through.
	Allowed   bool
	Questions []Question
	// Running is set from CallStarted until the call ends or waits.
	Running bool
	Outcome Outcome
	Result  *Item
}

// Waits reports whether the call needs an answer before it can go on.
func (c CallState) Waits() bool {
	return c.Result == nil && slices.ContainsFunc(c.Questions, unanswered)
}

func unanswered(q Question) bool { return q.Answer == nil }

// Run is a session's latest run.
type Run struct {
	// Seq is that of the Started event, and zero before the first run.
	Seq int64
	// Prompt is the Seq of the Queued message that the run was started for.
	Prompt int64
	Ended
	Phase  Phase
	Budget Budget
	Schema json.RawMessage
	// Text is the text of the last reply, joined to that of any replies just
	// before it that the output limit cut short.
	Text string
	// Truncations counts the replies in a row that the output limit cut short.
	Truncations int
	Denied      []Denial
	// Spend covers the whole run. The budget applies to what exceeds Base.
	Spend, Base Spend
	// Elapsed is the working time that counts against the budget.
	Elapsed time.Duration
	// TurnHashes fingerprints recent turns, so that the loop detector can spot repeats.
	TurnHashes []uint64
}

// Phase is where a run stands between turns.
type Phase string

// The values of Phase.
const (
	Beginning Phase = "beginning"
	// Working: the model is next. Answering: it has given its answer.
	Working   Phase = "working"
	Answering Phase = "answering"
	// Leaving: middleware jumped to the end.
	Leaving  Phase = "leaving"
	Finished Phase = "finished"
)

// Denial is a call that was refused.
type Denial struct {
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args"`
	Reason string          `json:"reason"`
}

// Spend adds up steps, tokens and money.
type Spend struct {
	Steps int
	Usage llm.Usage
	// Cost leaves out the requests whose price is unknown.
	Cost             float64
	Priced, Unpriced int
	// Estimated says that a part of Cost or Usage is an estimate.
	Estimated bool
}

// USD returns the cost, or nil unless every request had a price.
func (s Spend) USD() *float64 {
	if s.Unpriced > 0 || s.Priced == 0 {
		return nil
	}
	return &s.Cost
}

func (s *Spend) add(steps int, usage llm.Usage, cost *float64, estimated bool) {
	s.Estimated = s.Estimated || estimated
	s.Steps += steps
	s.Usage = s.Usage.Add(usage)
	if cost == nil {
		s.Unpriced++
		return
	}
	s.Priced++
	s.Cost += *cost
}

// Measure holds a provider's count of a request's tokens, with our estimate of it.
type Measure struct {
	Model string
	// Time is when it was answered, or last repeated to keep the cache warm.
	Time     time.Time
	Usage    llm.Usage
	Estimate int
}

// Tokens is the size of the next request: the provider's count of the last
// one, with an estimate of what has changed since.
func (s *State) Tokens() int {
	counted := s.Last.Usage.Prompt()
	estimated := s.Last.Estimate
	switch {
	case counted == 0 || estimated == 0:
		return s.Estimate
	case s.Estimate < estimated:
		return int(int64(counted) * int64(s.Estimate) / int64(estimated))
	}
	return counted + s.Estimate - estimated
}

// Facts returns info with what the session has Learned about that model.
func (s *State) Facts(info llm.Info) llm.Info {
	learned := s.Learned[info.Name()]
	if learned.Window > 0 && (info.Window == 0 || learned.Window < info.Window) {
		info.Window = learned.Window
	}
	info.NoTools = info.NoTools || learned.NoTools
	return info
}

// Value decodes the Stored value of that name into v, if there is one.
func (s *State) Value(name string, v any) bool {
	stored, ok := s.Values[name]
	return ok && json.Unmarshal(stored.Value, v) == nil
}

// UsedCallID reports whether a call of this session has had that id.
func (s *State) UsedCallID(id string) bool { return slices.Contains(s.CallIDs, hash(id)) }

// Call finds a call of the open turn, or an inner call.
func (s *State) Call(id string) (CallState, bool) {
	for _, c := range s.calls() {
		if c.ID == id {
			return c, true
		}
	}
	return CallState{}, false
}

// Pending lists the questions that wait for an answer, in order.
func (s *State) Pending() []Question {
	var all []Question
	for _, c := range s.calls() {
		if c.Result == nil {
			all = append(all, c.Questions...)
		}
	}
	return slices.DeleteFunc(append(all, s.Live...), func(q Question) bool { return q.Answer != nil })
}

func (s *State) calls() []CallState {
	if s.Turn == nil {
		return s.Side
	}
	if len(s.Side) == 0 {
		return s.Turn.Calls
	}
	return slices.Concat(s.Turn.Calls, s.Side)
}

func hash(texts ...string) uint64 {
	h := fnv.New64a()
	for _, text := range texts {
		h.Write([]byte(text))
		h.Write([]byte{0})
	}
	return h.Sum64()
}
