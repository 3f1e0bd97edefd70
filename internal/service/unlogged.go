package service

import (
	"cmp"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

// These bound what is kept of a reply, and of a call's output.
const (
	maxReply  = 1 << 20
	maxOutput = 8 << 10
)

// unlogged keeps, for those who come late, what each session's deltas have said that its
// log does not hold yet.
type unlogged map[string]*written

type written struct {
	after           int64
	text, reasoning strings.Builder
	calling         string
	outputs         map[string]string
}

// observe takes an update that came after the event with that Seq.
func (all *unlogged) observe(u hame.Update, after int64) {
	w := (*all)[u.Session]
	if u.Event != nil {
		switch d := u.Event.Data.(type) {
		case *session.Requested, *session.Replied, *session.Retried, *session.Ended:
			delete(*all, u.Session)
		case *session.CallEnded:
			if w != nil {
				delete(w.outputs, d.Call)
			}
		}
		return
	}
	if *all == nil {
		*all = unlogged{}
	}
	if w == nil {
		w = &written{outputs: map[string]string{}}
		(*all)[u.Session] = w
	}
	w.after = after
	w.add(u.Delta)
}

func (w *written) add(d *hame.Delta) {
	w.calling = cmp.Or(d.Calling, w.calling)
	if d.Call != "" {
		output := w.outputs[d.Call] + d.Output
		w.outputs[d.Call] = output[max(len(output)-maxOutput, 0):]
	} else if w.text.Len()+w.reasoning.Len() < maxReply {
		w.text.WriteString(d.Text)
		w.reasoning.WriteString(d.Reasoning)
	}
}

// deltas returns one delta for the reply, and one for each call that runs.
func (all unlogged) deltas(id string) (soFar []Delta) {
	w := all[id]
	if w == nil {
		return nil
	}
	reply := hame.Delta{Text: w.text.String(), Reasoning: w.reasoning.String(), Calling: w.calling}
	if reply != (hame.Delta{}) {
		soFar = append(soFar, Delta{Delta: reply, After: w.after, SoFar: true})
	}
	for call, output := range w.outputs {
		output = strings.ToValidUTF8(output, "") // Its start may have been cut in a character.
		soFar = append(soFar, Delta{Delta: hame.Delta{Call: call, Output: output}, After: w.after, SoFar: true})
	}
	return soFar
}
