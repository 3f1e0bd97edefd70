package subagents

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

// AskUser returns the tool that puts a question to the user. The run waits for
// the answer as it does for an approval.
func AskUser() hame.Tool {
	type input struct {
		Question string   `json:"question"`
		Choices  []string `json:"choices,omitempty"`
	}
	tool := hame.NewTool("ask_user", "Ask the user, only when you cannot go on without their answer.",
		func(_ context.Context, c *hame.Call, in input) (hame.Output, error) {
			if strings.TrimSpace(in.Question) == "" {
				return hame.Output{}, errors.New("the question is empty")
			}
			for _, q := range c.Questions {
				switch {
				case q.Text == "" || q.Answer == nil:
				case q.Answer.Allow:
					return hame.Output{Text: "The user answered: " + q.Answer.Text, Origin: session.FromUser}, nil
				default:
					return hame.Output{Text: "No answer (" + cmp.Or(q.Answer.Text, "the user declined") + "). Use your judgement, and say what you assumed.", Failed: true}, nil
				}
			}
			return hame.Output{}, &hame.Wait{Questions: []session.Question{{Text: in.Question, Choices: in.Choices}}}
		})
	tool.Repeatable = true
	tool.Access = func(*hame.Call) ([]session.Access, error) {
		return []session.Access{{Kind: session.Internal, Target: "question"}}, nil
	}
	return tool
}
