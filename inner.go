package hame

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// errWaiting unwinds a hook or tool whose inner call waits for a person.
var errWaiting = errors.New("the call waits for an approval")

// CallTool runs a tool through the gates and the log, like a call of the
// model's, but keeps the result out of the conversation. If the call needs an
// approval, return the error: the run pauses, and later the hook or Repeatable
// tool runs again, and gets the logged results of the calls that it had made.
func (r *Run) CallTool(ctx context.Context, name string, args any) (Output, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return Output{}, err
	}
	call := llm.Call{Name: name, Args: objectOr(encoded)}
	call.ID = r.innerID(call)
	if _, known := r.State().Call(call.ID); !known {
		if err := r.Append(&session.Proposed{Call: call, Caller: r.caller}); err != nil {
			return Output{}, err
		}
	}
	ended, err := r.session.complete(ctx, call.ID)
	if err != nil {
		return Output{}, err
	}
	return outputOf(ended.Result), nil
}

// complete takes an inner call to its result, or fails with errWaiting.
func (s *Session) complete(ctx context.Context, id string) (session.CallState, error) {
	for {
		state, known := s.State().Call(id)
		var err error
		switch {
		case !known:
			err = fmt.Errorf("the call %q is not open: make inner calls only while your hook or tool runs", id)
		case state.Result != nil:
			return state, nil
		case state.Waits():
			err = errWaiting
		default:
			err = s.handle(ctx, s.prepare(state, 1))
		}
		if err != nil {
			return session.CallState{}, err
		}
	}
}

func outputOf(result *session.Item) Output {
	message := result.Message
	out := Output{Text: message.Text(), Failed: message.IsError, Origin: result.Origin}
	for _, p := range message.Parts {
		if p.Kind != llm.KindText {
			out.Media = append(out.Media, p)
		}
	}
	return out
}

// innerID names a call so that the same caller, run again, finds it again, and
// no other caller does.
func (r *Run) innerID(call llm.Call) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", r.scope, r.caller, call.Name, call.Args))
	prefix := fmt.Sprintf("side_%d_%x", r.State().Mark, sum[:6])
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.made == nil {
		r.made = map[string]int{}
	}
	r.made[prefix]++
	id := fmt.Sprintf("%s_%d", prefix, r.made[prefix])
	if logged, ok := r.adopt(call, id); ok {
		return logged
	}
	return id
}

// adopt finds the call in a log that does not name callers, as those of the
// first release do not. Each such call goes to one id, the first that fits it.
func (r *Run) adopt(call llm.Call, id string) (logged string, ok bool) {
	for _, c := range r.State().Side {
		if c.Caller != "" || c.Name != call.Name || !sameJSON(c.Args, call.Args) {
			continue
		}
		madeByCall := r.inCall && slices.Contains(c.Within, r.caller)
		madeByHook := !r.inCall && len(c.Within) == 0
		if !madeByCall && !madeByHook {
			continue
		}
		if owner, _ := r.session.adopted.LoadOrStore(c.ID, id); owner == id {
			return c.ID, true
		}
	}
	return "", false
}
