package acp

import (
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/session"
)

func TestEachOptionStandsForItsAnswer(t *testing.T) {
	options, answers := choices(session.Question{Save: []string{"Bash(make *)"}})
	testkit.Equal(t, []any{options[1].Name, answers}, "[Always allow Bash(make *) [{true false } {true true } {false false }]]")
	options, answers = choices(session.Question{Text: "Which?", Choices: []string{"red"}})
	testkit.Equal(t, []any{len(options), answers}, "[2 [{true false red}]]")
}

func TestAPromptsLinksBecomePathsAndAnEmptyOneIsRefused(t *testing.T) {
	in, err := inputOf([]acp.ContentBlock{acp.TextBlock("Read"), acp.ResourceLinkBlock("a", "file:///src/a%20b.go")})
	testkit.Must(t, err)
	testkit.Equal(t, in.Text, "Read /src/a b.go ")
	_, err = inputOf([]acp.ContentBlock{acp.TextBlock(" ")})
	testkit.Equal(t, err, "the prompt is empty")
}
