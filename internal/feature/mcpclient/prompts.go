package mcpclient

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
)

const maxPrompt = 200_000

// Prompt is a message that a server writes for the user.
type Prompt struct {
	Name, Description string
	// Expand takes the arguments in order, or as name=value.
	Expand func(ctx context.Context, r *hame.Run, args string) ([]llm.Part, error)
}

func (s *server) adaptPrompts(offered []*sdk.Prompt) (all []Prompt) {
	var own []string
	for _, p := range offered {
		own = append(own, p.Name)
	}
	names := toolNames(s.prefix, own)
	for _, p := range offered {
		wanted := slices.DeleteFunc(slices.Clone(p.Arguments), func(a *sdk.PromptArgument) bool { return a == nil })
		expand := func(ctx context.Context, r *hame.Run, args string) ([]llm.Part, error) {
			values, err := promptArguments(wanted, args)
			if err != nil {
				return nil, fmt.Errorf("/%s %w", names[p.Name], err)
			}
			return s.getPrompt(ctx, r, &sdk.GetPromptParams{Name: p.Name, Arguments: values})
		}
		all = append(all, Prompt{names[p.Name], text.Line(p.Description, 300), expand})
	}
	return all
}

func (s *server) getPrompt(ctx context.Context, r *hame.Run, params *sdk.GetPromptParams) ([]llm.Part, error) {
	var got result
	err := s.request(ctx, &running{run: r}, func(ctx context.Context, l *link) error {
		answer, err := l.GetPrompt(ctx, params)
		if err != nil {
			return err
		}
		for _, message := range answer.Messages {
			if message != nil {
				got.add(message.Content)
			}
		}
		return nil
	})
	return append([]llm.Part{llm.Text(text.Clip(strings.Join(got.texts, "\n\n"), maxPrompt, ""))}, got.media...), err
}

// promptArguments gives the last argument all the words that are left.
func promptArguments(wanted []*sdk.PromptArgument, line string) (map[string]string, error) {
	values := map[string]string{}
	var words []string
	for _, word := range splitQuoted(line) {
		if name, value, ok := strings.Cut(word, "="); ok && slices.ContainsFunc(wanted, func(a *sdk.PromptArgument) bool { return a.Name == name }) {
			values[name] = value
		} else {
			words = append(words, word)
		}
	}
	open := slices.DeleteFunc(slices.Clone(wanted), func(a *sdk.PromptArgument) bool {
		_, given := values[a.Name]
		return given
	})
	for i, a := range open {
		switch {
		case i >= len(words) && a.Required:
			return nil, fmt.Errorf("needs the argument %q", a.Name)
		case i >= len(words):
		case i == len(open)-1:
			values[a.Name] = strings.Join(words[i:], " ")
		default:
			values[a.Name] = words[i]
		}
	}
	return values, nil
}

// splitQuoted splits at spaces outside double quotes.
func splitQuoted(line string) []string {
	quoted := false
	words := strings.FieldsFunc(line, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == ' ' || r == '\t' || r == '\n')
	})
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, `"`, "")
	}
	return words
}
