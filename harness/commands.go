package harness

import (
	"context"
	"slices"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
)

// command is what a user can put after a slash at the start of a message.
type command struct {
	Entry
	// expand returns the message that takes the place of "/name args".
	expand func(ctx context.Context, r *hame.Run, args string) ([]llm.Part, error)
}

// addCommand may be called at any time. Of two with one name, the first stays.
func (s *Session) addCommand(c command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.commands, func(known command) bool { return known.Name == c.Name }) {
		s.commands = append(s.commands, c)
	}
}

func (s *Session) command(name string) (command, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.commands, func(c command) bool { return c.Name == name }); i >= 0 {
		return s.commands[i], true
	}
	return command{}, false
}

// Commands lists what a message can start with after a slash: command files,
// skills, and the prompts of MCP servers. Send "/name arguments" as any prompt.
func (s *Session) Commands() (all []Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.commands {
		all = append(all, c.Entry)
	}
	return all
}
