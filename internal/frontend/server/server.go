// Package server is the HTTP API. It knows only a service.Service and a store, and
// keeps no state, so any replica can serve any session.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame/internal/frontend/a2a"
	"github.com/hame/hame/internal/frontend/web"
	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// Config sets up a Server. It needs Service, Store, Policy and Token.
type Config struct {
	Service service.Service
	Store   session.Store
	// Policy is the service's. Its Roots say which sessions can be read.
	Policy service.Policy
	Token  string
	// Hosts are the names, beside loopback and its own address, by which the server
	// may be called. Origins are those of other pages that may call it.
	Hosts, Origins []string
	// WriteTimeout is how long a reader may stall: 30 seconds if zero.
	WriteTimeout time.Duration
	Version      string
	Log          *slog.Logger
}

// Server is an http.Handler.
type Server struct {
	config   Config
	sessions service.Sessions
	// copies is nil unless the sessions' worktrees are on this machine.
	copies   service.Copies
	rows     *service.Overview
	logs     *explain.Cache
	mux      *http.ServeMux
	document []byte
	bodies   map[string]func() (*schema.Checker, error)
	// draining ends when a shutdown begins, and streams when the runs have stopped.
	draining, streams context.Context
	drain, endStreams context.CancelFunc
}

// route is one operation of the OpenAPI document.
type route struct {
	method, path string
	// body names the schema of the request's body, if it has one.
	body   string
	handle func(*exchange) error
}

func (s *Server) routes() []route {
	const one = "/v1/sessions/{id}"
	return []route{
		{"GET", "/healthz", "", s.health},
		{"GET", "/v1/openapi.json", "", s.openAPI},
		{"GET", "/v1/server", "", s.describe},
		{"GET", "/v1/events", "", s.updates},
		{"GET", "/v1/activity", "", s.activity},
		{"GET", "/v1/sessions", "", s.list},
		{"POST", "/v1/sessions", "Create", s.create},
		{"GET", one, "", s.get},
		{"GET", one + "/events", "", s.events},
		{"GET", one + "/steps", "", s.steps},
		{"GET", one + "/steps/{step}", "", s.step},
		{"GET", one + "/subagents", "", s.subagents},
		{"GET", one + "/why", "", s.why},
		{"GET", one + "/overview", "", s.overview},
		{"GET", one + "/items", "", s.items},
		{"GET", one + "/items/{item}", "", s.item},
		{"GET", one + "/changes", "", s.changes},
		{"GET", one + "/attempts", "", s.attempts},
		{"GET", one + "/worktree", "", s.withCopies(s.worktree)},
		{"POST", one + "/apply", "Apply", s.withCopies(s.apply)},
		{"POST", one + "/resolve", "", s.withCopies(s.resolve)},
		{"POST", one + "/discard", "Discard", s.withCopies(s.discard)},
		{"POST", one + "/messages", "Message", s.send},
		{"POST", one + "/withdraw", "Withdraw", s.withdraw},
		{"POST", one + "/answers", "Answer", s.answer},
		{"POST", one + "/resume", "", s.resume},
		{"POST", one + "/cancel", "", s.cancel},
		{"POST", one + "/fork", "Fork", s.fork},
		{"POST", one + "/rewind", "Rewind", s.rewind},
	}
}

// New returns a server.
func New(config Config) (*Server, error) {
	if config.Token == "" {
		return nil, errors.New("the server needs a token")
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.WriteTimeout = cmp.Or(config.WriteTimeout, 30*time.Second)
	s := &Server{
		config: config, sessions: service.Sessions{Store: config.Store, Roots: config.Policy.Roots},
		mux: http.NewServeMux(), bodies: map[string]func() (*schema.Checker, error){},
	}
	s.logs = &explain.Cache{Store: config.Store}
	s.rows = &service.Overview{Store: config.Store}
	if copies, ok := config.Service.(service.Copies); ok {
		s.copies = copies
		s.rows = copies.Overview()
	}
	var err error
	s.document, err = document()
	if err != nil {
		return nil, err
	}
	s.draining, s.drain = context.WithCancel(context.Background())
	s.streams, s.endStreams = context.WithCancel(context.Background())
	methods := map[string][]string{}
	for _, r := range s.routes() {
		s.bodies[r.body] = sync.OnceValues(func() (*schema.Checker, error) { return checker(s.document, r.body) })
		methods[r.path] = append(methods[r.path], r.method)
		if r.path == "/healthz" {
			s.mux.Handle(r.method+" "+r.path, s.handler(r))
		} else {
			s.Mount(r.method+" "+r.path, s.handler(r))
		}
	}
	for path, allowed := range methods {
		s.mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			refuse(w, problem{http.StatusMethodNotAllowed, "method", "this path takes " + strings.Join(allowed, " or ")})
		})
	}
	s.Mount("/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, problem{http.StatusNotFound, "not_found", "no such route; /v1/openapi.json lists them"})
	}))
	s.mux.Handle("GET "+a2a.CardPath, a2a.Card(config.Version))
	s.Mount("POST "+a2a.Path, a2a.Handler(config.Service, s.sessions))
	s.mux.Handle("GET /{$}", web.Handler())
	s.mux.Handle("GET /assets/", web.Handler())
	return s, nil
}

// Mount serves a further handler behind the same token, checks and bounds. The
// pattern is an http.ServeMux's.
func (s *Server) Mount(pattern string, handler http.Handler) {
	s.mux.Handle(pattern, s.withToken(handler))
}

// Serve serves until ctx ends. It then drains the service, for grace at most.
func (s *Server) Serve(ctx context.Context, listener net.Listener, grace time.Duration) error {
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.config.Log.Info("draining", "grace", grace.String())
	s.drain()
	calls, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	s.config.Service.Drain(calls)
	s.endStreams()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if server.Shutdown(last) != nil {
		server.Close()
	}
	s.config.Log.Info("stopped")
	return err
}
