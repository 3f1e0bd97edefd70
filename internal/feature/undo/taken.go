package undo

import (
	"context"
	"slices"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Message is something that the user said, and that a rewind takes away.
type Message struct {
	Text        string     `json:"text"`
	Attachments []llm.Part `json:"attachments,omitempty"`
	// Pasted is as in session.Queued.
	Pasted [][2]int `json:"pasted,omitempty"`
	// Queued says that no model has seen it.
	Queued bool `json:"queued,omitempty"`
}

// MessageOf returns a message as its user sent it.
func MessageOf(sent session.Queued, queued bool) Message {
	parts := sent.Parts
	if len(parts) > 0 && parts[0].Kind == llm.KindText {
		return Message{Text: parts[0].Text, Attachments: parts[1:], Pasted: sent.Pasted, Queued: queued}
	}
	return Message{Attachments: parts, Queued: queued}
}

// takenMessages lists what the user said that is gone once the conversation is back at
// event to. It reads the log, since a compaction takes messages out of the state.
func takenMessages(ctx context.Context, log *session.Log, to int64) ([]Message, error) {
	typed := map[int64]session.Queued{}
	var marks []session.Event
	for e, err := range log.Store().Read(ctx, log.ID(), 0) {
		if err != nil {
			return nil, err
		}
		switch d := e.Data.(type) {
		case *session.Queued:
			typed[e.Seq] = *d
		case *session.Admitted, *session.Rewound:
			marks = append(marks, e)
		}
	}
	state := log.State()
	staying := admittedBy(marks, to)
	var taken []Message
	for _, seq := range admittedBy(marks, state.Seq) {
		if _, stays := slices.BinarySearch(staying, seq); !stays {
			taken = append(taken, MessageOf(typed[seq], false))
		}
	}
	for _, waiting := range state.Queue {
		taken = append(taken, MessageOf(waiting.Queued, true))
	}
	return taken, nil
}

// admittedBy returns, sorted, the Seq of each message in the conversation as it was at an event.
func admittedBy(marks []session.Event, at int64) (queued []int64) {
	for _, e := range slices.Backward(marks) {
		if e.Seq > at {
			continue
		}
		switch d := e.Data.(type) {
		case *session.Rewound:
			at = d.To
		case *session.Admitted:
			queued = append(queued, d.Seq)
		}
	}
	slices.Sort(queued)
	return queued
}
