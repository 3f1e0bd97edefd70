package web

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/process/proxy"
	"github.com/hame/hame/session"
)

func hostRule(host string) string { return "WebFetch(domain:" + hostName(host) + ")" }

// undecided reports whether a person may be asked about a URL's host: no rule
// speaks of it, and it is not private.
func (hosts Hosts) undecided(u *url.URL) bool {
	if hosts == nil || proxy.PrivateHost(u.Hostname()) || strings.ContainsAny(u.Hostname(), "*()") {
		return false
	}
	allowed, _, denial := hosts(hostName(u.Hostname()), proxy.Port(u))
	return !allowed && denial == ""
}

// ask asks whoever attends the run whether a running call may reach more hosts.
func ask(ctx context.Context, c *hame.Call, leader string, hosts ...string) bool {
	if c == nil || c.Run == nil || len(hosts) == 0 {
		return false
	}
	all := strings.Join(hosts, ", ")
	q := session.Question{Tool: "network", Reason: leader + " leads to " + all + ", which no rule allows", Source: "built in"}
	q.Args, _ = json.Marshal(map[string]string{"url": all})
	for _, host := range hosts {
		q.Save = append(q.Save, hostRule(host))
	}
	answer, _ := c.Run.Session().Ask(ctx, q) // no answer is a no
	return answer.Allow
}

// askAboutBlocked asks, once each, about the hosts that the page went without.
func (t *tab) askAboutBlocked(ctx context.Context, c *hame.Call, hosts Hosts) bool {
	var open []string
	for _, blocked := range t.missed() {
		host := hostName(blocked.Host)
		if !t.asked[host] && hosts.undecided(&url.URL{Host: host + ":" + strconv.Itoa(blocked.Port)}) {
			t.asked[host], open = true, append(open, host)
		}
	}
	if !ask(ctx, c, "the page", open...) {
		return false
	}
	for _, host := range open {
		t.allow(grant{host: host})
	}
	return true
}
