// Package narrate puts events and results into plain words, for every front end
// that shows lines of text. Its lines hold models' text as it came: whoever
// prints them makes them safe.
package narrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/hame/hame/internal/model/share"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Call describes a call in one line.
func Call(tool string, args json.RawMessage) string {
	return strings.TrimSpace(text.Line(tool, 80) + " " + text.Line(text.MainArgument(args), 160))
}

// Calls remembers the open calls of any number of sessions, so that the events
// that name only a call's id can be told. Its zero value is ready.
type Calls struct {
	open map[[2]string]string
	// inner has those that a script, a tool or the harness made.
	inner map[[2]string]bool
}

// Line tells what the harness or a tool did, or returns "" if that is routine.
func (c *Calls) Line(id string, e session.Event) string {
	if c.open == nil {
		c.open = map[[2]string]string{}
		c.inner = map[[2]string]bool{}
	}
	switch d := e.Data.(type) {
	case *session.Replied:
		for _, call := range d.Message.Calls() {
			c.open[[2]string{id, call.ID}] = Call(call.Name, call.Args)
		}
	case *session.Decided:
		if d.Call == "" {
			return "" // a subagent's denial, told when it happened
		}
		call := Call(d.Tool, d.Args)
		c.open[[2]string{id, d.Call}] = call
		if d.Verdict == session.Deny {
			return fmt.Sprintf("✗ denied %s: %s", call, d.Reason)
		}
	case *session.Proposed:
		c.inner[[2]string{id, d.ID}] = d.Step == ""
	case *session.CallStarted:
		if c.inner[[2]string{id, d.Call}] {
			return "  ↳ " + c.open[[2]string{id, d.Call}]
		}
		return "→ " + c.open[[2]string{id, d.Call}]
	case *session.CallEnded:
		call := c.open[[2]string{id, d.Call}]
		delete(c.open, [2]string{id, d.Call})
		delete(c.inner, [2]string{id, d.Call})
		if d.Outcome != session.CallOK && d.Outcome != session.CallDenied {
			return fmt.Sprintf("  ✗ %s (%s): %s", cmp.Or(text.Line(call, 40), d.Call), d.Outcome, lastLine(llm.JoinText(d.Parts), d.Outcome))
		}
	default:
		if news := News(e); news != "" {
			return "hame: " + news
		}
	}
	return ""
}

// lastLine picks the line of a result that says what went wrong.
func lastLine(result string, outcome session.Outcome) string {
	result = strings.TrimSpace(strings.TrimSuffix(result, "</outside-data>"))
	if outcome == session.CallFailed && !strings.HasPrefix(result, "Error: ") {
		result = result[strings.LastIndexByte(result, '\n')+1:]
	}
	return text.Line(result, 160)
}

// News tells what the harness did by itself that a person should know of, or
// returns "".
func News(e session.Event) string {
	switch d := e.Data.(type) {
	case *session.Noticed:
		return d.Text
	case *session.Retried:
		return fmt.Sprintf("%s; retry %d of %d in %v", text.Line(d.Error, 300), d.Attempt, d.Of, d.Wait.Round(100*time.Millisecond))
	case *session.ModelSet:
		if len(d.Lost) > 0 {
			return fmt.Sprintf("now using %s%s; the move lost the %s", d.Info.Name(), because(d.Reason), strings.Join(d.Lost, " and the "))
		}
		if d.Reason != "" {
			return "now using " + d.Info.Name() + because(d.Reason)
		}
	case *session.Learned:
		if d.NoTools {
			return d.Model + " takes no tools, so they are now described in the prompt"
		}
		return fmt.Sprintf("the window of %s is %d tokens%s", d.Model, d.Window, because(d.Reason))
	case *session.Compacted:
		return fmt.Sprintf("%s (rule %s)%s", compaction(d), d.Rule, because(d.Reason))
	case *session.Noted:
		if d.Topic == "loop" {
			return "the model is repeating itself, and has been warned"
		}
	case *session.Rewound:
		return "the conversation was rewound"
	case *session.Forked:
		return "forked from " + d.From
	}
	return ""
}

func compaction(d *session.Compacted) string {
	switch {
	case d.Summary != "":
		return "summarised " + text.Count(len(d.Drop), "old message")
	case len(d.Drop) > 0:
		return "dropped " + text.Count(len(d.Drop), "old message")
	case d.Rule == share.Rule:
		return "clipped " + text.Count(len(d.Replace), "long result")
	case len(d.Replace) > 0:
		return string(d.Replace[0].Fate) + " " + text.Count(len(d.Replace), "old message")
	}
	return "left earlier reasoning out"
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + text.Line(reason, 200)
}

// Words returns what the user or the model said at that moment, or "".
func Words(m session.Moment) string {
	switch d := m.Data.(type) {
	case *session.Admitted:
		if parts := Admitted(m); parts != nil {
			return "\n> " + strings.ReplaceAll(strings.TrimSpace(Parts(parts)), "\n", "\n> ") + "\n"
		}
	case *session.Replied:
		return strings.TrimSpace(d.Message.Text())
	}
	return ""
}

// Admitted returns the user's message that entered the conversation at that
// moment, or nil.
func Admitted(m session.Moment) []llm.Part {
	d, ok := m.Data.(*session.Admitted)
	if !ok || d.Dropped != "" {
		return nil
	}
	for _, waiting := range m.Before.Queue {
		if waiting.Seq == d.Seq && d.Parts == nil {
			return waiting.Parts
		}
	}
	return d.Parts
}

// Parts returns the text of parts, with a mark for each image or document.
func Parts(parts []llm.Part) string {
	all := llm.JoinText(parts)
	for _, p := range parts {
		if p.Data != nil {
			all += fmt.Sprintf("\n[%s, %d bytes]", p.MediaType, len(p.Data))
		}
	}
	return all
}
