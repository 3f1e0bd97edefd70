package compact

import (
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	maxStalls = 3
	maxHashes = 256
)

// progress is what a run did between its compactions.
type progress struct {
	Run, Seq int64
	Stalls   int
	// Hashes fingerprints recent calls with their results, to spot repeats. Its JSON
	// name is part of the stored format.
	Hashes []uint32 `json:"Prints"`
}

// checkProgress stops a run that fills the window with the same things again and again.
func (j *job) checkProgress() error {
	var p progress
	j.run.Get("progress", &p)
	if p.Run != j.state.Run.Seq {
		p = progress{Run: j.state.Run.Seq, Seq: j.state.Run.Seq}
	}
	round := resultHashes(j.state.Items, p.Seq)
	if len(round) == 0 {
		return nil
	}
	fresh := slices.DeleteFunc(slices.Clone(round), func(hash uint32) bool { return slices.Contains(p.Hashes, hash) })
	p.Stalls++
	if len(fresh)*10 > len(round) {
		p.Stalls = 0
	}
	if p.Stalls == maxStalls {
		return errors.Join(j.run.Set("progress", nil), &hame.Stop{Status: session.Limit, Cause: session.CauseLoop, Reason: fmt.Sprintf(
			"no progress: after each of the last %d compactions the model repeated the same calls until the context window was full again; "+
				"split the task, or use a model with a larger window", maxStalls)})
	}
	p.Seq = j.state.Seq
	p.Hashes = append(p.Hashes, fresh...)
	p.Hashes = p.Hashes[max(len(p.Hashes)-maxHashes, 0):]
	return j.run.Set("progress", p)
}

// resultHashes hashes the ends of a result only, since its middle may name a new file each time.
func resultHashes(items []session.Item, after int64) (all []uint32) {
	const ends = 150
	calls := map[string]llm.Call{}
	for _, item := range items {
		if item.Seq <= after {
			continue
		}
		for _, call := range item.Message.Calls() {
			calls[call.ID] = call
		}
		if call, ok := calls[item.Message.CallID]; ok {
			h := fnv.New32a()
			result := item.Message.Text()
			fmt.Fprint(h, call.Name, string(call.Args), len(result), text.Head(result, ends), text.Tail(result, ends))
			all = append(all, h.Sum32())
		}
	}
	return all
}
