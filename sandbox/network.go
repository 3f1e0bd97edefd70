package sandbox

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hame/hame/internal/process/proxy"
)

// questionTimeout is how long a connection waits for a person.
const questionTimeout = 5 * time.Minute

// Question asks whether commands may reach a host.
type Question struct {
	Host string
	Port int
	// PackageHosts, if Host is one that the user's package managers are set up
	// to use, lists them all. A yes grants them together.
	PackageHosts []string
}

// network decides on the hosts that commands ask the proxy for.
type network struct {
	sandbox    *Sandbox
	ctx        context.Context
	cancel     context.CancelFunc
	registries func() []string
	asking     chan struct{} // Holds a token while a question is open.
	answers    sync.Map      // Host to answer.
}

type answer struct{ allowed, named bool }

func (n *network) init(s *Sandbox) {
	n.sandbox, n.asking = s, make(chan struct{}, 1)
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.registries = sync.OnceValue(func() []string { return packageHosts(n.ctx, s.layout().writable) })
}

func (n *network) serve(l net.Listener) *proxy.Server {
	return proxy.Serve(l, &proxy.Dialer{Check: n.check}, func(b *proxy.BlockedError) { n.sandbox.blocks.add(b.Error()) })
}

func (n *network) byRule(host string, port int) (allowed, named bool, denial string) {
	if hosts := n.sandbox.config.Hosts; hosts != nil {
		return hosts(host, port)
	}
	return false, false, ""
}

func (n *network) check(ctx context.Context, host string, port int) (allowed, named bool, why string) {
	c := n.sandbox.config
	if allowed, named, why = n.byRule(host, port); allowed || why != "" {
		return allowed, named, why
	}
	q := Question{Host: host, Port: port}
	why = fmt.Sprintf("no rule allows it; the user can grant it with --allow 'WebFetch(domain:%s)', or a package manager's hosts with --allow-packages", host)
	// Asking the package managers takes a second, so only if it can matter.
	loopback := host == "localhost" || net.ParseIP(host).IsLoopback()
	if (c.Ask != nil || c.PackageHosts) && !loopback && slices.Contains(n.registries(), host) {
		if q.PackageHosts = n.registries(); c.PackageHosts {
			return true, true, ""
		}
	} else if proxy.PrivateHost(host) {
		return false, false, proxy.PrivateWhy(host)
	}
	if c.Ask == nil {
		return false, false, why
	}
	a, err := n.ask(ctx, q)
	if err == nil && !a.allowed {
		why = "the user said no"
	}
	return a.allowed, a.named, why
}

func (n *network) ask(ctx context.Context, q Question) (answer, error) {
	if a, ok := n.answers.Load(q.Host); ok {
		return a.(answer), nil
	}
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	select {
	case n.asking <- struct{}{}:
		defer func() { <-n.asking }()
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
	if a, ok := n.answers.Load(q.Host); ok { // It was answered meanwhile.
		return a.(answer), nil
	}
	yes, err := n.sandbox.config.Ask(ctx, q)
	if err != nil {
		return answer{}, err
	}
	// The user's own set-up names a registry, so it may be a private mirror.
	a := answer{yes, yes && q.PackageHosts != nil}
	for _, host := range append([]string{q.Host}, q.PackageHosts...) {
		n.answers.Store(host, a)
	}
	return a, nil
}
