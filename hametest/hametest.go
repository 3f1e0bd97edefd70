// Package hametest turns a recorded session into a regression test. Save one with
// `hame sessions export NAME --format jsonl`, or with Record, and then:
//
//	func TestRefund(t *testing.T) {
//		hametest.Replay(t, newAgent(), "testdata/refund.jsonl")
//	}
package hametest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/internal/inspect/export"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Record saves a stored session for Replay, less what looks like a secret.
func Record(ctx context.Context, store session.Store, id, path string) error {
	var out bytes.Buffer
	if err := (export.Source{Store: store, ID: id, Redact: secrets.New("").Export}).JSONL(ctx, &out); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}

// Replay runs the agent, as it is today, through a recorded session: the user's
// messages and answers, the model's replies and the tools' results all come from
// the file, so no model is asked and no tool runs. It fails the test at the first
// step whose request is not the recorded one, and returns the last run's result.
// The agent needs no Model.
func Replay(t testing.TB, agent *hame.Agent, path string) *hame.Result {
	t.Helper()
	r, err := load(t.Context(), path)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
		return nil
	}
	result, err := r.play(t.Context(), *agent)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return result
}

// recording is a session taken apart. It is also the model that plays it back.
type recording struct {
	runs    []hame.Input
	steps   []step
	results map[string]*session.CallEnded
	origins map[string]session.Origin
	answers map[string]session.Answer

	session *hame.Session
	played  int
	differs error
}

type step struct {
	info    llm.Info
	request *llm.Request
	reply   llm.Reply
	// steering is what the user said between this step and the next.
	steering []hame.Input
}

func load(ctx context.Context, path string) (*recording, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var events []session.Event
	for decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))); decoder.More(); {
		var e session.Event
		if err := decoder.Decode(&e); err != nil {
			return nil, fmt.Errorf("event %d: %w", len(events)+1, err)
		}
		events = append(events, e)
	}
	store := &session.Memory{}
	if err := store.Append(ctx, "recorded", 0, events); err != nil {
		return nil, err
	}
	r := &recording{results: map[string]*session.CallEnded{}, origins: map[string]session.Origin{}, answers: map[string]session.Answer{}}
	var request *llm.Request
	for m, err := range session.History(ctx, store, "recorded") {
		if err != nil {
			return nil, err
		}
		switch d := m.Data.(type) {
		case *session.Admitted:
			r.addInput(m)
		case *session.Requested:
			request = session.Project(m.Before, d.Edit)
		case *session.Replied:
			if m.Origin == session.FromModel {
				r.steps = append(r.steps, step{info: m.After.Model.Info, request: request, reply: d.Reply})
			}
		case *session.CallEnded:
			r.results[d.Call] = d
			r.origins[d.Call] = m.Origin
		case *session.Answered:
			if !d.Withdrawn {
				r.answers[d.ID] = d.Answer
			}
		}
	}
	if len(r.steps) == 0 {
		return nil, errors.New("it holds no step")
	}
	return r, nil
}

// addInput takes a message as it was typed, since middleware will see it again.
func (r *recording) addInput(m session.Moment) {
	typed := m
	typed.Data = &session.Admitted{Seq: m.Data.(*session.Admitted).Seq}
	in := hame.Input{Attachments: narrate.Admitted(typed)}
	last := len(r.steps) - 1
	if m.Before.Run.Phase != session.Beginning && last >= 0 {
		r.steps[last].steering = append(r.steps[last].steering, in)
	} else {
		in.Schema = m.Before.Run.Schema
		r.runs = append(r.runs, in)
	}
}

func (r *recording) play(ctx context.Context, agent hame.Agent) (result *hame.Result, err error) {
	agent.Model = r
	agent.Middleware = slices.Concat([]hame.Middleware{{Name: "hametest", WrapTool: r.result}}, agent.Middleware, []hame.Middleware{{
		Name: "hametest-model",
		WrapModel: func(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
			c.Model = r
			return next(ctx, c)
		},
	}})
	r.session, err = agent.Open(ctx, &session.Memory{}, "replayed")
	if err != nil {
		return nil, err
	}
	defer r.session.Close()
	for _, in := range r.runs {
		result, err = r.run(ctx, in)
		if result == nil {
			return nil, err
		}
		if r.differs != nil {
			return result, r.differs
		}
	}
	if r.played < len(r.steps) {
		return result, fmt.Errorf("step %d was never asked for: the run ended as %s %s", r.played+1, result.Status, result.Reason)
	}
	return result, nil
}

// run gives the recorded answers for as long as the run asks for them.
func (r *recording) run(ctx context.Context, in hame.Input) (*hame.Result, error) {
	for ; ; in = (hame.Input{}) {
		result, err := r.session.Run(ctx, in)
		if result == nil || len(result.Pending) == 0 {
			return result, err
		}
		id := result.Pending[0].ID
		answer, ok := r.answers[id]
		if !ok {
			return result, nil
		}
		if err := r.session.Answer(ctx, id, answer); err != nil {
			return nil, err
		}
	}
}

func (r *recording) result(_ context.Context, c *hame.Call, _ hame.ToolFunc) (hame.Output, error) {
	ended, ok := r.results[c.ID]
	if !ok || ended.Outcome == session.CallDenied {
		return hame.Output{}, errors.New("this call did not run in the recording")
	}
	return hame.Output{Media: ended.Parts, Failed: ended.Outcome != session.CallOK, Clipped: ended.Clipped, Origin: r.origins[c.ID]}, nil
}

// Info implements llm.Model. The replies are parsed already, so none is prompted.
func (r *recording) Info() llm.Info {
	info := r.steps[min(r.played, len(r.steps)-1)].info
	info.NoTools = false
	return info
}

// Stream implements llm.Model.
func (r *recording) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		if r.played == len(r.steps) {
			r.differs = fmt.Errorf("step %d is not in the recording", r.played+1)
		} else if difference := compare(r.steps[r.played].request, req); difference != "" {
			r.differs = fmt.Errorf("step %d differs in %s", r.played+1, difference)
		}
		if r.differs != nil {
			yield(llm.Chunk{}, r.differs)
			return
		}
		step := r.steps[r.played]
		r.played++
		var err error
		for _, in := range step.steering {
			err = errors.Join(err, r.session.Steer(ctx, in))
		}
		yield(llm.Chunk{Reply: &step.reply}, err)
	}
}

// compare names the first difference between two requests, or returns "".
func compare(recorded, now *llm.Request) string {
	differ := func(what string, a, b any) string {
		was, _ := json.Marshal(a)
		is, _ := json.Marshal(b)
		if bytes.Equal(was, is) {
			return ""
		}
		at := 0
		for at < min(len(was), len(is)) && was[at] == is[at] {
			at++
		}
		at = max(at-60, 0)
		return fmt.Sprintf("%s:\nrecorded: %.300s\n     now: %.300s", what, was[at:], is[at:])
	}
	found := cmp.Or(differ("the system prompt", recorded.System, now.System), differ("the tools", recorded.Tools, now.Tools))
	for i := 0; found == "" && i < min(len(recorded.Messages), len(now.Messages)); i++ {
		found = differ(fmt.Sprintf("message %d", i+1), recorded.Messages[i], now.Messages[i])
	}
	return cmp.Or(found, differ("the number of messages", len(recorded.Messages), len(now.Messages)))
}
