package server

import (
	"cmp"
	"net/http"

	"github.com/hame/hame/internal/inspect/explain"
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
	return x.reply(http.StatusOK, map[string]any{
		"version": s.config.Version, "roots": p.Roots, "dir": p.Options.Dir, "model": p.Options.Model,
		"modes": service.Modes(cmp.Or(p.Options.Mode, string(policy.Auto))), "always": p.Always,
	}, nil)
}

func (s *Server) list(x *exchange) error {
	all, err := s.sessions.List(x.ctx)
	return x.reply(http.StatusOK, all, err)
}

func (s *Server) get(x *exchange) error { return s.replyWithSession(x, http.StatusOK, x.id, nil) }

func (s *Server) subagents(x *exchange) error {
	all, err := service.Subagents(x.ctx, s.config.Store, x.id)
	return x.reply(http.StatusOK, all, err)
}

func (s *Server) steps(x *exchange) error {
	all, err := explain.Timeline(x.ctx, s.config.Store, x.id)
	return x.reply(http.StatusOK, all, err)
}

func (s *Server) step(x *exchange) error {
	n, err := number("the step", x.r.PathValue("step"))
	if err != nil {
		return err
	}
	seen, err := explain.ContextAt(x.ctx, s.config.Store, x.id, int(n))
	return x.reply(http.StatusOK, seen, err)
}

func (s *Server) why(x *exchange) (err error) {
	var answer *explain.Answer
	switch query := x.r.URL.Query(); {
	case query.Get("call") != "":
		answer, err = explain.WhyCall(x.ctx, s.config.Store, x.id, query.Get("call"))
	case query.Get("about") != "":
		answer, err = explain.WhyAbout(x.ctx, s.config.Store, x.id, query.Get("about"))
	default:
		answer, err = explain.WhyStopped(x.ctx, s.config.Store, x.id)
	}
	return x.reply(http.StatusOK, answer, err)
}
