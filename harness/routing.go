package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/route"
)

// oneOrMany is a list in the settings, for which one value may stand.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	written := string(data)
	*list = nil
	if !strings.HasPrefix(written, "[") && written != "null" {
		written = "[" + written + "]"
	}
	decoder := json.NewDecoder(strings.NewReader(written))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*[]T)(list)); err != nil {
		return errors.New("is not understood: " + strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// addRouting adds the settings' router and the fallback chain. Their models are
// opened when first needed.
func (s *Session) addRouting(agent *hame.Agent) error {
	var rules oneOrMany[settings.Route]
	var names oneOrMany[string]
	if err := errors.Join(s.settings.Decode("router", &rules), s.settings.Decode("fallback", &names)); err != nil {
		return err
	}
	for _, rule := range rules {
		if err := s.checkName(rule.Model); err != nil {
			return fmt.Errorf("the router: %w", err)
		}
		if mode, _ := policy.ParseMode(rule.Mode); string(mode) != rule.Mode {
			return fmt.Errorf("the router: unknown mode %q; use plan, ask, auto or full", rule.Mode)
		}
	}
	if len(rules) > 0 {
		agent.Middleware = append(agent.Middleware, route.Router(s.router(rules)))
	}
	given := len(s.options.Fallback) > 0
	if given {
		names = strings.Split(strings.Join(s.options.Fallback, ","), ",")
	}
	var chain []route.Opener
	for _, name := range names {
		name = strings.TrimSpace(name)
		if err := s.checkName(name); err != nil {
			return fmt.Errorf("the fallback: %w", err)
		}
		chain = append(chain, s.opener(name, given))
	}
	if chain != nil {
		agent.Middleware = append(agent.Middleware, route.Fallback(chain...))
	}
	return nil
}

// isMain reports whether name is the role "main" where the settings leave it open.
func (s *Session) isMain(name string) bool { return s.catalogue.resolve(name) == "main" }

func (s *Session) checkName(name string) error {
	if s.isMain(name) {
		return nil
	}
	return provider.CheckName(s.catalogue.resolve(name), s.catalogue.config)
}

func (s *Session) opener(name string, inOptions bool) route.Opener {
	return func(ctx context.Context) (llm.Model, error) {
		if s.isMain(name) {
			return s.Model(), nil
		}
		return s.openModel(ctx, name, inOptions)
	}
}

// router takes the first rule that holds. Subagents keep the model that they were given.
func (s *Session) router(rules []settings.Route) route.Func {
	return func(ctx context.Context, r *hame.Run) (llm.Model, string, error) {
		if r.Session().Parent() != nil {
			return nil, "", nil
		}
		for i, rule := range rules {
			state := r.State()
			key := fmt.Sprint("failed-", i)
			var failedIn int64 // after a switch to another model, one success does not switch back
			r.Get(key, &failedIn)
			if rule.AfterFailures > 0 && failedIn != state.Run.Seq {
				if route.Failures(state) < rule.AfterFailures {
					continue
				}
				if err := r.Set(key, state.Run.Seq); err != nil {
					return nil, "", err
				}
			}
			if state.Run.Spend.Steps >= rule.AfterSteps && state.Tokens() >= rule.AboveTokens && (rule.Mode == "" || rule.Mode == string(s.Mode())) {
				model, err := s.opener(rule.Model, false)(ctx)
				return model, fmt.Sprintf("rule %d of the router%s", i+1, conditions(rule)), err
			}
		}
		return nil, "", nil
	}
}

func conditions(rule settings.Route) (words string) {
	for i, n := range []int{rule.AfterFailures, rule.AfterSteps, rule.AboveTokens} {
		if n > 0 {
			words += fmt.Sprintf([]string{", after %d failed calls in a row", ", after %d steps", ", above %d tokens"}[i], n)
		}
	}
	if rule.Mode != "" {
		words += ", in " + rule.Mode + " mode"
	}
	return words
}
