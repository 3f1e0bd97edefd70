package policy

import (
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/internal/process/shellparse"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

func normalHost(host string) string {
	return strings.TrimSuffix(strings.ToLower(strings.Trim(host, "[]")), ".")
}

func parseDomain(spec string) (host string, port int, err error) {
	host, ok := strings.CutPrefix(spec, "domain:")
	host = strings.TrimSpace(host)
	if name, number, splitErr := net.SplitHostPort(host); splitErr == nil {
		host = name
		port, err = strconv.Atoi(number)
	}
	if !ok || err != nil || host == "" || strings.ContainsAny(host, "/ ") {
		return "", 0, errors.New("cannot hold: write WebFetch(domain:example.com)")
	}
	return normalHost(host), port, nil
}

// hasHost matches a domain rule. A leading "*." stands for one or more labels,
// and any other "*" stays within one.
func (r *rule) hasHost(host string, port int) bool {
	if r.host == "" || r.port != 0 && r.port != port {
		return false
	}
	want, got := strings.Split(r.host, "."), strings.Split(host, ".")
	if want[0] == "*" && len(got) > len(want) {
		got = got[len(got)-len(want):]
	}
	if len(got) != len(want) {
		return false
	}
	for i := range want {
		if !shellparse.Wildcard(want[i], "*", got[i]) {
			return false
		}
	}
	return true
}

// allowsHost prefers a rule that names the host to one that merely matches it.
func (s *state) allowsHost(host string, port int) (r *rule, named bool) {
	if r = s.find(session.Allow, func(r *rule) bool { return r.host == host && r.hasHost(host, port) }); r != nil {
		return r, true
	}
	return s.find(session.Allow, func(r *rule) bool { return r.hasHost(host, port) }), false
}

// Hosts judges a connection by the domain rules, as sandbox.Config.Hosts wants.
// A named host may have a private address. If it is neither allowed nor
// denied, the user should be asked.
func (p *Policy) Hosts(host string, port int) (allowed, named bool, denial string) {
	j := judge{Policy: p, state: p.state.Load()}
	host = normalHost(host)
	if d, ok := j.restricted("it", func(r *rule) bool { return r.hasHost(host, port) }); d.Verdict == session.Deny {
		return false, false, d.Reason
	} else if ok {
		return false, false, ""
	}
	r, named := j.allowsHost(host, port)
	if j.mode == Full || j.sandbox != nil && isLocalhost(host) && j.sandbox.Serves(port) {
		return true, true, ""
	}
	return r != nil, named, ""
}

// isLocalhost reports whether host is a usual name of the place where commands' servers appear.
func isLocalhost(host string) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}, host)
}

// HostRule returns the allow rule that remembers a host.
func HostRule(host string) string { return "WebFetch(domain:" + normalHost(host) + ")" }

// PortRule returns the allow rule that remembers one port of a host.
func PortRule(host string, port int) string {
	return "WebFetch(domain:" + net.JoinHostPort(normalHost(host), strconv.Itoa(port)) + ")"
}

func (j judge) network(a session.Access) session.Decision {
	if a.Target == host.Packages {
		return j.packages()
	}
	u, err := url.Parse(a.Target)
	if err != nil || u.Hostname() == "" || strings.ContainsAny(u.Hostname(), "*()") {
		return j.byMode(session.Deny, "the address has no valid host")
	}
	name := normalHost(u.Hostname())
	port := proxy.Port(u)
	if d, ok := j.restricted("reaching "+name, func(r *rule) bool { return r.hasHost(name, port) }); ok {
		return d
	} else if j.mode == Full {
		return j.byMode(session.Allow, "nothing is confined")
	}
	r, named := j.allowsHost(name, port)
	forCommands := u.Scheme == "tcp"
	switch {
	case named:
	case proxy.PrivateHost(name):
		return j.privateHost(name, port, forCommands)
	case forCommands && u.Port() != "": // A yes opens it even if its address turns out to be private.
		return j.byMode(session.Ask, "commands could then reach "+u.Host+", and send it anything that they can read", PortRule(name, port))
	case r == nil && forCommands:
		return j.byMode(session.Ask, "commands could then reach "+name+", and send it anything that they can read", HostRule(name))
	case r == nil:
		r = j.find(session.Allow, j.wholeCall)
	}
	if r != nil {
		return r.decide("reaching " + name)
	}
	return j.byMode(session.Ask, name+" is a new host", HostRule(name))
}

// privateHost judges this machine, or one of its network, that no rule names.
func (j judge) privateHost(name string, port int, forCommands bool) session.Decision {
	if !proxy.Askable(name) {
		return j.byMode(session.Deny, name+" is closed: "+proxy.PrivateWhy(name))
	}
	address := net.JoinHostPort(name, strconv.Itoa(port))
	if j.sandbox != nil && isLocalhost(name) && !forCommands {
		switch server := j.sandbox.AwaitServer(j.ctx, port); {
		case server == sandbox.CommandServer:
			return j.byMode(session.Allow, "a command started the server at "+address)
		case server == sandbox.NoServer:
			return j.byMode(session.Deny, "nothing listens at "+address+"; if a job should, poll it to see its port or its error, and then try again")
		}
	}
	return j.byMode(session.Ask, "the server at "+address+" is one of yours, which may trust whatever reaches it", PortRule(name, port))
}

func (j judge) packages() session.Decision {
	if j.mode == Full || j.sandbox == nil || j.sandbox.PackageHostsOpen() {
		return j.byMode(session.Allow, "the package managers' hosts are open")
	}
	return j.byMode(session.Ask, "commands could then reach the hosts that your package managers are set up to use, and those that they download from")
}
