package web

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Hosts judges every host that a tool connects to: that of the call, those of
// redirects, and all that a page loads from. A named host, one that the user
// spelled out, may have a private address. A denial refuses the host, and says why.
//
// The host of a call that the gates let through need not be allowed again. A
// nil Hosts allows no other.
type Hosts func(host string, port int) (allowed, named bool, denial string)

// grant is a host that the gates let a call reach.
type grant struct {
	host string
	// privatePort is set if a person approved an address that is plainly private.
	// That opens no other port of it.
	privatePort int
}

func grantOf(c *hame.Call, u *url.URL) grant {
	approved := slices.ContainsFunc(c.Questions, func(q session.Question) bool { return q.Answer != nil && q.Answer.Allow })
	g := grant{host: hostName(u.Hostname())}
	if approved && proxy.PrivateHost(g.host) {
		g.privatePort = proxy.Port(u)
	}
	return g
}

func hostName(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// dialer allows what hosts does, and the grants. advice goes with a refusal.
func (hosts Hosts) dialer(grants func() []grant, advice string) *proxy.Dialer {
	return &proxy.Dialer{Check: func(_ context.Context, host string, port int) (allowed, named bool, why string) {
		if hosts != nil {
			if allowed, named, why = hosts(host, port); !allowed && why != "" {
				return false, false, why
			}
		}
		for _, g := range grants() {
			if g.host == hostName(host) {
				allowed = true
				named = named || g.privatePort == port
			}
		}
		switch {
		case !named && proxy.Askable(host):
			return false, false, "its address is private, and no command started the server there; open a URL of it to ask for it"
		case !allowed:
			why = advice + ", or the user can add the allow rule " + hostRule(host)
		}
		return allowed, named, why
	}}
}

func parseURL(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, fmt.Errorf("%.200q is not a URL that starts with http:// or https://", raw)
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

func network(raw string) ([]session.Access, error) {
	u, err := parseURL(raw)
	if err != nil {
		return nil, err
	}
	return []session.Access{{Kind: session.Network, Target: u.String()}}, nil
}

// judgedURL is the URL that the gates saw.
func judgedURL(c *hame.Call) (*url.URL, error) {
	if len(c.Access) == 0 {
		return nil, errors.New("the call has not been judged: its Access is empty")
	}
	return parseURL(c.Access[0].Target)
}

// paged gives as much of content from offset on as fits beside a heading.
func paged(c *hame.Call, heading, content string, offset int) (out hame.Output) {
	const defaultLimit, noteRoom = 30_000, 100
	limit := c.Limit
	if limit <= 0 {
		limit = defaultLimit
	}
	heading = text.Head(heading, limit/2)
	rest := text.Tail(content, max(0, len(content)-max(offset, 0)))
	page := text.Head(rest, max(limit-len(heading)-noteRoom, 16))
	out.Text = strings.ToValidUTF8(heading+page, "\uFFFD")
	if out.Clipped = len(page) < len(rest); out.Clipped {
		end := len(content) - len(rest) + len(page)
		out.Text += fmt.Sprintf("\n[Cut at byte %d of %d. Go on with offset %d.]", end, len(content), end)
	}
	return out
}
