package hame

import (
	"context"
	"encoding/json"
	"errors"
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
	// caller names the call, or the run of a hook, that this handle was made for.
	// Inner calls are logged under it, so that no other caller gets their results.
	caller string
	// job is the call that it serves, or nil for a hook.
	job *job

	mu   sync.Mutex
	made map[string]int // how often this handle has made each inner call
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
	parts := validParts(text, nil)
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
		stored.Value, err = json.Marshal(value)
		if err != nil {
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
		message := validReply(state, &llm.Message{Parts: parts})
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
	spent.Hash = hash
	spent.Text = reply.Message.Text()
	return reply, s.charge(ctx, r.origin, spent)
}

func (r *Run) emit(d Delta) {
	if r != nil {
		r.session.log.Flush() // a delta never overtakes the event that announces it
		r.session.observe(Update{Session: r.session.ID(), Delta: &d})
	}
}

// objectOr turns missing arguments into an empty object.
func objectOr(args json.RawMessage) json.RawMessage {
	if len(args) == 0 || string(args) == "null" {
		return json.RawMessage("{}")
	}
	return args
}
