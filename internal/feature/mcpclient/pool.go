package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/mcpconfig"
	"github.com/hame/hame/internal/model/share"
	"github.com/hame/hame/internal/process/child"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Options may all be left out.
type Options struct {
	// Tokens is the folder that keeps logins.
	Tokens string
	// Browse shows the user a login page. Without it, no login is begun.
	Browse func(ctx context.Context, url string) error
	// Ask puts a server's question to the user, for calls that have no Run.
	Ask func(context.Context, session.Question) (session.Answer, error)
	// Notice hears of servers that fail.
	Notice func(string)
	// Prompts is given a server's prompts, whenever they have been listed.
	Prompts func([]Prompt)
}

// Pool is the servers of one session. It is safe for concurrent use.
type Pool struct {
	options  Options
	servers  []*server
	children child.Group
	ctx      context.Context
	cancel   context.CancelFunc
	start    sync.Once
}

// New starts nothing yet.
func New(configs []mcpconfig.Server, options Options) *Pool {
	p := &Pool{options: options}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	var names []string
	for _, config := range configs {
		names = append(names, config.Name)
	}
	prefixes := serverNames(names)
	for _, config := range configs {
		p.servers = append(p.servers, &server{
			Server: config, pool: p, prefix: prefixes[config.Name], state: cmp.Or(config.Off, Starting), why: config.Why,
			turn: make(chan struct{}, 1), settled: make(chan struct{}),
		})
	}
	slices.SortFunc(p.servers, func(a, b *server) int { return cmp.Compare(a.Name, b.Name) })
	return p
}

// Start starts, side by side and once, the servers whose prefix is wanted.
func (p *Pool) Start(wanted func(prefix string) bool) {
	p.start.Do(func() {
		for _, s := range p.servers {
			if s.Off == "" && wanted != nil && !wanted(s.prefix) {
				s.set("disabled", "none of its tools was asked for")
			} else if s.Off == "" {
				go s.begin()
				continue
			}
			close(s.settled)
		}
	})
}

// Wait returns when each server has started or failed, or when ctx ends.
func (p *Pool) Wait(ctx context.Context) {
	for _, s := range p.servers {
		select {
		case <-s.settled:
		case <-ctx.Done():
		}
	}
}

// Starting names the servers that have neither started nor failed.
func (p *Pool) Starting() (names []string) {
	for _, s := range p.Status() {
		if s.State == Starting {
			names = append(names, s.Name)
		}
	}
	return names
}

// Tools returns the servers' tools as they are now, in a fixed order.
func (p *Pool) Tools() (all []hame.Tool) {
	for _, s := range p.servers {
		s.mu.Lock()
		all = append(all, s.tools...)
		s.mu.Unlock()
	}
	return all
}

// Instructions is what a server says about how to use it.
type Instructions struct{ Server, Text string }

// Instructions returns those of the servers that have a usable tool. Each gets 2 KB,
// or less if there are so many that all would pass 8 KB.
func (p *Pool) Instructions(usable func(tool string) bool) (all []Instructions) {
	const most, mostInAll = 2048, 8192
	var sizes []int
	for _, s := range p.servers {
		s.mu.Lock()
		l, tools := s.link, s.tools
		s.mu.Unlock()
		if l == nil {
			continue
		}
		said := strings.TrimSpace(l.InitializeResult().Instructions)
		if said != "" && slices.ContainsFunc(tools, func(t hame.Tool) bool { return usable(t.Name) }) {
			all = append(all, Instructions{s.Name, said})
			sizes = append(sizes, min(len(said), most))
		}
	}
	each := min(share.Cap(sizes, mostInAll), most)
	for i, one := range all {
		if len(one.Text) > each {
			all[i].Text = fmt.Sprintf("%s\n[Cut at byte %d of %d.]", text.Head(one.Text, each), each, len(one.Text))
		}
	}
	return all
}

// Find returns a server's tool by its own name, or by the name that models see.
func (p *Pool) Find(server, tool string) (hame.Tool, error) {
	i := slices.IndexFunc(p.Status(), func(s Status) bool { return s.Name == server })
	if i < 0 {
		return hame.Tool{}, fmt.Errorf("there is no MCP server named %q", server)
	}
	return p.servers[i].find(tool)
}

// StandIn returns a tool that a model has been offered and that no server has at
// the moment. A call waits for a server that is still starting.
func (p *Pool) StandIn(name string) hame.Tool {
	i := slices.IndexFunc(p.servers, func(s *server) bool { return strings.HasPrefix(name, s.prefix+"__") })
	access := func(*hame.Call) ([]session.Access, error) {
		if i < 0 {
			return nil, errors.New("the MCP server of this tool is no longer configured")
		}
		if p.servers[i].status().State == Starting {
			return nil, nil
		}
		_, err := p.servers[i].find(name)
		return nil, err
	}
	return hame.Tool{Name: name, Access: access, Run: func(ctx context.Context, c *hame.Call) (hame.Output, error) {
		select {
		case <-p.servers[i].settled:
		case <-ctx.Done():
			return hame.Output{}, context.Cause(ctx)
		}
		tool, err := p.servers[i].find(name)
		if err != nil {
			return hame.Output{}, err
		}
		return tool.Run(ctx, c)
	}}
}

// The states of a server that is meant to run.
const (
	Starting  = "starting"
	Connected = "connected"
	Failed    = "failed"
	// NeedsLogin is a remote server that has refused us.
	NeedsLogin = "needs-login"
)

// Status says how a server stands. harness.Server has the same fields.
type Status struct {
	Name     string   `json:"name"`
	State    string   `json:"status"`
	Reason   string   `json:"reason,omitempty"`
	Source   string   `json:"source,omitempty"`
	Target   string   `json:"target"`
	Protocol string   `json:"protocol,omitempty"`
	Tools    []string `json:"tools"`
	Prompts  []string `json:"prompts"`
}

// Status lists the servers by name.
func (p *Pool) Status() []Status {
	all := []Status{}
	for _, s := range p.servers {
		all = append(all, s.status())
	}
	return all
}

func (p *Pool) notice(s *server, what string) {
	if p.options.Notice != nil && p.ctx.Err() == nil {
		p.options.Notice(fmt.Sprintf("the MCP server %s %s", text.Line(s.Name, 80), what))
	}
}

// Close gives the servers a moment to end, and then ends all that is left of them.
func (p *Pool) Close() error {
	p.cancel()
	var closing sync.WaitGroup
	for _, s := range p.servers {
		s.mu.Lock()
		if s.link != nil {
			closing.Go(s.link.close)
		}
		s.mu.Unlock()
	}
	closing.Wait()
	return p.children.Close()
}
