package server

import (
	"cmp"
	"net/http"

	"github.com/hame/hame/internal/inspect/explain"
)

// These are the inspector's routes. They read through s.logs.

func (s *Server) subagents(x *exchange) error {
	all, err := explain.Subagents(x.ctx, s.logs, x.id)
	return x.reply(http.StatusOK, all, err)
}

func (s *Server) steps(x *exchange) error {
	all, err := explain.Timeline(x.ctx, s.logs, x.id)
	return x.reply(http.StatusOK, all, err)
}

func (s *Server) step(x *exchange) error {
	n, err := number("the step", x.r.PathValue("step"))
	if err != nil {
		return err
	}
	ledger, err := s.logs.Ledger(x.ctx, x.id)
	if err != nil {
		return err
	}
	seen, err := ledger.ContextAt(int(n))
	return x.reply(http.StatusOK, seen, err)
}

func (s *Server) why(x *exchange) (err error) {
	var answer *explain.Answer
	switch query := x.r.URL.Query(); {
	case query.Get("call") != "":
		answer, err = explain.WhyCall(x.ctx, s.logs, x.id, query.Get("call"))
	case query.Get("about") != "":
		answer, err = explain.WhyAbout(x.ctx, s.logs, x.id, query.Get("about"))
	default:
		answer, err = explain.WhyStopped(x.ctx, s.logs, x.id)
	}
	return x.reply(http.StatusOK, answer, err)
}

func (s *Server) overview(x *exchange) error {
	after, err := optionalSeq(x, "after")
	if err != nil {
		return err
	}
	ledger, err := s.logs.Ledger(x.ctx, x.id)
	if err != nil || ledger.Seq() == after {
		return x.reply(http.StatusOK, nil, err)
	}
	below, err := explain.Subagents(x.ctx, s.logs, x.id)
	return x.reply(http.StatusOK, ledger.Overview(below), err)
}

func (s *Server) items(x *exchange) error {
	ledger, err := s.logs.Ledger(x.ctx, x.id)
	if err != nil {
		return err
	}
	at, atErr := optionalSeq(x, "at")
	left, leftErr := optionalSeq(x, "left")
	switch {
	case atErr != nil || leftErr != nil:
		return cmp.Or(atErr, leftErr)
	case at > 0:
		return x.reply(http.StatusOK, ledger.At(at), nil)
	case left > 0:
		return x.reply(http.StatusOK, ledger.LeftBy(left), nil)
	}
	return x.reply(http.StatusOK, ledger.Find(x.r.URL.Query().Get("find")), nil)
}

func (s *Server) item(x *exchange) error {
	ledger, err := s.logs.Ledger(x.ctx, x.id)
	if err != nil {
		return err
	}
	item, err := ledger.Item(x.r.PathValue("item"))
	return x.reply(http.StatusOK, item, err)
}

// optionalSeq reads a parameter of the query, which is zero if it is left out.
func optionalSeq(x *exchange, name string) (seq int64, err error) {
	for _, value := range x.r.URL.Query()[name] {
		seq, err = number(name, value)
		if err != nil {
			break
		}
	}
	return seq, err
}
