package harness

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/provenance"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/monitor"
	"github.com/hame/hame/policy"
)

// addMonitor adds one if the options, the settings or the role name its model.
func (in *inputs) addMonitor(ctx context.Context, agent *hame.Agent, role string, open func(ctx context.Context, name string, inOptions bool) (llm.Model, error)) error {
	var set settings.Monitor
	if err := in.settings.Decode("monitor", &set); err != nil {
		return err
	}
	name := cmp.Or(in.options.Monitor, set.Model, role)
	if name == "" {
		return nil
	}
	model, err := open(ctx, name, in.options.Monitor != "")
	if err != nil {
		return fmt.Errorf("the monitor: %w", err)
	}
	agent.Middleware = append(agent.Middleware, monitor.New(monitor.Config{Model: model, Strict: set.Strict}))
	return nil
}

// addProvenance marks outside text. It reports whether the settings want consent
// for outward calls once some has been read.
func addProvenance(agent *hame.Agent, files *settings.Settings) (askAfterOutside bool, _ error) {
	var set settings.Provenance
	err := files.Decode("provenance", &set)
	agent.Middleware = append(agent.Middleware, provenance.Middleware())
	return set.AskAfterOutsideText, err
}

// confirmsOutwardCalls reports whether outward calls need consent once outside text has been read.
func (s *Session) confirmsOutwardCalls() bool { return s.askAfterOutside && s.Mode() != policy.Full }

// hosts judges a command's connection. Once outside text has been read, a session that
// confirms outward calls asks even about allowed hosts.
func (s *Session) hosts(rules *policy.Policy, host string, port int) (allowed, named bool, denial string) {
	allowed, named, denial = rules.Hosts(host, port)
	return allowed && !(s.confirmsOutwardCalls() && provenance.Read(s.Session) != ""), named, denial
}

// addLastGuards wraps every gate so far. Its middleware must be the first to see
// a tool's output.
func addLastGuards(agent *hame.Agent, confirmsOutwardCalls func() bool, vault func() *secrets.Vault) {
	for i, gate := range agent.Gates {
		agent.Gates[i] = provenance.Guard(gate, confirmsOutwardCalls)
	}
	agent.Middleware = append(agent.Middleware, secrets.Middleware(vault))
}
