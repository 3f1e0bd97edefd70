package server

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// These are the routes for many sessions at once: their groups, attempts and worktrees.

var errNoCopies = fmt.Errorf("%w: this server's sessions work on other machines, so it has no worktrees, and makes only plain forks", service.ErrUnusable)

// withCopies is for a route that only a server with worktrees of its own has.
func (s *Server) withCopies(handle func(*exchange) error) func(*exchange) error {
	if s.copies == nil {
		return func(*exchange) error { return errNoCopies }
	}
	return handle
}

func (s *Server) activity(x *exchange) error {
	all, err := s.sessions.List(x.ctx)
	if err != nil {
		return err
	}
	rows, err := s.rows.Among(x.ctx, slices.Clone(all))
	current := map[string]bool{}
	for _, row := range rows {
		current[row.ID] = true
	}
	earlier := slices.DeleteFunc(all, func(one session.Summary) bool { return current[one.ID] })
	return x.reply(http.StatusOK, map[string]any{"current": rows, "earlier": earlier}, err)
}

func (s *Server) attempts(x *exchange) error {
	all, err := s.sessions.Attempts(x.ctx, x.id)
	return x.reply(http.StatusOK, all, err)
}

func (s *Server) worktree(x *exchange) error {
	tree, err := s.copies.Worktree(x.ctx, x.id)
	return x.reply(http.StatusOK, tree, err)
}

func (s *Server) apply(x *exchange) error {
	var body service.Apply
	if err := x.decode(&body); err != nil {
		return err
	}
	report, err := s.copies.Apply(x.ctx, x.id, body, x.key)
	if errors.Is(err, service.ErrChanged) || errors.Is(err, worktree.ErrConflict) {
		return x.reply(http.StatusConflict, struct {
			problem
			Report *worktree.Report `json:"report"`
		}{problemOf(err), report}, nil)
	}
	return x.reply(http.StatusOK, report, err)
}

func (s *Server) resolve(x *exchange) error {
	prompt, err := s.copies.PrepareResolve(x.ctx, x.id, x.key)
	if err == nil && prompt != "" {
		// It names files, and an @ in a name is no mention.
		message := service.Message{Text: prompt, Pasted: [][2]int{{0, len(prompt)}}}
		err = s.config.Service.Send(x.ctx, x.id, message, x.key)
	}
	return s.replyWithSession(x, http.StatusAccepted, x.id, err)
}

func (s *Server) discard(x *exchange) error {
	var body struct {
		Plan string `json:"plan"`
	}
	if err := x.decode(&body); err != nil {
		return err
	}
	return s.replyWithSession(x, http.StatusOK, x.id, s.copies.Discard(x.ctx, x.id, body.Plan, x.key))
}

func (s *Server) fork(x *exchange) error {
	var body service.Fork
	if err := x.decode(&body); err != nil {
		return err
	}
	if body.Plain() {
		id, err := s.sessions.Fork(x.ctx, x.id, body.Step, body.Name, x.key)
		return s.replyWithSession(x, http.StatusCreated, id, err)
	}
	if s.copies == nil {
		return errNoCopies
	}
	id, missed, err := s.copies.Fork(x.ctx, x.id, body, x.key)
	if err != nil {
		return err
	}
	standing, err := s.sessions.Get(x.ctx, id)
	return x.reply(http.StatusCreated, struct {
		*service.Standing
		Missed []string `json:"missed,omitempty"`
	}{standing, missed}, err)
}
