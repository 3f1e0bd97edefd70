package acp

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/session"
)

var errDismissed = errors.New("the question was dismissed")

// askAll asks about all that a paused run waits for. A question that needs words
// ends the turn instead, and the next prompt answers it.
func (t *thread) askAll(ctx context.Context) (answered bool, err error) {
	for _, q := range t.current().State().Pending() {
		answered, err = t.ask(ctx, q)
		if err != nil {
			return false, err
		}
		if !answered {
			t.send(ctx, acp.UpdateAgentMessageText("\n\n"+q.Text))
			return false, nil
		}
	}
	return true, nil
}

// askLive asks for a call that is running, which cannot wait for the next prompt.
func (t *thread) askLive(ctx context.Context, q session.Question) {
	if answered, _ := t.ask(ctx, q); !answered && (ctx.Err() == nil || !t.current().IsGuest()) {
		_ = t.current().Answer(ctx, q.ID, session.Answer{Text: "the editor could not ask"}) // the call may have ended
	}
}

func (t *thread) ask(ctx context.Context, q session.Question) (answered bool, err error) {
	if q.Text != "" && len(q.Choices) == 0 {
		return false, nil
	}
	options, answers := choices(q)
	call := acp.ToolCallUpdate{
		ToolCallId: acp.ToolCallId(q.ID), Title: acp.PatchSet(narrate.Call(q.Tool, q.Args)), Kind: acp.PatchSet(kindOf(q.Tool)), RawInput: acp.PatchSet(q.Args),
		Content: acp.PatchSet(append(t.diffs(q.Preview), acp.ToolContent(acp.TextBlock(q.Text+q.Reason)))),
	}
	pending, done := t.whilePending(ctx, q.ID)
	defer done()
	if !slices.ContainsFunc(t.current().State().Pending(), func(p session.Question) bool { return p.ID == q.ID }) {
		return true, nil
	}
	response, err := t.editor.RequestPermission(pending, acp.RequestPermissionRequest{SessionId: t.id, ToolCall: call, Options: options})
	if errors.Is(context.Cause(pending), errAnsweredElsewhere) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(options, func(o acp.PermissionOption) bool {
		return response.Outcome.Selected != nil && o.OptionId == response.Outcome.Selected.OptionId
	})
	if i < 0 {
		return false, errDismissed
	}
	if i == len(answers) {
		return false, nil
	}
	err = t.current().Answer(ctx, q.ID, answers[i])
	if errors.Is(err, session.ErrNotPending) { // The first answer wins.
		return true, nil
	}
	return true, err
}

// choices returns the options, with the answer that each stands for. A question's
// last option has none: it asks for words.
func choices(q session.Question) (options []acp.PermissionOption, answers []session.Answer) {
	add := func(id, name string, kind acp.PermissionOptionKind, answer ...session.Answer) {
		options = append(options, acp.PermissionOption{OptionId: acp.PermissionOptionId(id), Name: name, Kind: kind})
		answers = append(answers, answer...)
	}
	if q.Text != "" {
		for i, choice := range q.Choices {
			add(strconv.Itoa(i), choice, acp.PermissionOptionKindAllowOnce, session.Answer{Allow: true, Text: choice})
		}
		add("other", "Something else", acp.PermissionOptionKindRejectOnce)
		return options, answers
	}
	add("allow", "Allow", acp.PermissionOptionKindAllowOnce, session.Answer{Allow: true})
	if len(q.Save) > 0 {
		add("always", "Always allow "+strings.Join(q.Save, ", "), acp.PermissionOptionKindAllowAlways, session.Answer{Allow: true, Always: true})
	}
	add("reject", "Refuse", acp.PermissionOptionKindRejectOnce, session.Answer{})
	return options, answers
}
