package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/mcpconfig"
	"github.com/hame/hame/internal/text"
)

const (
	startTime = time.Minute
	// maxRestarts counts those since the last call that was answered.
	maxRestarts = 3
	// maxListed bounds a server's tools, and its prompts.
	maxListed = 10_000
)

// server is one server through all its restarts.
type server struct {
	mcpconfig.Server
	pool    *Pool
	prefix  string        // "mcp__name"
	turn    chan struct{} // held while connecting or listing
	settled chan struct{} // closed once the first start has ended

	mu         sync.Mutex
	state, why string
	link       *link
	restarts   int
	tools      []hame.Tool
	names      map[string]string // a tool's own name to ours
	prompts    []Prompt
	calls      []*running
	stale      bool // a change has been announced, and not yet listed
}

func (s *server) set(state, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
	s.why = why
}

func (s *server) status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{Name: s.Name, State: s.state, Reason: s.why, Source: s.Source, Target: s.Target, Tools: []string{}, Prompts: []string{}}
	if s.link != nil {
		status.Protocol = s.link.InitializeResult().ProtocolVersion
		if s.state == Connected && s.link.isOver() {
			status.State = Failed
			status.Reason = "it has gone; the next call starts it again"
		}
	}
	for _, t := range s.tools {
		status.Tools = append(status.Tools, t.Name)
	}
	for _, p := range s.prompts {
		status.Prompts = append(status.Prompts, p.Name)
	}
	return status
}

func (s *server) find(name string) (hame.Tool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ours := cmp.Or(s.names[name], name)
	if i := slices.IndexFunc(s.tools, func(t hame.Tool) bool { return t.Name == ours || t.Name == s.prefix+"__"+ours }); i >= 0 {
		return s.tools[i], nil
	}
	if s.state != Connected {
		return hame.Tool{}, fmt.Errorf("the MCP server %s is not connected (%s: %s)", s.Name, s.state, s.why)
	}
	return hame.Tool{}, fmt.Errorf("the MCP server %s has no tool named %q", s.Name, name)
}

func (s *server) begin() {
	defer close(s.settled)
	if _, err := s.connected(s.pool.ctx); err != nil {
		s.pool.notice(s, "is left out: "+err.Error())
	}
}

// connected returns the link, and first connects if there is none or it has ended.
func (s *server) connected(ctx context.Context) (*link, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	s.mu.Lock()
	old := s.link
	if old != nil && !old.isOver() {
		s.mu.Unlock()
		return old, nil
	}
	if old != nil {
		s.restarts++
	}
	spent := s.restarts > maxRestarts
	s.mu.Unlock()
	if spent {
		err := fmt.Errorf("it has failed after each of %d restarts, and is not started again", maxRestarts)
		s.set(Failed, err.Error())
		return nil, err
	}
	l, err := s.open(ctx)
	if errors.Is(err, errLogin) {
		err = s.loginNeeded()
		s.set(NeedsLogin, err.Error())
	} else if err != nil {
		s.set(Failed, err.Error())
	}
	return l, err
}

func (s *server) loginNeeded() error {
	return fmt.Errorf("it wants a login: run `hame mcp login %s`", text.Quote(s.Name))
}

func (s *server) open(ctx context.Context) (*link, error) {
	limit := cmp.Or(s.StartTimeout, startTime)
	if s.pool.options.Browse != nil {
		limit += loginTime
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not answer within %v", limit))
	defer cancel()
	defer context.AfterFunc(s.pool.ctx, cancel)()
	l, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.list(ctx, l); err != nil {
		err = s.explain(ctx, l, err)
		l.close()
		return nil, err
	}
	return l, nil
}

// changed lists all again, once for any number of notices that come meanwhile.
func (s *server) changed() {
	s.mu.Lock()
	waiting := s.stale
	s.stale = true
	s.mu.Unlock()
	if waiting {
		return
	}
	go func() {
		s.turn <- struct{}{}
		defer func() { <-s.turn }()
		s.mu.Lock()
		l := s.link
		s.stale = false
		s.mu.Unlock()
		ctx, cancel := context.WithTimeout(s.pool.ctx, startTime)
		defer cancel()
		if l != nil {
			_ = s.list(ctx, l) // the old list stands
		}
	}()
}

// catchUp waits a little for the list that a call has changed, so that the model's
// next step knows of it.
func (s *server) catchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for stale := true; stale; {
		select {
		case s.turn <- struct{}{}:
			s.mu.Lock()
			stale = s.stale
			s.mu.Unlock()
			<-s.turn
		case <-ctx.Done():
			return
		}
	}
}

// list reads what the server offers, and puts that and the link in use.
func (s *server) list(ctx context.Context, l *link) error {
	can := cmp.Or(l.InitializeResult().Capabilities, &sdk.ServerCapabilities{})
	var prompts []*sdk.Prompt
	var listing sync.WaitGroup
	if can.Prompts != nil {
		listing.Go(func() { prompts, _ = collect(l.Prompts(ctx, nil)) }) // its tools work without them
	}
	// Some servers have tools without saying so.
	offered, err := collect(l.Tools(ctx, nil))
	listing.Wait()
	if err != nil && (can.Tools != nil || l.isOver() || errors.Is(err, errLogin)) {
		return err
	}
	tools, names := s.adapt(offered, can.Resources != nil)
	commands := s.adaptPrompts(prompts)
	s.mu.Lock()
	s.link = l
	s.tools = tools
	s.names = names
	s.prompts = commands
	s.state = Connected
	s.why = ""
	s.mu.Unlock()
	if s.pool.options.Prompts != nil {
		s.pool.options.Prompts(commands)
	}
	return nil
}

func collect[T any](items iter.Seq2[*T, error]) (all []*T, _ error) {
	for item, err := range items {
		if err != nil || len(all) == maxListed {
			return all, err
		}
		if item != nil {
			all = append(all, item)
		}
	}
	return all, nil
}

// explain puts a failure in words for a person, without the secrets of a URL.
func (s *server) explain(ctx context.Context, l *link, err error) error {
	if errors.Is(err, errLogin) {
		return errLogin
	}
	said := err.Error()
	if ctx.Err() != nil {
		said = context.Cause(ctx).Error()
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		said = failed.Err.Error()
	}
	if l.process != nil {
		said = l.process.explain(said, err)
	} else if _, query, ok := strings.Cut(s.URL, "?"); ok && query != "" {
		said = strings.ReplaceAll(strings.ReplaceAll(said, s.URL, s.Target), query, "…")
	} else {
		said = strings.ReplaceAll(said, s.URL, cmp.Or(s.Target, s.URL))
	}
	return errors.New(text.Clip(said, 4000, ""))
}
