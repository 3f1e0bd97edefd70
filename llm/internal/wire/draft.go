package wire

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hame/hame/llm"
)

// Draft is a reply while it arrives.
type Draft struct {
	Blocks []*Block
	// Stop may stay empty or StopEnd when the reply has calls.
	Stop    llm.Stop
	StopRaw string
	Usage   llm.Usage
	// Cost is set if the provider names the price.
	Cost *float64
	// Searches counts the vendor's web searches, and SearchFee is its usual price of one.
	Searches  int
	SearchFee float64
	// Cited are the pages that the text cites, and Found those that searches returned.
	Cited, Found []llm.Source
	// Complete says that the reply is whole even if the stream ends here.
	Complete bool
	// Resume is a field to add to the body, to get the rest of the reply.
	Resume []byte

	earlierUsage []llm.Usage // The usage of the requests before the latest.
	secrets      []string    // What Endpoint.Authorize has sent, to keep out of errors.
	yield        func(llm.Chunk, error) bool
	sent         int
	abandoned    bool
	// stuck is set once a watched reply repeats itself.
	watched, stuck bool
}

// Block is a part while it arrives.
type Block struct {
	Kind llm.Kind
	// Text holds text, reasoning, or a call's arguments.
	Text     strings.Builder
	ID, Name string
	// Closed marks a block that the provider has ended.
	Closed bool
	// Opaque, unless it is nil, is marshalled into the part.
	Opaque any
}

// Add starts a block.
func (d *Draft) Add(kind llm.Kind) *Block {
	block := &Block{Kind: kind}
	d.Blocks = append(d.Blocks, block)
	return block
}

// Last returns the last block if it is of this kind, and else starts one.
func (d *Draft) Last(kind llm.Kind) *Block {
	if n := len(d.Blocks); n > 0 && d.Blocks[n-1].Kind == kind {
		return d.Blocks[n-1]
	}
	return d.Add(kind)
}

// Write adds text to a block, and shows it to the caller.
func (d *Draft) Write(block *Block, text string) {
	block.Text.WriteString(text)
	d.stuck = d.watched && isStuck(block.Text.String())
	switch {
	case text == "":
	case block.Kind == llm.KindText:
		d.emit(llm.Chunk{Text: text})
	case block.Kind == llm.KindReasoning:
		d.emit(llm.Chunk{Reasoning: text})
	case block.Kind == llm.KindCall && block.Text.Len()>>10 > (block.Text.Len()-len(text))>>10:
		d.emit(llm.Chunk{Written: block.Text.Len()})
	}
}

// Identify gives a call its id and name, unless it has them.
func (d *Draft) Identify(block *Block, id, name string) {
	if block.ID == "" {
		block.ID = id
	}
	if block.Name == "" && name != "" {
		block.Name = name
		d.emit(llm.Chunk{Calling: name})
	}
}

// Count takes the latest counts. A gateway's zeros do not erase earlier ones.
func (d *Draft) Count(usage llm.Usage) {
	output := cmp.Or(usage.Output, d.Usage.Output)
	if usage.Prompt() > 0 {
		d.Usage = usage
	}
	d.Usage.Output = output
}

func (d *Draft) emit(chunk llm.Chunk) {
	d.sent++
	d.abandoned = d.abandoned || !d.yield(chunk, nil)
}

func (d *Draft) nextRequest() {
	d.earlierUsage = append(d.earlierUsage, d.Usage)
	d.Usage = llm.Usage{}
	d.Resume = nil
	d.Complete = false
}

func (d *Draft) reply(info llm.Info, tools []llm.Tool) *llm.Reply {
	msg := &llm.Message{Role: llm.RoleAssistant, Model: info.Name()}
	reply := &llm.Reply{Message: msg, Stop: d.Stop, StopRaw: d.StopRaw, Cost: d.Cost}
	early := d.Stop == llm.StopLength || d.Stop == llm.StopRefusal
	if !early {
		reply.Stop = llm.StopEnd
	}
	for i, block := range d.Blocks {
		part := llm.Part{Kind: block.Kind, Text: block.Text.String()}
		if block.Opaque != nil {
			part.Opaque = Marshal(block.Opaque)
		}
		if block.Kind == llm.KindCall {
			// Some servers repair a truncated call into valid JSON, so that is no proof that it is whole.
			valid := json.Valid([]byte(part.Text)) && strings.HasPrefix(strings.TrimSpace(part.Text), "{")
			cut := early && (!valid || i == len(d.Blocks)-1)
			part.Call = new(llm.ParseCall(block.ID, ownName(block.Name, tools), part.Text, cut))
			part.Text = ""
			if !early {
				reply.Stop = llm.StopCalls
			}
		}
		if part.Text != "" || part.Call != nil || part.Kind == llm.KindReasoning && part.Opaque != nil {
			msg.Parts = append(msg.Parts, part)
		}
	}
	reply.Searches = d.Searches
	msg.Sources = distinct(slices.Concat(d.Cited, d.Found))
	cost := 0.0
	for _, usage := range append(d.earlierUsage, d.Usage) {
		reply.Usage = reply.Usage.Add(usage)
		if info.Price != nil {
			cost += info.Price.Cost(usage)
		}
	}
	if reply.Cost == nil && info.Price != nil {
		cost += float64(d.Searches) * cmp.Or(info.Price.Search, d.SearchFee)
		reply.Cost = &cost
		reply.Estimated = info.Price.Estimated
	}
	return reply
}

func distinct(sources []llm.Source) (kept []llm.Source) {
	seen := map[string]bool{"": true}
	for _, source := range sources {
		if !seen[source.URL] {
			seen[source.URL] = true
			kept = append(kept, source)
		}
	}
	return kept
}

// ownName undoes ToolName.
func ownName(name string, tools []llm.Tool) string {
	for _, tool := range tools {
		if ToolName(tool.Name) == name {
			return tool.Name
		}
	}
	return name
}

// Inclusive makes a Usage from a prompt count that includes the cached tokens.
func Inclusive(prompt, cacheRead, cacheWrite, output int) llm.Usage {
	return llm.Usage{Input: max(prompt-cacheRead-cacheWrite, 0), CacheRead: cacheRead, CacheWrite: cacheWrite, Output: output}
}
