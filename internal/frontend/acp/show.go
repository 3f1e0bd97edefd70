package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/todo"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// show tells the editor of an update. A subagent shows as its one call.
func (t *thread) show(ctx context.Context, u hame.Update) {
	switch {
	case u.Session != string(t.id):
	case u.Event != nil && u.Event.Seq <= t.shown:
	case u.Event != nil:
		t.showEvent(ctx, *u.Event)
		switch d := u.Event.Data.(type) {
		case *session.Asked:
			if d.Live {
				go t.askLive(ctx, d.Questions[0])
			}
		case *session.Queued:
			t.showMessage(ctx, d)
		case *session.Replied:
			t.showUsage(ctx)
		}
	case u.Delta.Text != "":
		t.streamed = true
		t.send(ctx, acp.UpdateAgentMessageText(u.Delta.Text))
	case u.Delta.Reasoning != "":
		t.send(ctx, acp.UpdateAgentThoughtText(u.Delta.Reasoning))
	}
}

// replay shows a stored conversation again.
func (t *thread) replay(ctx context.Context) error {
	for m, err := range session.History(ctx, t.store, string(t.id)) {
		if err != nil {
			return err
		}
		if parts := narrate.Admitted(m); parts != nil {
			t.send(ctx, acp.UpdateUserMessageText(narrate.Parts(parts)))
		}
		t.showEvent(ctx, m.Event)
		t.shown = m.Seq
	}
	return nil
}

func (t *thread) showEvent(ctx context.Context, e session.Event) {
	switch d := e.Data.(type) {
	case *session.Replied:
		if said := d.Message.Text(); said != "" && !t.streamed {
			t.send(ctx, acp.UpdateAgentMessageText(said))
		}
		t.streamed = false
		for _, call := range d.Message.Calls() {
			t.announceCall(ctx, call)
		}
	case *session.Proposed:
		t.announceCall(ctx, d.Call)
	case *session.Decided:
		var places []acp.ToolCallLocation
		for _, a := range d.Access {
			if a.Kind == session.Read || a.Kind == session.Write {
				places = append(places, acp.ToolCallLocation{Path: a.Target})
			}
		}
		if places != nil {
			t.send(ctx, acp.UpdateToolCall(acp.ToolCallId(d.Call), acp.WithUpdateLocations(places)))
		}
	case *session.CallStarted:
		t.send(ctx, acp.UpdateToolCall(acp.ToolCallId(d.Call), acp.WithUpdateStatus(acp.ToolCallStatusInProgress)))
	case *session.CallEnded:
		t.send(ctx, t.ended(d))
	case *session.Stored:
		if d.Name == todo.Name {
			t.send(ctx, plan(d.Value))
		}
	default:
		if news := narrate.News(e); news != "" {
			t.streamed = false
			t.send(ctx, acp.UpdateAgentThoughtText("hame: "+news+"\n"))
		}
	}
}

func (t *thread) announceCall(ctx context.Context, call llm.Call) {
	t.send(ctx, acp.StartToolCall(acp.ToolCallId(call.ID), narrate.Call(call.Name, call.Args),
		acp.WithStartKind(kindOf(call.Name)), acp.WithStartStatus(acp.ToolCallStatusPending), acp.WithStartRawInput(call.Args)))
}

func (t *thread) showUsage(ctx context.Context) {
	state := t.current().State()
	usage := &acp.SessionUsageUpdate{Used: int64(state.Tokens()), Size: int64(state.Facts(state.Model.Info).Window)}
	if usd := state.Total().Cost; usd != nil {
		usage.Cost = &acp.Cost{Amount: *usd, Currency: "USD"}
	}
	if usage.Size > 0 {
		t.send(ctx, acp.SessionUpdate{UsageUpdate: usage})
	}
}

func (t *thread) ended(d *session.CallEnded) acp.SessionUpdate {
	var details struct{ Diff string }
	_ = json.Unmarshal(d.Details, &details) // most calls have none
	content := t.diffs(details.Diff)
	status := acp.ToolCallStatusFailed
	if content == nil {
		content = append(content, acp.ToolContent(acp.TextBlock(text.Fenced("", narrate.Parts(d.Parts)))))
	}
	if d.Outcome == session.CallOK {
		status = acp.ToolCallStatusCompleted
	}
	return acp.UpdateToolCall(acp.ToolCallId(d.Call), acp.WithUpdateStatus(status), acp.WithUpdateContent(content))
}

func plan(list json.RawMessage) acp.SessionUpdate {
	var items []todo.Item
	_ = json.Unmarshal(list, &items) // no value is an empty list
	entries := []acp.PlanEntry{}
	for _, item := range items {
		entries = append(entries, acp.PlanEntry{Content: item.Content, Status: acp.PlanEntryStatus(item.Status), Priority: acp.PlanEntryPriorityMedium})
	}
	return acp.UpdatePlan(entries...)
}

func kindOf(tool string) acp.ToolKind {
	return cmp.Or(map[string]acp.ToolKind{
		"bash": acp.ToolKindExecute, "read": acp.ToolKindRead, "search": acp.ToolKindSearch, "symbol": acp.ToolKindSearch, "write": acp.ToolKindEdit, "edit": acp.ToolKindEdit,
		"apply_patch": acp.ToolKindEdit, "fetch": acp.ToolKindFetch, "web_search": acp.ToolKindFetch, "network": acp.ToolKindFetch, "todo": acp.ToolKindThink,
	}[tool], acp.ToolKindOther)
}

// diffs turns a unified diff into the old and the new text of each hunk.
func (t *thread) diffs(unified string) (all []acp.ToolCallContent) {
	var path, old, now string
	flush := func() {
		if old+now != "" {
			all = append(all, acp.ToolDiffContent(path, now, old))
		}
		old = ""
		now = ""
	}
	lines := slices.Collect(strings.Lines(unified))
	for i := 0; i < len(lines); i++ {
		switch line := lines[i]; {
		case strings.HasPrefix(line, "--- ") && i+2 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ") && strings.HasPrefix(lines[i+2], "@@"):
			flush()
			i++
			if strings.HasPrefix(lines[i], "+++ /dev/null") {
				path = t.absolute(line[4:])
			} else {
				path = t.absolute(lines[i][4:])
			}
		case line[0] == '@':
			flush()
		case line[0] == '-':
			old += line[1:]
		case line[0] == '+':
			now += line[1:]
		case line[0] == ' ':
			old += line[1:]
			now += line[1:]
		}
	}
	flush()
	return all
}

// absolute reads a diff's label.
func (t *thread) absolute(label string) string {
	label = strings.TrimSpace(label)
	if plain, err := strconv.Unquote(label); err == nil {
		label = plain
	}
	if filepath.IsAbs(label) {
		return label
	}
	_, path, _ := strings.Cut(label, "/")
	return filepath.Join(t.current().Dirs().Start, path)
}
