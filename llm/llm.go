// Package llm is one way to talk to any language model: neutral messages in,
// a stream of chunks out. Each vendor's protocol, or wire, is in a subpackage.
package llm

import (
	"context"
	"encoding/json"
	"io"
	"iter"
)

// Model answers requests. It remembers nothing, and is safe for concurrent use.
type Model interface {
	// Info returns the model's facts, without using the network.
	Info() Info
	// Stream makes one attempt, with no retry. It ends with either a chunk
	// that holds the Reply, or an error.
	Stream(ctx context.Context, req *Request) iter.Seq2[Chunk, error]
}

// Encoder is a Model that can show the body it would send. The body depends
// on the request and the model's Info alone, so it can be rebuilt later.
type Encoder interface {
	Encode(w io.Writer, req *Request) error
}

// Request is everything that a model is shown. A Model does not change it.
type Request struct {
	System   string
	Tools    []Tool
	Messages []*Message
	// NoCalls keeps the tools in the request but forbids calling them.
	NoCalls bool
	// MaxOutput bounds the reply in tokens; zero leaves it to the wire.
	MaxOutput int
	Effort    Effort
	// CacheKey is the same for all requests of one conversation.
	CacheKey string
	// Schema asks for a reply that fits this JSON Schema. A wire leaves it out
	// where the provider would refuse it, so callers still validate.
	Schema json.RawMessage
	// WebSearch lets the vendor search the web for its reply. It is for a request
	// without Tools, to a model whose Info has WebSearch.
	WebSearch bool `json:",omitempty"`
}

// Tool describes a tool to a model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Effort is how hard a model thinks. A wire takes the nearest level that the
// model has; the empty value is the model's own default.
type Effort string

// The levels of Effort, from least to most.
const (
	EffortNone    Effort = "none"
	EffortMinimal Effort = "minimal"
	EffortLow     Effort = "low"
	EffortMedium  Effort = "medium"
	EffortHigh    Effort = "high"
	EffortXHigh   Effort = "xhigh"
	EffortMax     Effort = "max"
)

// Chunk is a piece of a streamed reply. An empty chunk only shows that the
// stream is alive.
type Chunk struct {
	Text      string
	Reasoning string
	// Calling names a tool as soon as the model starts to write a call to it.
	Calling string
	// Written is the size of that call's arguments so far, each time they pass another kilobyte.
	Written int
	// Reply is set on the last chunk.
	Reply *Reply
}

// Reply is a whole answer.
type Reply struct {
	Message *Message `json:"message"`
	Stop    Stop     `json:"stop"`
	// StopRaw is the provider's own word for Stop.
	StopRaw string `json:"stop_raw,omitempty"`
	Usage   Usage  `json:"usage"`
	// Cost is in US dollars, and nil where the price is unknown.
	Cost *float64 `json:"cost,omitempty"`
	// Estimated says that Cost rests on a relative's price, or on tokens that the
	// server did not count.
	Estimated bool `json:"estimated,omitempty"`
	// Searches counts the vendor's web searches, whose fee is in Cost.
	Searches int `json:"searches,omitempty"`
}

// Source is a page that a web search found.
type Source struct {
	Title string `json:"title,omitempty"`
	URL   string `json:"url"`
}

// Stop says why a reply ended.
type Stop string

// The reasons for a reply to end.
const (
	StopEnd     Stop = "end"
	StopCalls   Stop = "tool_use"
	StopLength  Stop = "max_tokens"
	StopRefusal Stop = "refusal"
)

// Usage counts tokens. The four counts do not overlap.
type Usage struct {
	Input      int `json:"input"`
	CacheRead  int `json:"cache_read"`
	CacheWrite int `json:"cache_write"`
	Output     int `json:"output"`
}

// Prompt is the size of the whole request, cached or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Total is the sum of the four counts.
func (u Usage) Total() int { return u.Prompt() + u.Output }

// Add returns the sum of two usages.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite, u.Output + v.Output}
}

// Complete sends req once and waits for the whole reply.
func Complete(ctx context.Context, model Model, req *Request) (*Reply, error) {
	for chunk, err := range model.Stream(ctx, req) {
		if err != nil {
			return nil, err
		}
		if chunk.Reply != nil {
			return chunk.Reply, nil
		}
	}
	return nil, &Error{Class: Retry, Message: "the stream ended before the reply did"}
}
