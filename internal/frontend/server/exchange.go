package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// exchange is a request whose session exists and whose body fits its schema.
type exchange struct {
	w    http.ResponseWriter
	r    *http.Request
	ctx  context.Context
	id   string
	body []byte
	key  service.Key
}

func (s *Server) handler(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{w: w, r: r, ctx: r.Context(), id: r.PathValue("id")}
		err := s.admit(x, route)
		if err == nil {
			err = route.handle(x)
		}
		if err == nil {
			return
		}
		p := problemOf(err)
		if p.status == http.StatusInternalServerError && r.Context().Err() == nil {
			s.config.Log.Error("request failed", "route", r.Pattern, "session", x.id, "error", err)
		}
		refuse(w, p)
	})
}

func (s *Server) admit(x *exchange, route route) (err error) {
	if x.id != "" {
		if err := s.sessions.Check(x.ctx, x.id); err != nil {
			return err
		}
	}
	if route.method != http.MethodPost {
		return nil
	}
	x.body, err = io.ReadAll(x.r.Body)
	if err != nil {
		return fmt.Errorf("%w: %w", service.ErrInvalid, err)
	}
	var value any
	if route.body != "" {
		checker, err := s.bodies[route.body]()
		if err != nil {
			return err
		}
		x.body = bytes.TrimPrefix(x.body, []byte("\ufeff"))
		if len(x.body) == 0 {
			return invalid("the body is missing; send {} if there is nothing to say")
		}
		if err := checker.Check(x.body); err != nil {
			return invalid("the body does not fit the schema %s: %s", route.body, strings.TrimPrefix(lastCause(err), route.body+": "))
		}
		_ = json.Unmarshal(x.body, &value) // it was just checked
	}
	key := x.r.Header.Get("Idempotency-Key")
	if len(key) > 255 {
		return invalid("an Idempotency-Key has at most 255 bytes")
	}
	if key != "" {
		request, _ := json.Marshal([]any{x.r.URL.Path, value}) // the same, however it was spelled
		x.key = service.NewKey(key, request)
	}
	return nil
}

// decode reads the body. A whole number may be spelled 3.0 or 3e0.
func (x *exchange) decode(into any) error {
	if json.Unmarshal(x.body, into) == nil {
		return nil
	}
	var value any
	_ = json.Unmarshal(x.body, &value) // admit checked it
	plain, _ := json.Marshal(value)
	if err := json.Unmarshal(plain, into); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func (x *exchange) reply(status int, value any, err error) error {
	if err == nil {
		writeJSON(x.w, status, value)
	}
	return err
}

// number reads a parameter that counts from zero.
func number(name, value string) (int64, error) {
	n, err := strconv.ParseUint(value, 10, 53)
	if err != nil {
		return 0, invalid("%s must be a whole number, not %.40q", name, value)
	}
	return int64(n), nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", service.ErrInvalid, fmt.Sprintf(format, args...))
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // the client has gone
}

// problem is an error as a client gets it.
type problem struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"error"`
}

func refuse(w http.ResponseWriter, p problem) {
	if p.status == http.StatusTooManyRequests || p.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "2")
	}
	writeJSON(w, p.status, p)
}

func problemOf(err error) problem {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return problem{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("a body has at most %d MiB", maxBody>>20)}
	}
	message := text.Head(err.Error(), 2000)
	for _, known := range []struct {
		err    error
		status int
		code   string
	}{
		{service.ErrInvalid, http.StatusBadRequest, "invalid"},
		{service.ErrForbidden, http.StatusForbidden, "forbidden"},
		{service.ErrUnusable, http.StatusConflict, "unusable"},
		{service.ErrKeyReused, http.StatusConflict, "key_reused"},
		{service.ErrChanged, http.StatusConflict, "changed"},
		{worktree.ErrConflict, http.StatusConflict, "conflict"},
		{service.ErrFull, http.StatusTooManyRequests, "full"},
		{service.ErrDraining, http.StatusServiceUnavailable, "draining"},
		{session.ErrNotFound, http.StatusNotFound, "not_found"},
		{explain.ErrNoStep, http.StatusNotFound, "not_found"},
		{explain.ErrNoItem, http.StatusNotFound, "not_found"},
		{explain.ErrNoCall, http.StatusNotFound, "not_found"},
		{session.ErrExists, http.StatusConflict, "exists"},
		{session.ErrBusy, http.StatusConflict, "busy"},
		{session.ErrConflict, http.StatusConflict, "busy"},
		{undo.ErrOutdated, http.StatusConflict, "busy"},
		{session.ErrNotPending, http.StatusConflict, "not_pending"},
		{session.ErrNotQueued, http.StatusConflict, "not_queued"},
		{hame.ErrRunning, http.StatusConflict, "running"},
		{hame.ErrNoPrompt, http.StatusConflict, "unusable"},
	} {
		if errors.Is(err, known.err) {
			return problem{known.status, known.code, message}
		}
	}
	return problem{http.StatusInternalServerError, "internal", message}
}
