// Package attempts tries a session's first task several times at once, each in a worktree,
// and applies the first that passes the user's check. An attempt is a subagent, so all
// share the run's budget, rules and cancel.
package attempts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Most is the largest number of attempts.
const Most = 20

// Config describes the attempts of a session.
type Config struct {
	// Models has one for each attempt.
	Models []llm.Model
	// Compare lets all finish, and applies none.
	Compare bool
	// Discard removes the copies once one is applied, where nobody could reach them.
	Discard bool
	// Verify is the check, to which the caller holds each attempt.
	Verify string
	// Main is the agent that each attempt is a copy of.
	Main      *hame.Agent
	Worktrees worktree.Store
	// OpenWorktree gives an attempt its copy, or the one that it had.
	OpenWorktree func(ctx context.Context, c *hame.Call) (*subagents.Worktree, error)
	// Prepare readies an attempt's new session to go on by itself later.
	Prepare func(ctx context.Context, attempt *hame.Session) error
}

// overKey is set once the attempts have had their answer. Later prompts go to the session's own model.
const overKey = "over"

// Middleware makes the attempts in place of the session's first request.
func Middleware(config Config) hame.Middleware {
	return hame.Middleware{Name: "attempts", AfterAgent: answerLateMessages, BeforeAgent: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
		made := r.State().Attempts()
		if r.Session().Parent() != nil || r.Get(overKey, new(bool)) || made != nil && made[0].Run != r.State().Run.Seq {
			return session.Continue, nil
		}
		c := newContest(config, r)
		if err := c.run(ctx); err != nil {
			return session.Continue, err
		}
		if err := c.conclude(ctx); err != nil {
			return session.Continue, err
		}
		return session.ToEnd, nil
	}}
}

// heardKey has the Seq of the user's last message that was part of the task, or has been put to the model.
const heardKey = "heard"

func lastMessage(state *session.State) int64 {
	for _, item := range slices.Backward(state.Items) {
		if item.Source == session.SourceUser {
			return item.Seq
		}
	}
	return 0
}

// answerLateMessages has the session's own model take what the user sent while the attempts worked.
func answerLateMessages(_ context.Context, r *hame.Run) (session.Jump, error) {
	state := r.State()
	var heard int64
	if state.Run.Phase != session.Leaving || !r.Get(overKey, new(bool)) || state.Attempts()[0].Run != state.Run.Seq {
		return session.Continue, nil
	}
	if r.Get(heardKey, &heard) && heard >= lastMessage(state) {
		return session.Continue, nil
	}
	const note = "The user wrote again while the attempts were at work, and those did not see it. Act on that now."
	return session.ToModel, errors.Join(r.Note("attempts", note), r.Set(heardKey, lastMessage(state)))
}

// Compared reports whether a run has only made attempts for the user to compare, so
// that its own folder has nothing to check.
func Compared(state *session.State) bool {
	made := state.Attempts()
	return made != nil && made[0].Run == state.Run.Seq && state.Value("attempts/"+comparedKey, new(bool))
}

const comparedKey = "compared"

func (c *contest) conclude(ctx context.Context) error {
	table := c.r.State().Attempts()
	if c.firstToPass() == 0 {
		return c.stop(fmt.Sprintf("none of the %d attempts passed the check", len(table)))
	}
	winner := table[c.firstToPass()-1]
	answer, err := c.answerOf(ctx, winner)
	if err != nil {
		return err
	}
	var note string
	if c.Compare {
		note = "Other agents have each tried the task in a copy of the project, and the user compares them. Nothing has been applied to your folder."
		err = c.r.Set(comparedKey, true)
	} else {
		note, err = c.apply(ctx, winner)
	}
	if err != nil {
		return err
	}
	return errors.Join(c.r.Note("attempts", note), c.r.Reply(llm.Text(answer)), c.r.Set(overKey, true))
}

// stop leaves the attempts to go on if the run does.
func (c *contest) stop(reason string) error {
	state := c.r.State()
	cause, exhausted := state.Run.Exhausted(0)
	if cause == "" {
		cause = session.CauseAttempts
	} else {
		reason += ", and " + exhausted
	}
	if err := c.r.Set(roundKey, c.round+1); err != nil {
		return err
	}
	return &hame.Stop{Status: session.Limit, Cause: cause, Reason: reason}
}

func (c *contest) answerOf(ctx context.Context, a session.Attempt) (string, error) {
	state, err := session.Load(ctx, c.r.Session().Log().Store(), a.Session)
	if err != nil {
		return "", err
	}
	return hame.ResultOf(a.Session, state).Text, nil
}

// apply is a call like any other, so the gates judge each file and a rewind takes it back.
func (c *contest) apply(ctx context.Context, winner session.Attempt) (note string, err error) {
	said := fmt.Sprintf("Another agent did the task in a copy of the project (attempt %d), and gave the answer that follows.", winner.Number)
	tree, err := c.Worktrees.Open(winner.Session)
	if errors.Is(err, worktree.ErrNone) {
		return said + " It changed no file.", c.r.Notice(fmt.Sprintf("attempt %d passed without changing a file", winner.Number))
	} else if err != nil {
		return "", err
	}
	ended, err := c.r.RunStep(ctx, c.step("apply", winner.Number, struct{}{}), applyTool(ctx, tree))
	if err != nil {
		return "", err
	}
	outcome := ended.Result.Message
	if outcome.IsError {
		return "", c.stop(fmt.Sprintf("attempt %d passed, but was not applied: %s", winner.Number, strings.TrimSpace(outcome.Text())))
	}
	winner.Applied = true
	if err := c.record(ctx, winner); err != nil {
		return "", err
	}
	for _, a := range c.r.State().Attempts() {
		if tree, err := c.Worktrees.Open(a.Session); err == nil && c.Discard {
			_ = tree.Remove(ctx) // It only takes up room.
		}
	}
	if winner.Tests != nil {
		err = c.r.Notice(fmt.Sprintf("attempt %d changed what the check may rest on, so read it: %s", winner.Number, text.Line(strings.Join(winner.Tests, ", "), 500)))
	}
	return said + " Its changes are now in your folder:\n" + outcome.Text(), err
}

func applyTool(ctx context.Context, tree *worktree.Tree) hame.Tool {
	tool := hame.NewTool("apply", "", func(ctx context.Context, _ *hame.Call, _ struct{}) (hame.Output, error) {
		report, err := tree.Apply(ctx, worktree.Trial{})
		if errors.Is(err, worktree.ErrConflict) {
			return hame.Output{Failed: true, Text: "it conflicts with your own changes\n" + report.String() + "To have the agent resolve this: hame apply " + text.Quote(tree.Session) + " --resolve"}, nil
		}
		return hame.Output{Text: text.Clip(report.String(), 4000, ""), Details: map[string]any{"summary": text.Count(len(report.Changes), "file")}}, err
	})
	tool.Repeatable = true
	tool.Access = func(*hame.Call) ([]session.Access, error) { return subagents.ApplyAccess(ctx, tree) }
	return tool
}

// task is the user's message as the session admitted it.
func task(state *session.State) (in hame.Input) {
	var texts []string
	for _, item := range state.Items {
		if item.Source != session.SourceUser {
			continue
		}
		for _, part := range item.Message.Parts {
			if part.Kind == llm.KindText {
				texts = append(texts, part.Text)
			} else {
				in.Attachments = append(in.Attachments, part)
			}
		}
	}
	in.Text = strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n\n")
	in.Schema = state.Run.Schema
	return in
}

// passMentions gives an attempt the files that the message named after an @. They stay
// notes, since their text is the project's and not the user's.
func passMentions(ctx context.Context, state *session.State, attempt *hame.Session) error {
	for _, item := range state.Items {
		if item.Topic != "mention" {
			continue
		}
		if err := attempt.Log().Append(ctx, item.Origin, &session.Noted{Topic: item.Topic, Parts: item.Message.Parts}); err != nil {
			return err
		}
	}
	return nil
}
