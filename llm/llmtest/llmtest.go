// Package llmtest is a scripted model, for testing agents without a network.
//
//	model := llmtest.New(
//		llmtest.Call("weather", map[string]string{"city": "Oslo"}),
//		llmtest.Say("It is raining."),
//	)
package llmtest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame/llm"
)

// Turn answers one request. The Model fills in what the reply leaves out: the
// role, the model's name, call ids, the reason to stop, usage and cost.
type Turn func(ctx context.Context, req *llm.Request) (*llm.Reply, error)

// Model plays its turns in order. It is safe for concurrent use.
type Model struct {
	// Facts is what Info returns. Set it before the model is used.
	Facts llm.Info

	mu       sync.Mutex
	turns    []Turn
	repeat   bool
	requests []*llm.Request
}

// New returns a model that plays each turn once, and then fails.
func New(turns ...Turn) *Model {
	return &Model{Facts: llm.Info{Provider: "llmtest", ID: "scripted", Encoder: "llmtest/1"}, turns: turns}
}

// Func returns a model that answers every request with turn.
func Func(turn Turn) *Model {
	m := New(turn)
	m.repeat = true
	return m
}

// Say is a turn that answers with text.
func Say(text string) Turn {
	return func(context.Context, *llm.Request) (*llm.Reply, error) {
		return &llm.Reply{Message: &llm.Message{Parts: []llm.Part{llm.Text(text)}}}, nil
	}
}

// Call is a turn that calls one tool. The arguments are anything that marshals
// to a JSON object, a string that holds JSON, or nil for none.
func Call(name string, args any) Turn {
	if text, ok := args.(string); ok {
		return Calls(llm.ParseCall("", name, text, false))
	}
	if args == nil {
		args = struct{}{}
	}
	raw, err := json.Marshal(args)
	if err != nil {
		return Fail(fmt.Errorf("llmtest: the arguments of %s: %w", name, err))
	}
	return Calls(llm.ParseCall("", name, string(raw), false))
}

// Calls is a turn that makes several calls at once.
func Calls(calls ...llm.Call) Turn {
	return func(context.Context, *llm.Request) (*llm.Reply, error) {
		msg := &llm.Message{}
		for _, call := range calls {
			msg.Parts = append(msg.Parts, llm.Part{Kind: llm.KindCall, Call: &call})
		}
		return &llm.Reply{Message: msg}, nil
	}
}

// Fail is a turn that ends in err. Use an *llm.Error to choose its class.
func Fail(err error) Turn {
	return func(context.Context, *llm.Request) (*llm.Reply, error) { return nil, err }
}

// Info returns Facts.
func (m *Model) Info() llm.Info { return m.Facts }

// Requests lists the requests so far, oldest first.
func (m *Model) Requests() []*llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Encode writes the request as JSON.
func (m *Model) Encode(w io.Writer, req *llm.Request) error {
	return Encoder{}.Encode(w, req)
}

// Encoder writes a request as a scripted model does: one line of JSON for the
// settings, then one for each message.
type Encoder struct{}

// Encode implements llm.Encoder.
func (e Encoder) Encode(w io.Writer, req *llm.Request) error {
	head := *req
	head.Messages = nil
	if err := json.NewEncoder(w).Encode(head); err != nil {
		return err
	}
	for _, msg := range req.Messages {
		encoded := msg.Memo(e, func() any {
			line, err := json.Marshal(msg)
			if err != nil {
				return err
			}
			return append(line, '\n')
		})
		if err, ok := encoded.(error); ok {
			return err
		}
		if _, err := w.Write(encoded.([]byte)); err != nil {
			return err
		}
	}
	return nil
}

// Stream plays the next turn, a word at a time.
func (m *Model) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		reply, err := m.play(ctx, req)
		if err != nil {
			yield(llm.Chunk{}, err)
			return
		}
		for _, chunk := range chunks(reply) {
			if !yield(chunk, nil) {
				return
			}
		}
	}
}

func (m *Model) play(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	kept := *req
	kept.Messages = slices.Clone(req.Messages)
	m.mu.Lock()
	m.requests = append(m.requests, &kept)
	serial := len(m.requests)
	m.mu.Unlock()

	index := serial - 1
	if m.repeat {
		index = 0
	}
	if index >= len(m.turns) {
		message := fmt.Sprintf("llmtest: request %d came after the script's %d turns", serial, len(m.turns))
		return nil, &llm.Error{Class: llm.Final, Message: message}
	}
	reply, err := m.turns[index](ctx, req)
	if err != nil {
		return nil, err
	}
	if reply == nil {
		reply = &llm.Reply{}
	}
	return m.complete(*reply, req, serial)
}

// complete fills the blanks in a copy, since a turn may return one reply twice.
func (m *Model) complete(reply llm.Reply, req *llm.Request, serial int) (*llm.Reply, error) {
	msg := &llm.Message{}
	if reply.Message != nil {
		msg = reply.Message.Clone()
	}
	reply.Message = msg
	msg.Role = llm.RoleAssistant
	if msg.Model == "" {
		msg.Model = m.Facts.Name()
	}
	stop := llm.StopEnd
	written := 0
	for i, part := range msg.Parts {
		written += len(part.Text)
		if part.Call == nil {
			continue
		}
		call := *part.Call
		if call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", serial, i)
		}
		if len(call.Args) == 0 {
			call.Args = json.RawMessage("{}")
		}
		msg.Parts[i].Call = &call
		stop = llm.StopCalls
		written += len(call.Args)
	}
	if reply.Stop == "" {
		reply.Stop = stop
	}
	if reply.Usage == (llm.Usage{}) {
		var sent counter
		if err := m.Encode(&sent, req); err != nil {
			return nil, err
		}
		reply.Usage = llm.Usage{Input: (int(sent) + 3) / 4, Output: (written + 3) / 4}
	}
	if reply.Cost == nil && m.Facts.Price != nil {
		reply.Cost = new(m.Facts.Price.Cost(reply.Usage))
	}
	return &reply, nil
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func chunks(reply *llm.Reply) []llm.Chunk {
	var all []llm.Chunk
	for _, part := range reply.Message.Parts {
		switch {
		case part.Call != nil:
			all = append(all, llm.Chunk{Calling: part.Call.Name})
		case part.Kind == llm.KindReasoning:
			all = append(all, llm.Chunk{Reasoning: part.Text})
		case part.Kind == llm.KindText:
			for word := range strings.SplitAfterSeq(part.Text, " ") {
				all = append(all, llm.Chunk{Text: word})
			}
		}
	}
	return append(all, llm.Chunk{Reply: reply})
}
