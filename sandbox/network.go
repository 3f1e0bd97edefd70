package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/sandbox/internal/registries"
)

// questionTimeout is how long a command waits for a person.
const questionTimeout = 5 * time.Minute

var errNobody = errors.New("there is nobody to ask")

// Question asks whether commands may reach a host.
type Question struct {
	Host string
	Port int
	// Private is set for this machine or one of its own network. A yes then
	// grants this port alone.
	Private bool
	// PackageHosts, if Host is one that the user's package managers are set up
	// to use, lists them all. A yes grants them together, and those to which
	// they send downloads.
	PackageHosts []string
}

// network decides on the hosts that commands want to reach.
type network struct {
	sandbox    *Sandbox
	ctx        context.Context
	cancel     context.CancelFunc
	registries *registries.Finder
	asking     chan struct{} // Holds a token while a question is open.
	answers    sync.Map      // From "host", "host:port" or host.Packages to answer.
	lastVisit  atomic.Pointer[visit]
}

// answer is the user's word on a host. A named one may have a private address.
type answer struct{ allowed, named bool }

func (n *network) init(s *Sandbox) {
	n.sandbox = s
	n.asking = make(chan struct{}, 1)
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.registries = registries.NewFinder(n.ctx, s.trustedPath)
	if s.config.PackageHosts {
		n.answers.Store(host.Packages, answer{allowed: true})
	}
}

func (n *network) serve(l net.Listener) *proxy.Server {
	return proxy.Serve(l, &proxy.Dialer{Check: n.checkAndNote}, func(b *proxy.BlockedError) {
		if b.Why == proxy.PrivateWhy(b.Host) && !proxy.PrivateHost(b.Host) {
			b.Why = "its address is private; " + askForHost(net.JoinHostPort(b.Host, strconv.Itoa(b.Port)))
		}
		n.sandbox.blocks.add(b.Error())
	})
}

// prepare opens the hosts that the user granted for a command.
func (n *network) prepare(hosts, words []string) {
	n.registries.Expect(words)
	for _, name := range hosts {
		hostname, port, err := net.SplitHostPort(name)
		if err == nil && proxy.Loopback(hostname) {
			name = net.JoinHostPort("localhost", port)
		}
		n.answers.Store(name, answer{allowed: true, named: err == nil})
	}
}

// PackageHostsOpen reports whether commands may reach the hosts of the user's
// package managers, whichever those turn out to be.
func (s *Sandbox) PackageHostsOpen() bool {
	_, open := s.network.answers.Load(host.Packages)
	return open
}

// DownloadHosts asks the package managers' indexes where they send downloads.
func (s *Sandbox) DownloadHosts() []string { return s.network.registries.Downloads() }

// byRule takes every name of this machine for the same host.
func (n *network) byRule(hostname string, port int) (allowed, named bool, denial string) {
	rules := n.sandbox.config.Hosts
	if rules == nil {
		return false, false, ""
	}
	if !proxy.Loopback(hostname) {
		return rules(hostname, port)
	}
	for _, name := range []string{hostname, "localhost", "127.0.0.1"} {
		nameAllowed, nameNamed, denial := rules(name, port)
		if denial != "" {
			return false, false, denial
		}
		allowed = allowed || nameAllowed && nameNamed
	}
	return allowed, allowed, ""
}

func (n *network) answered(hostname string, port int) (answer, bool) {
	if proxy.Loopback(hostname) {
		hostname = "localhost"
	}
	a, ok := n.answers.Load(net.JoinHostPort(hostname, strconv.Itoa(port)))
	if !ok && hostname != host.Packages && !proxy.PrivateHost(hostname) {
		a, ok = n.answers.Load(hostname)
	}
	if !ok {
		return answer{}, false
	}
	return a.(answer), true
}

// granted reports whether a host is open without a question.
func (n *network) granted(hostname string, port int) bool {
	allowed, _, denial := n.byRule(hostname, port)
	a, _ := n.answered(hostname, port)
	return denial == "" && (allowed || a.allowed)
}

// visit is a connection that was let through.
type visit struct{ hostname string }

func (n *network) checkAndNote(ctx context.Context, hostname string, port int) (allowed, named bool, why string) {
	allowed, named, why = n.check(ctx, hostname, port)
	if allowed {
		n.lastVisit.Store(&visit{hostname})
	}
	return allowed, named, why
}

func (n *network) check(ctx context.Context, hostname string, port int) (allowed, named bool, why string) {
	allowed, named, why = n.byRule(hostname, port)
	a, known := n.answered(hostname, port)
	switch {
	case why != "":
		return false, false, why
	case allowed || a.allowed:
		return true, named || a.named, ""
	}
	q := Question{Host: hostname, Port: port, Private: proxy.PrivateHost(hostname)}
	open := n.sandbox.PackageHostsOpen()
	// Asking the package managers takes seconds, so only if it can matter.
	if !proxy.Loopback(hostname) && (open || n.sandbox.config.Ask != nil) && slices.Contains(n.registries.Indexes(), hostname) {
		q.PackageHosts = n.registries.Indexes()
	}
	switch {
	case q.PackageHosts != nil && open:
		return true, true, ""
	case open && !q.Private && slices.Contains(n.registries.Downloads(), hostname):
		return true, false, ""
	case q.PackageHosts == nil && q.Private && !proxy.Askable(hostname):
		return false, false, proxy.PrivateWhy(hostname)
	}
	var err error
	if !known {
		a, err = n.ask(ctx, q)
	}
	switch {
	case err != nil:
		return false, false, wayToGrant(q)
	case !a.allowed:
		return false, false, "the user said no"
	}
	return true, a.named, ""
}

// wayToGrant names the narrowest grant that would do.
func wayToGrant(q Question) string {
	switch {
	case q.PackageHosts != nil:
		return "it serves a package manager; " + askForHost(host.Packages)
	case q.Private:
		return "the server there is the user's own; " + askForHost(net.JoinHostPort(q.Host, strconv.Itoa(q.Port)))
	}
	return "the user has not opened it; " + askForHost(q.Host)
}

func askForHost(name string) string {
	return fmt.Sprintf("to ask for it, run the command again with hosts: [%q]", name)
}

func (n *network) ask(ctx context.Context, q Question) (a answer, err error) {
	if n.sandbox.config.Ask == nil {
		return a, errNobody
	}
	_, err = n.inTurn(ctx, func(ctx context.Context) (bool, error) {
		var known bool
		if a, known = n.answered(q.Host, q.Port); known { // Another command has asked meanwhile.
			return a.allowed, nil
		}
		yes, err := n.sandbox.config.Ask(ctx, q)
		if err == nil {
			a = n.remember(q, yes)
		}
		return yes, err
	})
	return a, err
}

func (n *network) remember(q Question, yes bool) answer {
	// The user's own set-up names a registry, so it may be a private mirror.
	a := answer{allowed: yes, named: yes && (q.Private || q.PackageHosts != nil)}
	names := slices.Clone(q.PackageHosts)
	switch {
	case proxy.Loopback(q.Host):
		names = append(names, net.JoinHostPort("localhost", strconv.Itoa(q.Port)))
	case q.Private:
		names = append(names, net.JoinHostPort(q.Host, strconv.Itoa(q.Port)))
	default:
		names = append(names, q.Host)
	}
	if yes && q.PackageHosts != nil {
		names = append(names, host.Packages)
	}
	for _, name := range names {
		n.answers.Store(name, a)
	}
	return a
}

// inTurn puts one question to the user at a time.
func (n *network) inTurn(ctx context.Context, ask func(context.Context) (bool, error)) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	defer context.AfterFunc(n.ctx, cancel)()
	select {
	case n.asking <- struct{}{}:
		defer func() { <-n.asking }()
		return ask(ctx)
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
