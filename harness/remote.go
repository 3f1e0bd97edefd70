package harness

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/internal/feature/subagents/remote"
	"github.com/hame/hame/session"
)

// remoteAgents reads the A2A agents that the settings name.
func (in *inputs) remoteAgents() (all []subagents.Remote, err error) {
	var named map[string]settings.RemoteAgent
	if err := in.settings.Decode("remoteAgents", &named); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		set := named[name]
		at, err := url.Parse(set.URL)
		if err != nil || at.Host == "" || (at.Scheme != "http" && at.Scheme != "https") {
			return nil, fmt.Errorf(`the remote agent %q needs a "url" that starts with https:// or http://`, name)
		}
		agent := remote.Agent{Name: name, URL: at, Token: in.harness.variables.key(set.TokenEnv)}
		all = append(all, subagents.Remote{
			Name: name, Description: cmp.Or(set.Description, "a remote agent"),
			Access: session.Access{Kind: session.Network, Target: set.URL}, Run: agent.Run,
		})
	}
	return all, nil
}
