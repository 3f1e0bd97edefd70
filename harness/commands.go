package harness

import (
	"context"
	"slices"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
)

// command is what a user can put after a slash at the start of a message.
type command struct {
	Entry
	// expand returns the message that takes the place of "/name args".
	expand func(ctx context.Context, r *hame.Run, args string) ([]llm.Part, error)
}

// commandSet holds a session's commands.
type commandSet struct {
	commandsMu sync.Mutex
	commands   []command
}

// addCommand may be called at any time. Of two with one name, the first stays.
func (s *commandSet) addCommand(c command) {
	s.commandsMu.Lock()
	defer s.commandsMu.Unlock()
	if !slices.ContainsFunc(s.commands, func(known command) bool { return known.Name == c.Name }) {
		s.commands = append(s.commands, c)
	}
}

func (s *commandSet) command(name string) (command, bool) {
	s.commandsMu.Lock()
	defer s.commandsMu.Unlock()
	if i := slices.IndexFunc(s.commands, func(c command) bool { return c.Name == name }); i >= 0 {
		return s.commands[i], true
	}
	return command{}, false
}

// Commands lists what a message can start with after a slash: command files,
// skills, and the prompts of MCP servers. Send "/name arguments" as any prompt.
func (s *Session) Commands() (all []Entry) {
	s.commandsMu.Lock()
	defer s.commandsMu.Unlock()
	for _, c := range s.commands {
		all = append(all, c.Entry)
	}
	return all
}
