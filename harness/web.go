package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/toolsearch"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools/web"
)

// addWeb adds fetch, the browser and web_search: that of the settings' service, or else the vendor's.
func (s *Session) addWeb(_ context.Context, agent *hame.Agent) error {
	hosts := web.Hosts(s.place.policy.Hosts)
	browser, stop := web.Browser(hosts)
	s.onClose(stop)
	agent.Tools = append(agent.Tools, web.Fetch(hosts), browser)

	var set settings.Search
	if err := s.settings.Decode("search", &set); err != nil {
		return err
	}
	s.searchService = set.Service+set.URL != ""
	if !s.searchService {
		agent.Middleware = append(agent.Middleware, web.VendorSearch())
		return nil
	}
	service := web.Service{Kind: strings.ToLower(cmp.Or(set.Service, "searxng")), URL: set.URL}
	if variable := cmp.Or(set.KeyEnv, "BRAVE_API_KEY"); service.Kind == "brave" {
		if service.Key = s.harness.variables.key(variable); service.Key == "" {
			s.notice("web_search is off, since " + variable + " is not set")
			return nil
		}
	}
	search, err := web.Search(service, hosts)
	if err != nil {
		return fmt.Errorf(`the "search" setting: %w`, err)
	}
	agent.Tools = append(agent.Tools, search)
	return nil
}

// checkRules is the policy's word on a call. By naming a search service the user
// has opened its host to web_search, and to nothing else. A yes to the vendor's
// search opens no more, either.
func (s *Session) checkRules(ctx context.Context, c *hame.Call) session.Decision {
	d := s.placeOf(c.Run).policy.Check(ctx, c)
	switch {
	case c.Tool.Name != "web_search" || d.Basis != session.ByMode || d.Verdict == session.Allow || s.isOwn(c.Tool.Name):
	case s.searchService:
		return session.Decision{Verdict: session.Allow, Basis: session.ByRule, Reason: "the settings name this search service", Rule: "search", Source: "settings"}
	case d.Verdict == session.Ask:
		d.Reason = "the query goes to the web search of the model's vendor, who charges for it"
		d.Save = []string{"WebSearch"}
	}
	return d
}

func (s *Session) isOwn(tool string) bool {
	return slices.ContainsFunc(s.harness.config.Tools, func(t hame.Tool) bool { return t.Name == tool })
}

// addDeferred comes after all that adds or takes away tools.
func (s *Session) addDeferred(_ context.Context, agent *hame.Agent) error {
	chosen := s.options.Tools != nil
	servers := slices.ContainsFunc(s.options.Tools, func(name string) bool { return strings.Contains(name, "mcp__") })
	config := toolsearch.Config{
		Closed:   func(r *hame.Run) bool { return chosen && !servers || s.placeOf(r).policy.Hides("tool_call") },
		Expected: func(r *hame.Run) bool { return r.Session().Parent() == nil && s.serversStarting() },
		Denied:   func(r *hame.Run, tool string) bool { return s.placeOf(r).policy.Hides(tool) },
	}
	if !chosen {
		config.Rare = []string{"browser", "symbol"}
	}
	agent.Middleware = append(agent.Middleware, toolsearch.Middleware(config))
	return nil
}
