// Package acp is the front end for editors: the Agent Client Protocol on a pair of pipes.
package acp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/mcp"
	"github.com/hame/hame/session"
)

// Serve speaks to one editor until it leaves or ctx ends. Its sessions have opts.
func Serve(ctx context.Context, h *harness.Harness, opts harness.Options, version string, in io.Reader, out io.Writer) {
	a := &agent{harness: h, service: service.NewLocal(h, service.Config{}), options: opts, version: version, open: map[acp.SessionId]*thread{}}
	a.mu.Lock() // requests may come before the connection is stored
	a.editor = acp.NewAgentSideConnection(a, out, in)
	a.mu.Unlock()
	select {
	case <-a.editor.Done():
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, t := range a.open {
		t.close()
	}
}

type agent struct {
	harness *harness.Harness
	service *service.Local
	options harness.Options
	version string

	mu     sync.Mutex
	editor *acp.AgentSideConnection
	open   map[acp.SessionId]*thread
}

func (a *agent) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{
		ProtocolVersion: 1, AgentInfo: &acp.Implementation{Name: "hame", Version: a.version}, AuthMethods: []acp.AuthMethod{},
		AgentCapabilities: acp.AgentCapabilities{
			LoadSession: true, McpCapabilities: acp.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities: acp.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: acp.SessionCapabilities{
				List: &acp.SessionListCapabilities{}, Resume: &acp.SessionResumeCapabilities{}, Close: &acp.SessionCloseCapabilities{},
			},
		},
	}, nil
}

// failure puts the cause in the message, which is what editors show.
func failure(err error) error {
	const internal, invalidParams, notFound = -32603, -32602, -32002
	switch {
	case err == nil:
		return nil
	case errors.Is(err, session.ErrNotFound):
		return acp.NewRequestError(notFound, err.Error(), nil)
	case errors.Is(err, provider.ErrNoModel) || errors.Is(err, errInvalid):
		return acp.NewRequestError(invalidParams, err.Error(), nil)
	}
	return acp.NewRequestError(internal, err.Error(), nil)
}

var errInvalid = errors.New("the request is not valid")

// start opens a stored session, or with no id a new one.
func (a *agent) start(ctx context.Context, id acp.SessionId, dir string, servers []acp.McpServer, replay bool) (*thread, error) {
	if !filepath.IsAbs(dir) {
		return nil, failure(errors.Join(errInvalid, errors.New("cwd must be an absolute path")))
	}
	if id != "" {
		if err := session.Wait(ctx, a.harness.Store(), string(id), 0); err != nil {
			return nil, failure(err)
		}
		a.end(id)
	}
	a.mu.Lock()
	t := &thread{store: a.harness.Store(), service: a.service, editor: a.editor, id: cmp.Or(id, acp.SessionId(session.NewID())), options: a.options}
	a.mu.Unlock()
	t.wake = make(chan struct{}, 1)
	t.news = make(chan struct{}, 1)
	t.asking = map[string]context.CancelCauseFunc{}
	t.options.Dir = dir
	t.options.Attended = true
	t.options.Servers = serversOf(servers)
	t.options.Observe = t.observe
	if err := t.reopen(ctx); err != nil {
		return nil, failure(err)
	}
	if !t.current().IsGuest() {
		t.asked = t.current().State().Seq
	}
	if replay {
		if err := t.replay(ctx); err != nil {
			return nil, failure(errors.Join(err, t.current().Close()))
		}
	}
	ctx, t.stopFollowing = context.WithCancel(context.WithoutCancel(ctx))
	go t.follow(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open[t.id] = t
	return t, nil
}

func serversOf(given []acp.McpServer) (servers []mcp.Server) {
	remote := func(name, url string, headers []acp.HttpHeader, sse bool) {
		server := mcp.Server{Name: name, URL: url, SSE: sse, Headers: map[string]string{}}
		for _, h := range headers {
			server.Headers[h.Name] = h.Value
		}
		servers = append(servers, server)
	}
	for _, s := range given {
		switch {
		case s.Http != nil:
			remote(s.Http.Name, s.Http.Url, s.Http.Headers, false)
		case s.Sse != nil:
			remote(s.Sse.Name, s.Sse.Url, s.Sse.Headers, true)
		case s.Stdio != nil:
			server := mcp.Server{Name: s.Stdio.Name, Command: s.Stdio.Command, Args: s.Stdio.Args, Env: map[string]string{}}
			for _, v := range s.Stdio.Env {
				server.Env[v.Name] = v.Value
			}
			servers = append(servers, server)
		}
	}
	return servers
}

func (a *agent) thread(id acp.SessionId) (*thread, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t, ok := a.open[id]; ok {
		return t, nil
	}
	return nil, failure(session.ErrNotFound)
}

func (a *agent) end(id acp.SessionId) {
	a.mu.Lock()
	t := a.open[id]
	delete(a.open, id)
	a.mu.Unlock()
	if t != nil {
		t.close()
	}
}

func (a *agent) NewSession(ctx context.Context, req acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	t, err := a.start(ctx, "", req.Cwd, req.McpServers, false)
	if err != nil {
		return acp.NewSessionResponse{}, err
	}
	// An editor knows the session only once it has this response.
	time.AfterFunc(100*time.Millisecond, func() { t.announce(context.Background()) })
	return acp.NewSessionResponse{SessionId: t.id, Modes: a.modes(t)}, failure(t.current().Create(ctx))
}

func (a *agent) LoadSession(ctx context.Context, req acp.LoadSessionRequest) (acp.LoadSessionResponse, error) {
	t, err := a.start(ctx, cmp.Or(req.SessionId, "."), req.Cwd, req.McpServers, true)
	if err != nil {
		return acp.LoadSessionResponse{}, err
	}
	defer t.announce(ctx)
	return acp.LoadSessionResponse{Modes: a.modes(t)}, nil
}

func (a *agent) ResumeSession(ctx context.Context, req acp.ResumeSessionRequest) (acp.ResumeSessionResponse, error) {
	t, err := a.start(ctx, cmp.Or(req.SessionId, "."), req.Cwd, req.McpServers, false)
	if err != nil {
		return acp.ResumeSessionResponse{}, err
	}
	t.announce(ctx)
	return acp.ResumeSessionResponse{Modes: a.modes(t)}, nil
}

func (a *agent) CloseSession(_ context.Context, req acp.CloseSessionRequest) (acp.CloseSessionResponse, error) {
	a.end(req.SessionId)
	return acp.CloseSessionResponse{}, nil
}

func (a *agent) ListSessions(ctx context.Context, req acp.ListSessionsRequest) (acp.ListSessionsResponse, error) {
	all, err := session.List(ctx, a.harness.Store())
	var place host.Dirs
	if req.Cwd != nil {
		place, _ = host.FindDirs(*req.Cwd) // a folder that is gone has no sessions
	}
	list := acp.ListSessionsResponse{Sessions: []acp.SessionInfo{}}
	for _, s := range all {
		if s.Parent == "" && s.Title != "" && (req.Cwd == nil || s.InProject().Dir == place.Start) {
			list.Sessions = append(list.Sessions, acp.SessionInfo{SessionId: acp.SessionId(s.ID), Cwd: s.InProject().Dir, Title: &s.Title, UpdatedAt: new(s.Updated.Format(time.RFC3339))})
		}
	}
	return list, failure(err)
}

// modes offers full mode only if hame was started in it.
func (a *agent) modes(t *thread) *acp.SessionModeState {
	modes := []acp.SessionMode{
		{Id: "plan", Name: "Plan", Description: new("Read only")},
		{Id: "ask", Name: "Ask", Description: new("Ask before each change")},
		{Id: "auto", Name: "Auto", Description: new("Free inside the workspace and the sandbox")},
	}
	if a.options.Mode == "full" {
		modes = append(modes, acp.SessionMode{Id: "full", Name: "Full", Description: new("No sandbox and no questions")})
	}
	return &acp.SessionModeState{AvailableModes: modes, CurrentModeId: acp.SessionModeId(t.current().Mode())}
}

func (a *agent) SetSessionMode(ctx context.Context, req acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	t, err := a.thread(req.SessionId)
	if err != nil {
		return acp.SetSessionModeResponse{}, err
	}
	if !slices.ContainsFunc(a.modes(t).AvailableModes, func(m acp.SessionMode) bool { return m.Id == req.ModeId }) {
		return acp.SetSessionModeResponse{}, failure(errors.Join(errInvalid, errors.New("that mode is not on offer; full mode needs hame acp --mode full")))
	}
	return acp.SetSessionModeResponse{}, failure(t.setMode(ctx, string(req.ModeId)))
}

func (a *agent) Prompt(ctx context.Context, req acp.PromptRequest) (acp.PromptResponse, error) {
	t, err := a.thread(req.SessionId)
	if err != nil {
		return acp.PromptResponse{}, err
	}
	stop, err := t.prompt(ctx, req.Prompt)
	return acp.PromptResponse{StopReason: stop}, failure(err)
}

// Cancel has nothing to do: the SDK has cancelled the prompt's context.
func (*agent) Cancel(context.Context, acp.CancelNotification) error { return nil }

// Authenticate has nothing to do: keys come from the environment and hame's files.
func (*agent) Authenticate(context.Context, acp.AuthenticateRequest) (acp.AuthenticateResponse, error) {
	return acp.AuthenticateResponse{}, nil
}

func (*agent) Logout(context.Context, acp.LogoutRequest) (acp.LogoutResponse, error) {
	return acp.LogoutResponse{}, acp.NewMethodNotFound(acp.AgentMethodLogout)
}

func (*agent) DeleteSession(context.Context, acp.DeleteSessionRequest) (acp.DeleteSessionResponse, error) {
	return acp.DeleteSessionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionDelete)
}

func (*agent) SetSessionConfigOption(context.Context, acp.SetSessionConfigOptionRequest) (acp.SetSessionConfigOptionResponse, error) {
	return acp.SetSessionConfigOptionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionSetConfigOption)
}
