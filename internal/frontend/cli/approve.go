package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

func (a *app) approveCommand() *cobra.Command {
	answer := session.Answer{Allow: true}
	cmd := a.sessionCommand(&cobra.Command{
		Use:     "approve SESSION [ID]",
		Short:   "Approve the call that a session waits on, or all of them",
		Example: "  hame approve fix && hame run --session fix",
		Args:    ArgCount(1, 2),
	}, func(ctx context.Context, store session.Store, id string, rest []string) error {
		return a.answer(ctx, store, id, answer, func(pending []session.Question) []session.Question {
			return slices.DeleteFunc(named(pending, rest), func(q session.Question) bool { return q.Text != "" })
		})
	})
	cmd.Flags().BoolVar(&answer.Always, "always", false, "also save a narrow rule, so that such calls need no approval")
	return cmd
}

func (a *app) denyCommand() *cobra.Command {
	var answer session.Answer
	cmd := a.sessionCommand(&cobra.Command{
		Use:   "deny SESSION [ID]",
		Short: "Refuse the call that a session waits on, or all of them",
		Args:  ArgCount(1, 2),
	}, func(ctx context.Context, store session.Store, id string, rest []string) error {
		return a.answer(ctx, store, id, answer, func(pending []session.Question) []session.Question { return named(pending, rest) })
	})
	cmd.Flags().StringVar(&answer.Text, "reason", "", "tell the model why")
	return cmd
}

func (a *app) answerCommand() *cobra.Command {
	var ids []string
	cmd := a.sessionCommand(&cobra.Command{
		Use:   "answer SESSION TEXT",
		Short: "Answer the question that a session waits on",
		Args:  ArgCount(2, unlimited),
	}, func(ctx context.Context, store session.Store, id string, words []string) error {
		return a.answer(ctx, store, id, session.Answer{Allow: true, Text: strings.Join(words, " ")}, func(pending []session.Question) []session.Question {
			questions := slices.DeleteFunc(named(pending, ids), func(q session.Question) bool { return q.Text == "" })
			return questions[:min(len(questions), 1)]
		})
	})
	cmd.Flags().StringArrayVar(&ids, "id", nil, "the question's `ID`, if not the first")
	return cmd
}

// named returns the questions with these ids, or all if there are no ids.
func named(pending []session.Question, ids []string) []session.Question {
	return slices.DeleteFunc(slices.Clone(pending), func(q session.Question) bool { return len(ids) > 0 && !slices.Contains(ids, q.ID) })
}

// answer gives one answer to the pending questions that pick chooses.
func (a *app) answer(ctx context.Context, store session.Store, id string, answer session.Answer, pick func([]session.Question) []session.Question) error {
	state, err := session.Load(ctx, store, id)
	if err != nil {
		return err
	}
	result := hame.ResultOf(id, state)
	pending := state.Pending()
	chosen := pick(pending)
	// At a monitor's pause, or after a second approval, resuming is all that is left to do.
	onlyResumes := len(pending) == 0 && state.Run.Status == session.Paused && answer.Allow
	if len(pending) == 0 && !onlyResumes {
		return usage("session %q waits for nothing; it is %s", id, state.Run.Status)
	}
	if len(chosen) == 0 && !onlyResumes {
		return usage("that is not what session %q waits for.\n%s", id, narrate.Pending(result))
	}
	ids := []string{}
	for _, q := range chosen {
		ids = append(ids, q.ID)
	}
	goesOn, err := a.deliver(ctx, id, ids, answer)
	if err != nil {
		return err
	}
	result.Pending = slices.DeleteFunc(result.Pending, func(q session.Question) bool { return slices.Contains(ids, q.ID) })
	return a.print(map[string]any{"session": id, "answered": ids, "pending": result.Pending}, func(w io.Writer) {
		if onlyResumes {
			fmt.Fprint(w, "Nothing is left to answer. ")
		} else {
			fmt.Fprintf(w, "Recorded for %s.\n", strings.Join(ids, ", "))
		}
		switch {
		case len(result.Pending) > 0:
			fmt.Fprintln(w, narrate.Pending(result))
		case goesOn:
			fmt.Fprintln(w, "It goes on. For its result: "+narrate.Command(result, "wait"))
		default:
			fmt.Fprintln(w, "To go on: "+narrate.Resume(result))
		}
	})
}

// deliver reports whether the run goes on by itself. With no questions it only resumes that.
func (a *app) deliver(ctx context.Context, id string, questions []string, answer session.Answer) (goesOn bool, err error) {
	if a.remote == nil {
		h, err := a.harness()
		if err != nil {
			return false, err
		}
		defer h.Close()
		return service.NewLocal(h, service.Config{}).AnswerAnywhere(ctx, id, questions, answer, a.say)
	}
	remote, err := a.remote(ctx)
	if err != nil {
		return false, err
	}
	if len(questions) == 0 {
		return true, remote.Resume(ctx, id, "")
	}
	for _, q := range questions {
		if err := remote.Answer(ctx, id, q, answer, ""); err != nil {
			return false, err
		}
	}
	return true, nil
}
