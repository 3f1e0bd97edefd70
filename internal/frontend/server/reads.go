package server

import (
	"cmp"
	"net/http"

	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/policy"
)

func (s *Server) health(x *exchange) error {
	if s.draining.Err() != nil {
		return service.ErrDraining
	}
	return x.reply(http.StatusOK, map[string]string{"status": "ok"}, nil)
}

func (s *Server) describe(x *exchange) error {
	p := s.config.Policy
	widest := cmp.Or(p.Options.Mode, string(policy.Auto))
	return x.reply(http.StatusOK, map[string]any{
		"version": s.config.Version, "roots": p.Roots, "dir": p.Options.Dir, "model": p.Options.Model,
		"modes": service.Modes(widest), "always": p.Always,
		"worktrees": s.copies != nil, "verify": p.Options.Verify, "checks": p.CheckRefusal(widest) == "",
	}, nil)
}

func (s *Server) list(x *exchange) error {
	all, err := s.sessions.List(x.ctx)
	return x.reply(http.StatusOK, all, err)
}

func (s *Server) get(x *exchange) error { return s.replyWithSession(x, http.StatusOK, x.id, nil) }
