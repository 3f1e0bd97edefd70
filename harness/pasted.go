package harness

import (
	"slices"
	"strings"
	"unicode"

	"github.com/hame/hame/internal/feature/instructions"
	"github.com/hame/hame/session"
)

// pasted is what would be obeyed in a message, had the user typed it.
type pasted struct {
	// start says that its first character was pasted, so it names no command.
	start    bool
	mentions []string
}

// pastedIn reads the message that is being admitted as it was sent, since hooks may
// have moved its text since.
func pastedIn(state *session.State) pasted {
	i := slices.IndexFunc(state.Queue, func(w session.Waiting) bool { return !w.FollowUp })
	if i < 0 || state.Queue[i].Pasted == nil {
		return pasted{}
	}
	sent := state.Queue[i]
	message := sent.Parts[0].Text
	typed := []byte(message)
	for at, c := range typed {
		if c == '@' && sent.WasPasted(at) {
			typed[at] = '_'
		}
	}
	meant := instructions.Mentions(string(typed))
	return pasted{
		start:    sent.WasPasted(len(message) - len(strings.TrimLeftFunc(message, unicode.IsSpace))),
		mentions: slices.DeleteFunc(instructions.Mentions(message), func(name string) bool { return slices.Contains(meant, name) }),
	}
}
