package hame

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"sync"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Run is how a middleware or a tool reaches the run that it is part of. What
// it does is logged under its name.
type Run struct {
	session *Session
	origin  session.Origin
	scope   string // of its stored values; all tools share one

	mu   sync.Mutex
	made map[string]int // how often the current hook has made each call
}

// Session returns the session that the run belongs to.
func (r *Run) Session() *Session { return r.session }

// State returns the latest state.
func (r *Run) State() *session.State { return r.session.State() }

// Setup returns the model, system prompt and tools of the current step.
func (r *Run) Setup() Setup { return *r.session.setup.Load() }

// Append logs events in the caller's name.
func (r *Run) Append(data ...session.Data) error {
	return r.session.log.Append(context.Background(), r.origin, data...)
}

// Note tells the model something, at the end of the conversation. The topic
// labels the text for people.
func (r *Run) Note(topic, text string) error {
	parts := repair(text, nil)
	if parts == nil {
		return nil
	}
	return r.Append(&session.Noted{Topic: topic, Parts: parts})
}

// Notice tells people something. The model does not see it.
func (r *Run) Notice(text string) error { return r.Append(&session.Noticed{Text: text}) }

// Set keeps a value in the session, as JSON, under the middleware's name and
// key. All tools share the name "tool". A nil value deletes the key.
func (r *Run) Set(key string, value any) error {
	stored := &session.Stored{Name: r.scope + "/" + key}
	if value != nil {
		var err error
		if stored.Value, err = json.Marshal(value); err != nil {
			return err
		}
	}
	return r.Append(stored)
}

// Get decodes what Set kept into value, and reports whether there was any.
func (r *Run) Get(key string, value any) bool { return r.State().Value(r.scope+"/"+key, value) }

// Reply adds a reply as if the model had made it. Its calls go through the
// gates like any others. It is no step, and costs nothing.
func (r *Run) Reply(parts ...llm.Part) error {
	return r.session.log.Update(context.Background(), r.origin, func(state *session.State) ([]session.Data, error) {
		if state.Turn != nil && len(state.Turn.Calls) > 0 {
			return nil, errors.New("cannot add a reply while the calls of the last one are open")
		}
		message := tidy(state, &llm.Message{Parts: parts})
		return []session.Data{&session.Replied{Reply: llm.Reply{Message: message, Stop: llm.StopEnd}}}, nil
	})
}

// CallModel makes a request beside the conversation, with retries. It is logged
// with its purpose, and its tokens and cost count against the run's budget.
func (r *Run) CallModel(ctx context.Context, purpose string, model llm.Model, req *llm.Request) (*llm.Reply, error) {
	s := r.session
	if err := s.affordable(); err != nil {
		return nil, err
	}
	model, _ = s.usable(model)
	hash, _, err := digest(model, req)
	if err != nil {
		return nil, err
	}
	reply, err := s.retry(ctx, s.retries(), func() (*llm.Reply, error) { return s.stream(ctx, model, req, nil) })
	if err != nil {
		return nil, err
	}
	spent := spentOn(purpose, model, reply)
	spent.Hash, spent.Text = hash, reply.Message.Text()
	return reply, s.charge(ctx, r.origin, spent)
}

// CallTool runs a tool through the gates and the log, like a call of the
// model's, but keeps the result out of the conversation. If the call needs an
// approval, return the error: the run pauses, and later the hook runs again.
// A hook that runs again gets the logged results of the calls it had made.
func (r *Run) CallTool(ctx context.Context, name string, args any) (Output, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return Output{}, err
	}
	s := r.session
	call := llm.Call{ID: r.sideID(name, encoded), Name: name, Args: objectOr(encoded)}
	if _, known := s.State().Call(call.ID); !known {
		if err := r.Append(&session.Proposed{Call: call}); err != nil {
			return Output{}, err
		}
	}
	state, _ := s.State().Call(call.ID)
	if state.Result == nil && !state.Waits() {
		if err := s.handle(ctx, s.prepare(state, 1)); err != nil {
			return Output{}, err
		}
		state, _ = s.State().Call(call.ID)
	}
	if state.Result == nil {
		return Output{}, errWaiting
	}
	message := state.Result.Message
	out := Output{Text: message.Text(), Failed: message.IsError, Origin: state.Result.Origin}
	for _, p := range message.Parts {
		if p.Kind != llm.KindText {
			out.Media = append(out.Media, p)
		}
	}
	return out, nil
}

// errWaiting unwinds a hook whose call waits for a person.
var errWaiting = errors.New("the call waits for an approval")

// sideID names a call so that the same hook, run again, finds it again.
func (r *Run) sideID(name string, args []byte) string {
	h := fnv.New32a()
	fmt.Fprintf(h, "%s\x00%s\x00%s", r.scope, name, args)
	id := fmt.Sprintf("side_%d_%08x", r.State().Mark, h.Sum32())
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.made == nil {
		r.made = map[string]int{}
	}
	r.made[id]++
	return fmt.Sprintf("%s_%d", id, r.made[id])
}

func (s *Session) resetSideCalls() {
	for _, l := range s.layers {
		l.run.mu.Lock()
		clear(l.run.made)
		l.run.mu.Unlock()
	}
}

func (r *Run) emit(d Delta) {
	if r != nil {
		r.session.observe(Update{Session: r.session.ID(), Delta: &d})
	}
}

func objectOr(args json.RawMessage) json.RawMessage {
	if len(args) == 0 || string(args) == "null" {
		return json.RawMessage("{}")
	}
	return args
}
