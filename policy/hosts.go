package policy

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/internal/process/shellparse"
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
		return "", 0, errors.New("is ignored: write WebFetch(domain:example.com)")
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
	return r != nil || j.mode == Full, named || j.mode == Full, ""
}

// HostRule returns the allow rule that remembers a host.
func HostRule(host string) string { return "WebFetch(domain:" + normalHost(host) + ")" }

func (j judge) network(a session.Access) session.Decision {
	u, err := url.Parse(a.Target)
	if err != nil || u.Hostname() == "" || strings.ContainsAny(u.Hostname(), "*()") {
		return j.byMode(session.Deny, "the address has no valid host")
	}
	host, port := normalHost(u.Hostname()), 443
	if u.Port() != "" {
		port, _ = strconv.Atoi(u.Port())
	} else if u.Scheme == "http" {
		port = 80
	}
	if d, ok := j.restricted("reaching "+host, func(r *rule) bool { return r.hasHost(host, port) }); ok {
		return d
	} else if j.mode == Full {
		return j.byMode(session.Allow, "nothing is confined")
	}
	r, named := j.allowsHost(host, port)
	if !named && proxy.PrivateHost(host) {
		return j.byMode(session.Deny, host+" is closed: "+proxy.PrivateWhy(host))
	}
	if r == nil {
		r = j.find(session.Allow, j.wholeCall)
	}
	if r != nil {
		return r.decide("reaching " + host)
	}
	return j.byMode(session.Ask, host+" is a new host", HostRule(host))
}
