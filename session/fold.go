package session

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hame/hame/llm"
)

// apply returns the state after e, and leaves s as it is. Lists that only
// grow share their arrays with s, so apply one event at most to each state.
func (s *State) apply(e Event) *State {
	next := *s
	next.fold(e)
	next.Seq = e.Seq
	next.Time = e.Time
	return &next
}

func (s *State) fold(e Event) {
	_, resumed := e.Data.(*Resumed)
	if s.Run.Status == Running && !resumed {
		s.Run.Elapsed += max(e.Time.Sub(s.Time), 0)
	}
	s.noteReceipt(e)
	switch d := e.Data.(type) {
	case *Created:
		s.Created = *d
		s.Run.Status = Idle
	case *Forked:
		s.cancelIfRunning("forked from " + d.From)
		s.Receipts = nil
	case *Configured:
		s.configure(d)
	case *ModelSet:
		s.Model = *d
	case *Learned:
		s.learn(d)
	case *Stored:
		s.store(d)
	case *Compacted:
		s.compact(e, d)
	case *Spent:
		s.charge(e, d)
	case *Queued:
		s.Queue = append(slices.Clip(s.Queue), Waiting{e.Seq, e.Origin, *d})
	case *Admitted:
		s.admit(e, d)
	case *Withdrawn:
		s.dequeue(d.Seq)
	case *Noted:
		s.note(e, d)
	case *Started:
		s.start(e, d)
	case *Resumed:
		s.resume(d)
	case *Passed:
		s.pass(e, d)
	case *Replied:
		s.reply(e, d)
	case *Ended:
		s.stop(*d)
	default:
		s.foldCall(e)
	}
}

func (s *State) stop(ended Ended) {
	s.Run.Ended = ended
	s.Live = nil
}

func (s *State) cancelIfRunning(reason string) {
	if s.Run.Status == Running {
		s.stop(Ended{Status: Cancelled, Cause: CauseCancel, Reason: reason})
	}
}

func (s *State) note(e Event, d *Noted) {
	item := s.item(e, SourceNote, &llm.Message{Role: llm.RoleUser, Parts: d.Parts})
	item.Topic = d.Topic
	item.Key = d.Key
	item.Pinned = d.Pinned
	s.addOrHold(item)
	if e.Origin.Kind() == FromSubagent {
		s.Run.TurnHashes = nil // A new answer is progress, however alike the turns around it.
	}
}

func (s *State) configure(d *Configured) {
	s.Config = *d
	s.Items = slices.Clone(s.Items)
	markStale(s.Items)
	s.recount()
}

func (s *State) learn(d *Learned) {
	known := s.Learned[d.Model]
	if d.Window > 0 {
		known.Window = d.Window
	}
	known.Model = d.Model
	known.Reason = d.Reason
	known.NoTools = known.NoTools || d.NoTools
	s.Learned = with(s.Learned, d.Model, known)
}

func (s *State) store(d *Stored) {
	s.Values = with(s.Values, d.Name, *d)
	if len(d.Value) == 0 {
		delete(s.Values, d.Name)
	}
}

// with returns a copy of m that has the key.
func with[V any](m map[string]V, key string, value V) map[string]V {
	next := maps.Clone(m)
	if next == nil {
		next = map[string]V{}
	}
	next[key] = value
	return next
}

func (s *State) charge(e Event, d *Spent) {
	s.spend(e, d.Steps, d.Usage, d.Cost, d.Estimated)
	if d.Purpose == KeepWarm && e.Origin.Kind() != FromSubagent && !s.Last.Time.IsZero() {
		s.Last.Time = e.Time
	}
}

func (s *State) spend(e Event, steps int, usage llm.Usage, cost *float64, estimated bool) {
	s.Spend.add(steps, usage, cost, estimated)
	s.Run.Spend.add(steps, usage, cost, estimated)
	share := s.Shares[e.Share()]
	share.add(steps, usage, cost, estimated)
	s.Shares = with(s.Shares, e.Share(), share)
}

func (s *State) start(e Event, d *Started) {
	s.Run = Run{Seq: e.Seq, Ended: Ended{Status: Running}, Phase: Beginning, Budget: d.Budget, Schema: d.Schema}
	s.Live = nil
	if s.Turn != nil && len(s.Turn.Calls) == 0 {
		s.Turn = nil
	}
	s.forgetInnerCalls(e)
	s.Run.Prompt = cmp.Or(d.Prompt, e.Seq-1)
	if i := s.queued(d.Prompt); i >= 0 {
		s.Queue = slices.Clone(s.Queue)
		s.Queue[i].FollowUp = false
		if d.Schema == nil {
			s.Run.Schema = s.Queue[i].Schema
		}
	}
}

func (s *State) resume(d *Resumed) {
	if s.Run.Status == Limit {
		s.Run.renewLimits()
	}
	s.Run.Ended = Ended{Status: Running}
	s.Run.Budget = d.Budget
	s.Live = nil
	if d.Schema != nil {
		s.Run.Schema = d.Schema
	}
}

// renewLimits starts every count afresh. An answer that was cut short stays
// marked as such, so that its next piece is joined to it.
func (r *Run) renewLimits() {
	r.Base = r.Spend
	r.Elapsed = 0
	r.TurnHashes = nil
	r.Truncations = min(r.Truncations, 1)
}

func (s *State) queued(seq int64) int {
	return slices.IndexFunc(s.Queue, func(w Waiting) bool { return w.Seq == seq })
}

func (s *State) dequeue(seq int64) (waiting Waiting, found bool) {
	i := s.queued(seq)
	if i < 0 {
		return Waiting{}, false
	}
	waiting = s.Queue[i]
	s.Queue = slices.Delete(slices.Clone(s.Queue), i, i+1)
	return waiting, true
}

func (s *State) admit(e Event, d *Admitted) {
	waiting, found := s.dequeue(d.Seq)
	if !found || d.Dropped != "" {
		return
	}
	if d.Parts != nil {
		waiting.Parts = d.Parts
	}
	item := s.item(e, SourceUser, &llm.Message{Role: llm.RoleUser, Parts: waiting.Parts})
	item.Origin = waiting.Origin
	s.addOrHold(item)
	s.Run.TurnHashes = nil
	if s.Run.Phase == Answering || s.Run.Phase == Finished {
		s.Run.Phase = Working
	}
}

func (s *State) pass(e Event, d *Passed) {
	s.forgetInnerCalls(e)
	switch {
	case d.Jump == ToEnd && d.Point != AfterAgent:
		s.Run.Phase = Leaving
	case d.Jump == ToModel, d.Point == BeforeAgent, d.Point == BeforeModel:
		s.Run.Phase = Working
	case d.Point == AfterAgent && (s.Turn == nil || len(s.Turn.Calls) == 0):
		s.Run.Phase = Finished
	}
	if s.Turn != nil && (d.Point == AfterModel || d.Jump != Continue) {
		s.editTurn().Reviewed = true
		s.closeTurn(e)
	}
}

// forgetInnerCalls drops what matters only while the hook or call that made the
// inner calls may run again.
func (s *State) forgetInnerCalls(e Event) {
	s.Mark = e.Seq
	s.Side = nil
}

func (s *State) reply(e Event, d *Replied) {
	if e.Origin.Kind() == FromModel {
		s.Last = Measure{Model: d.Message.Model, Time: e.Time, Usage: d.Usage, Estimate: s.Estimate}
		s.spend(e, 1, d.Usage, d.Cost, d.Estimated)
		s.Steps++
		s.forgetInnerCalls(e)
	}
	turn := &Turn{Reply: d.Reply}
	for _, call := range d.Message.Calls() {
		turn.Calls = append(turn.Calls, CallState{Call: call})
		s.CallIDs = append(s.CallIDs, hash(call.ID))
	}
	s.Turn = turn
	s.Run.addText(d.Message.Text(), d.Stop == llm.StopLength && len(turn.Calls) == 0)
	if s.Run.Phase != Beginning {
		s.Run.Phase = Answering
		if len(turn.Calls) > 0 {
			s.Run.Phase = Working
		}
	}
	if !Empty(d.Message) {
		s.add(s.item(e, SourceReply, d.Message))
	}
}

// addText joins the pieces of an answer that the output limit cut.
func (r *Run) addText(text string, truncated bool) {
	if r.Truncations > 0 {
		text = r.Text + text
	}
	r.Text = text
	if truncated {
		r.Truncations++
	} else {
		r.Truncations = 0
	}
}

func (s *State) item(e Event, source Source, m *llm.Message) Item {
	return Item{Seq: e.Seq, Step: s.Steps + 1, Source: source, Origin: e.Origin, Fate: Kept, Tokens: Tokens(m.Parts), Message: m}
}

func (s *State) add(item Item) {
	s.Items = append(s.Items, item)
	s.Estimate += item.Tokens
}

// addOrHold holds an item back while calls are open, since providers want
// nothing between a call and its result.
func (s *State) addOrHold(item Item) {
	if s.Turn == nil || len(s.Turn.Calls) == 0 {
		s.add(item)
		return
	}
	turn := s.editTurn()
	turn.Held = append(slices.Clip(turn.Held), item)
}

// editTurn returns a copy of the turn that this state alone holds.
func (s *State) editTurn() *Turn {
	turn := *s.Turn
	s.Turn = &turn
	return s.Turn
}

// rewound returns the conversation of earlier, with the totals of s.
func (s *State) rewound(e Event, earlier *State) *State {
	next := *earlier
	next.Seq = e.Seq
	next.Time = e.Time
	next.Items = slices.Clip(earlier.Items)
	next.Omitted = slices.Clip(earlier.Omitted)
	next.Steps = s.Steps
	next.Spend = s.Spend
	next.Shares = s.Shares
	next.Learned = s.Learned
	next.CallIDs = s.CallIDs
	next.Receipts = s.Receipts
	next.Queue = nil
	next.Last.Time = time.Time{}
	next.cancelIfRunning("rewound")
	next.Values = map[string]Stored{}
	for name, value := range earlier.Values {
		if !value.Lasting {
			next.Values[name] = value
		}
	}
	for name, value := range s.Values {
		if value.Lasting {
			next.Values[name] = value
		}
	}
	return &next
}
