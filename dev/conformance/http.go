package conformance

import (
	"testing"

	"github.com/hame/hame/client"
	"github.com/hame/hame/session"
)

// HTTP sends the commands that the web page sends, to hame serve or to a fleet.
type HTTP struct {
	T      *testing.T
	Client *client.Client
	Store  session.Store

	created bool
}

const httpSession = "s"

func (h *HTTP) must(_ *client.Session, err error) {
	h.T.Helper()
	if err != nil {
		h.T.Fatal(err)
	}
}

func (h *HTTP) send(text, as string) {
	h.must(h.Client.Send(h.T.Context(), httpSession, client.Message{Text: text, As: as}))
}

// Session implements FrontEnd.
func (h *HTTP) Session() (session.Store, string) { return h.Store, httpSession }

// Prompt implements FrontEnd.
func (h *HTTP) Prompt(text string) {
	if !h.created {
		h.must(h.Client.Create(h.T.Context(), client.Create{Name: httpSession}))
		h.created = true
	}
	h.send(text, "prompt")
}

// Answer implements FrontEnd.
func (h *HTTP) Answer(question string, allow bool) {
	h.must(h.Client.Answer(h.T.Context(), httpSession, question, session.Answer{Allow: allow}))
}

// Cancel implements FrontEnd.
func (h *HTTP) Cancel() { h.must(h.Client.Cancel(h.T.Context(), httpSession)) }

// Steer implements Steerer.
func (h *HTTP) Steer(text string) { h.send(text, "steer") }

// FollowUp implements Queuer.
func (h *HTTP) FollowUp(text string) { h.send(text, "follow_up") }

// Withdraw implements Queuer.
func (h *HTTP) Withdraw(seq int64) { h.must(h.Client.Withdraw(h.T.Context(), httpSession, seq)) }

// Resume implements Queuer.
func (h *HTTP) Resume() { h.must(h.Client.Resume(h.T.Context(), httpSession)) }
