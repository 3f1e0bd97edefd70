package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// probeTime is how long a local server has to show that it speaks the stateless
	// protocol. Older ones may say nothing to a method that they do not know.
	probeTime     = time.Second
	legacyVersion = "2025-11-25"
	// closeTime is how long a server has to end by itself.
	closeTime = 500 * time.Millisecond
	// maxMessage bounds one message from a server.
	maxMessage = 32 << 20
)

// link is one connection.
type link struct {
	*sdk.ClientSession
	process *process // nil for a remote server
	over    chan struct{}
}

func (l *link) isOver() bool {
	select {
	case <-l.over:
		return true
	default:
		return l.process != nil && l.process.ended()
	}
}

func (l *link) close() {
	go l.Close() // it waits for calls, and for a remote server's reply
	select {
	case <-l.over:
	case <-time.After(closeTime):
	}
	if l.process != nil {
		l.process.end()
	}
}

// dial connects, and finds out which transport and protocol version the server uses.
func (s *server) dial(ctx context.Context) (*link, error) {
	if s.URL != "" {
		return s.dialRemote(ctx)
	}
	p, err := s.startProcess(ctx)
	if err != nil {
		return nil, err
	}
	silent := false
	l, err := s.handshake(ctx, &link{process: p}, p, "", probeTimeout(&silent))
	if err != nil && ctx.Err() == nil {
		if silent && !p.ended() { // It was slow to start, and has taken the new protocol up.
			l, err = s.handshake(ctx, &link{process: p}, p, "")
		} else { // The unknown method may have upset it.
			p.end()
			p, err = s.startProcess(ctx)
			if err != nil {
				return nil, err
			}
			l, err = s.handshake(ctx, &link{process: p}, p, legacyVersion)
		}
	}
	if err != nil {
		p.end()
	}
	return l, err
}

// probeTimeout gives up on the new protocol's first request after probeTime.
func probeTimeout(silent *bool) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method != "server/discover" {
				return next(ctx, method, req)
			}
			probe, cancel := context.WithTimeout(ctx, probeTime)
			defer cancel()
			result, err := next(probe, method, req)
			*silent = probe.Err() != nil
			return result, err
		}
	}
}

func (s *server) dialRemote(ctx context.Context) (*link, error) {
	endpoint, err := url.Parse(s.URL)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	headers, err := s.headers(ctx)
	if err != nil {
		return nil, err
	}
	authTransport := &authTransport{origin: endpoint, headers: headers, repair: s.repair}
	if !s.OAuth.Off && headers.Get("Authorization") == "" {
		authTransport.login = s.newLogin()
	}
	client := &http.Client{Transport: authTransport}
	sse := &sdk.SSEClientTransport{Endpoint: s.URL, HTTPClient: client, MaxEventSize: maxMessage}
	if s.SSE {
		return s.handshake(ctx, &link{}, sse, legacyVersion)
	}
	l, err := s.handshake(ctx, &link{}, &sdk.StreamableClientTransport{Endpoint: s.URL, HTTPClient: client, MaxEventSize: maxMessage}, "")
	if err != nil && authTransport.maybeSSE.Load() && !errors.Is(err, errLogin) {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if old, err := s.handshake(ctx, &link{}, sse, legacyVersion); err == nil || errors.Is(err, errLogin) {
			return old, err
		}
	}
	return l, err
}

func (s *server) handshake(ctx context.Context, l *link, transport sdk.Transport, version string, probe ...sdk.Middleware) (_ *link, err error) {
	me := &sdk.Implementation{Name: "hame", Version: "devel"}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		me.Version = info.Main.Version
	}
	client := sdk.NewClient(me, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{
			Form: &sdk.FormElicitationCapabilities{}, URL: &sdk.URLElicitationCapabilities{},
		}},
		ElicitationHandler:          s.elicit,
		ProgressNotificationHandler: s.progress,
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { s.changed() },
		PromptListChangedHandler:    func(context.Context, *sdk.PromptListChangedRequest) { s.changed() },
	})
	client.AddSendingMiddleware(probe...)
	l.ClientSession, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		return nil, s.explain(ctx, l, fmt.Errorf("connecting: %w", err))
	}
	l.over = make(chan struct{})
	go func() {
		_ = l.Wait() // a call that was under way reports the cause
		close(l.over)
		l.close()
	}()
	return l, nil
}
