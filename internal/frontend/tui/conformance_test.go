package tui_test

import (
	"strings"
	"testing"

	"github.com/hame/hame/dev/conformance"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/session"
)

// typist plays the conformance suite with keys.
type typist struct {
	*terminal
	store session.Store
}

func TestTheTerminalConforms(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T, api *mockapi.Server) *typist {
		p := newProject(t, api)
		return &typist{p.start(append(conformance.Flags(), "--session", "s")...), session.NewFiles(p.home + "/hame/sessions")}
	})
}

func (u *typist) Session() (session.Store, string) { return u.store, "s" }
func (u *typist) Prompt(text string)               { u.press(text + "\r") }
func (u *typist) Steer(text string)                { u.press(text + "\r") }
func (u *typist) FollowUp(text string)             { u.press(text + "\t") }
func (u *typist) Cancel()                          { u.press("\x1b") }

// Discard clears the prompt, to which Esc gave the waiting messages back.
func (u *typist) Discard() {
	u.see("back in the prompt")
	u.press("\x03")
}

func (u *typist) Answer(_ string, allow bool) {
	u.see("? Allow this?", armed)
	u.press(map[bool]string{true: "y\r", false: "n\r"}[allow])
}

// Withdraw brings the message back with the up arrow, and clears the prompt.
func (u *typist) Withdraw(int64) {
	u.press("\x1b[A")
	u.until("the message in the prompt", func() bool {
		return strings.Contains(u.text(), "@@next") && !strings.Contains(u.text(), "afterwards:")
	})
	u.press("\x15")
}

func (u *typist) Resume() {
	u.idle("What you queued has not been sent")
	u.press("\r")
}
