package spending

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/llm"
)

// Count is what the provider billed, added up without hame's code.
type Count struct {
	Requests                             int
	Input, CacheRead, CacheWrite, Output int
	USD                                  float64
}

// Prompt counts all tokens that went in.
func (c Count) Prompt() int { return c.Input + c.CacheRead + c.CacheWrite }

func (c Count) plus(d Count) Count {
	return Count{c.Requests + d.Requests, c.Input + d.Input, c.CacheRead + d.CacheRead, c.CacheWrite + d.CacheWrite, c.Output + d.Output, c.USD + d.USD}
}

// Bill has a Count for each of steps, summaries, monitor, subagents and other.
type Bill map[string]Count

// Sum is the whole bill.
func (b Bill) Sum() (sum Count) {
	for _, c := range b {
		sum = sum.plus(c)
	}
	return sum
}

// ownerMark is in each prompt of the user's, and so in every request but a subagent's.
const ownerMark = "OWNER"

// provider answers at random, and keeps the bill of the session that is running.
type provider struct {
	mu     sync.Mutex
	random *rand.Rand
	// monitorRandom is apart, so that the monitor's timing does not change the story.
	monitorRandom *rand.Rand
	bill          Bill
	// beforeRun is the bill as it stood at the latest run's first step.
	beforeRun Bill
	// left counts the calls until the run's answer.
	left, serial int
	lastWasEmpty bool
}

func (p *provider) answer(req *mockapi.Request) mockapi.Turn {
	p.mu.Lock()
	defer p.mu.Unlock()
	isOwn := bytes.Contains(req.Body, []byte(ownerMark))
	random := p.random
	var turn mockapi.Turn
	share := "subagents"
	switch {
	case req.Model == "judge":
		share = "monitor"
		random = p.monitorRandom
		turn = mockapi.Say(`{"verdict": "continue", "reason": "fine"}`)
	case strings.Contains(req.Last().Text, "Write the summary now."):
		share = "summaries"
		turn = mockapi.Say("Files were read.")
	case isOwn:
		share, turn = p.step()
	case random.IntN(4) == 0:
		turn = mockapi.Say("Found it.")
	default:
		turn = p.read()
	}
	if !isOwn {
		share = "subagents"
	}
	p.bill[share] = p.bill[share].plus(charge(&turn, req, random))
	return turn
}

// step answers the session's own request. An empty reply is paid for, but is no step.
func (p *provider) step() (share string, _ mockapi.Turn) {
	if p.beforeRun == nil {
		p.beforeRun = maps.Clone(p.bill)
	} else if p.random.IntN(12) == 0 && !p.lastWasEmpty {
		p.lastWasEmpty = true
		return "other", mockapi.Turn{}
	}
	p.lastWasEmpty = false
	p.left--
	switch {
	case p.left < 0:
		return "steps", mockapi.Say("Done.")
	case p.random.IntN(7) == 0:
		return "steps", mockapi.Use("task", fmt.Sprintf(`{"prompt": "Look for cause %d."}`, p.left))
	}
	return "steps", p.read()
}

// read says much as it reads, since masking cannot shorten that, and so a summary is needed.
func (p *provider) read() mockapi.Turn {
	p.serial++
	turn := mockapi.Use("read", fmt.Sprintf(`{"path": "notes.txt", "offset": %d, "limit": 20}`, p.serial%200+1))
	turn.Text = strings.Repeat("I think so. ", 100+p.random.IntN(300))
	return turn
}

// charge gives a turn its counts. On Chat Completions the provider reports a charge
// of its own, which is not the list price.
func charge(turn *mockapi.Turn, req *mockapi.Request, random *rand.Rand) Count {
	c := Count{Requests: 1, CacheRead: random.IntN(req.Tokens() / 2), CacheWrite: random.IntN(req.Tokens() / 2), Output: 1 + random.IntN(400)}
	c.Input = req.Tokens() - c.CacheRead - c.CacheWrite
	c.USD = float64(3*c.Input+c.CacheRead+4*c.CacheWrite+15*c.Output) / 1e6
	if req.Wire == "openai-chat" {
		c.USD = float64(1+random.IntN(9000)) / 1e6
		turn.Charge = c.USD
	}
	turn.Usage = llm.Usage{Input: c.Input, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite, Output: c.Output}
	return c
}
