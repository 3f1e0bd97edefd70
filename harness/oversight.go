package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/provenance"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/monitor"
	"github.com/hame/hame/policy"
)

// monitorSettings is the "monitor" key: a model's name, or an object.
type monitorSettings struct {
	Model  string
	Strict bool
}

func (m *monitorSettings) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &m.Model) == nil {
		return nil
	}
	type plain monitorSettings
	return json.Unmarshal(data, (*plain)(m))
}

// addMonitor goes early, so that it has the last word on a run's end.
func (s *Session) addMonitor(ctx context.Context, agent *hame.Agent) error {
	var set monitorSettings
	if err := s.settings.Decode("monitor", &set); err != nil {
		return err
	}
	name := cmp.Or(s.options.Monitor, set.Model, s.catalogue.names["monitor"])
	if name == "" {
		return nil
	}
	model, err := s.openModel(ctx, name, s.options.Monitor != "")
	if err != nil {
		return fmt.Errorf("the monitor: %w", err)
	}
	agent.Middleware = append(agent.Middleware, monitor.New(monitor.Config{Model: model, Strict: set.Strict}))
	return nil
}

// addProvenance goes before the middleware that shortens results, so that its
// mark around outside text stays whole.
func (s *Session) addProvenance(_ context.Context, agent *hame.Agent) error {
	var set struct{ AskAfterOutsideText bool }
	err := s.settings.Decode("provenance", &set)
	s.askAfterOutside = set.AskAfterOutsideText
	agent.Middleware = append(agent.Middleware, provenance.Middleware())
	return err
}

// wary reports whether outward calls need consent once outside text has been read.
func (s *Session) wary() bool { return s.askAfterOutside && s.Mode() != policy.Full }

// hosts judges a command's connection. A wary session asks even about allowed hosts.
func (s *Session) hosts(rules *policy.Policy, host string, port int) (allowed, named bool, denial string) {
	allowed, named, denial = rules.Hosts(host, port)
	return allowed && !(s.wary() && provenance.Read(s.Session) != ""), named, denial
}

// addLastGuards goes last: it wraps every gate, and its middleware is the first
// to see a tool's output.
func (s *Session) addLastGuards(_ context.Context, agent *hame.Agent) error {
	for i, gate := range agent.Gates {
		agent.Gates[i] = provenance.Guard(gate, s.wary)
	}
	agent.Middleware = append(agent.Middleware, secrets.Middleware(s.redact))
	return nil
}
