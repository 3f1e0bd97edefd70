package tools

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/session"
)

const (
	maxHosts = 32
	// hostScheme marks an address that commands, not a web tool, are to reach.
	hostScheme = "tcp://"
)

// hostAccess turns bash's hosts into what gates judge.
func hostAccess(hosts []string) (access []session.Access, err error) {
	if len(hosts) > maxHosts {
		return nil, fmt.Errorf("hosts may name at most %d; name only those that this command needs", maxHosts)
	}
	for _, given := range hosts {
		target, err := hostTarget(strings.ToLower(strings.TrimSpace(given)))
		if err != nil {
			return nil, err
		}
		access = append(access, session.Access{Kind: session.Network, Target: target})
	}
	return access, nil
}

// hostTarget takes a URL for its host, since models often give one.
func hostTarget(given string) (string, error) {
	if given == host.Packages {
		return given, nil
	}
	address := given
	if !strings.Contains(address, "://") {
		address = hostScheme + address
	}
	u, err := url.Parse(address)
	if err != nil || u.User != nil || !proxy.ValidHost(u.Hostname()) || u.Hostname() == host.Packages || proxy.Port(u) < 1 || proxy.Port(u) > 65535 {
		return "", fmt.Errorf(`%.80q in hosts is not a host; write "example.com" or "localhost:5432", with no pattern`, given)
	}
	if u.Port() == "" && proxy.PrivateHost(u.Hostname()) {
		return "", fmt.Errorf(`%s in hosts needs a port, as in "%[1]s:5432"; a server that a command starts needs no entry`, u.Host)
	}
	return hostScheme + strings.TrimSuffix(strings.TrimSuffix(u.Host, ":"), "."), nil
}

// grantedHosts returns all that a person has opened in this session. They are kept
// in its log, since a pause ends the sandbox. A host that a rule allows is not
// among them: the sandbox asks the rules itself.
func grantedHosts(c *hame.Call) ([]string, error) {
	var granted []string
	if c.Run != nil {
		c.Run.Get("hosts", &granted)
	}
	known := len(granted)
	approved := slices.ContainsFunc(c.Questions, func(q session.Question) bool { return q.Answer != nil && q.Answer.Allow })
	for _, a := range c.Access {
		name := strings.TrimPrefix(a.Target, hostScheme)
		if approved && a.Kind == session.Network && !slices.Contains(granted, name) {
			granted = append(granted, name)
		}
	}
	if c.Run == nil || len(granted) == known {
		return granted, nil
	}
	return granted, c.Run.Set("hosts", granted)
}
