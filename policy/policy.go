package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

// Mode says what happens where no rule does. Deny rules hold in every mode.
type Mode string

// The modes.
const (
	Plan Mode = "plan" // Read only.
	Ask  Mode = "ask"  // Ask before each change.
	Auto Mode = "auto" // Free inside the workspace and the sandbox; ask beyond.
	Full Mode = "full" // No sandbox and no questions.
)

// ParseMode reads the name of a mode, hame's or Claude Code's.
func ParseMode(name string) (Mode, error) {
	switch name {
	case "plan":
		return Plan, nil
	case "ask", "default", "manual", "dontAsk":
		return Ask, nil
	case "auto", "acceptEdits":
		return Auto, nil
	case "full", "bypassPermissions":
		return Full, nil
	}
	return "", fmt.Errorf("unknown mode %q; use plan, ask, auto or full", name)
}

// Config describes a policy.
type Config struct {
	// Host is where the tools work. If it is a *sandbox.Sandbox, commands are
	// trusted to it, and it is told of the mode and of Read rules that deny.
	Host host.Host
	// Mode is Auto if empty.
	Mode Mode
	// Writable, Hidden, Readable and Protected mean what they do in sandbox.Config.
	Writable, Hidden, Readable, Protected []string
	// Originals are the folders that the workspace is a copy of. A rule about a path in
	// one holds in the workspace too, and one that restricts holds the other way as well.
	Originals []string
	// StateDir remembers when work in each workspace began, so that a git hook
	// changed in one session is noticed in the next. It may be empty.
	StateDir string
	// Tools names tools beyond the built-in ones, so that rules for them give
	// no warning.
	Tools []string
}

// Policy is a [hame.Gate]. It is safe for concurrent use.
type Policy struct {
	config  Config
	dirs    host.Dirs
	home    string
	sandbox *sandbox.Sandbox // Or nil.
	places  func() places
	began   func() time.Time
	// lastFolder spares a search the spelling of each file.
	lastFolder atomic.Pointer[spelling]

	mu    sync.Mutex // Orders changes.
	state atomic.Pointer[state]
}

// state is replaced whole, so that one call is judged by one set of rules.
type state struct {
	mode  Mode
	rules []rule
}

var _ hame.Gate = (*Policy)(nil)

// New returns a policy with no rules.
func New(c Config) (*Policy, error) {
	if c.Host == nil {
		return nil, errors.New("policy: Config.Host is missing")
	}
	p := &Policy{config: c, dirs: c.Host.Dirs(), home: real(os.Getenv("HOME"))}
	p.sandbox, _ = c.Host.(*sandbox.Sandbox)
	p.places = sync.OnceValue(p.findPlaces)
	now := time.Now()
	p.began = sync.OnceValue(func() time.Time { return p.firstWork(now) })
	p.state.Store(&state{})
	return p, p.SetMode(cmp.Or(c.Mode, Auto))
}

// Mode returns the mode in force.
func (p *Policy) Mode() Mode { return p.state.Load().mode }

// SetMode changes the mode for later calls.
func (p *Policy) SetMode(mode Mode) error {
	mode, err := ParseMode(string(mode))
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sandbox != nil {
		p.sandbox.SetReadOnly(mode == Plan)
		p.sandbox.SetLifted(mode == Full)
	}
	p.state.Store(&state{mode, p.state.Load().rules})
	return nil
}

// Add puts rules in force, at any time. It returns a warning for each rule
// that it does not understand.
func (p *Policy) Add(rules ...Rule) (warnings []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := *p.state.Load()
	next.rules = slices.Clip(next.rules)
	for _, given := range rules {
		compiled, err := p.compileAll(given)
		for _, r := range compiled {
			if r.kind == session.Read && r.Verdict == session.Deny && p.sandbox != nil {
				err = errors.Join(err, p.sandbox.Deny(r.globs...))
			}
		}
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("the %s rule %q%s %v", given.Verdict, given.Text, given.from(), err))
		}
		next.rules = append(next.rules, compiled...)
	}
	p.state.Store(&next)
	return warnings
}

// Withdraw takes back the allow rules that came from source.
func (p *Policy) Withdraw(source string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := *p.state.Load()
	next.rules = slices.DeleteFunc(slices.Clone(next.rules), func(r rule) bool { return r.Verdict == session.Allow && r.Source == source })
	p.state.Store(&next)
}

// Remove takes a rule out of force. It reports whether the sandbox goes on enforcing
// it, as a sandbox never opens a file that it has closed.
func (p *Policy) Remove(given Rule) (sandboxed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := *p.state.Load()
	sandboxed = p.sandbox != nil && next.find(session.Deny, func(r *rule) bool { return r.kind == session.Read && r.Same(given) }) != nil
	next.rules = slices.DeleteFunc(slices.Clone(next.rules), func(r rule) bool { return r.Same(given) })
	p.state.Store(&next)
	return sandboxed
}

// Hides reports whether a deny rule takes a whole tool away from the model.
func (p *Policy) Hides(tool string) bool {
	return p.state.Load().find(session.Deny, func(r *rule) bool { return r.spec == "" && r.names(tool) }) != nil
}

func (s *state) find(v session.Verdict, match func(*rule) bool) *rule {
	for i := range s.rules {
		if r := &s.rules[i]; r.Verdict == v && match(r) {
			return r
		}
	}
	return nil
}

// judge is the policy as it stood when a call came.
type judge struct {
	*Policy
	*state
	ctx  context.Context
	call *hame.Call
}

// Check implements hame.Gate.
func (p *Policy) Check(ctx context.Context, c *hame.Call) session.Decision {
	j := judge{p, p.state.Load(), ctx, c}
	var all []session.Decision
	if r := j.find(session.Deny, j.wholeCall); r != nil {
		return r.decide("this use of " + c.Tool.Name)
	} else if r := j.find(session.Ask, j.wholeCall); r != nil && j.mode != Full {
		all = append(all, r.decide("this use of "+c.Tool.Name))
	}
	if !c.Tool.ReadOnly && c.Run != nil {
		p.began()
	}
	if len(c.Access) == 0 || strings.HasPrefix(c.Tool.Name, mcpPrefix) {
		all = append(all, j.opaque())
	}
	for _, a := range c.Access {
		all = append(all, j.access(a))
	}
	return strictest(all)
}

func (j judge) wholeCall(r *rule) bool { return r.covers(j.call) }

func (j judge) access(a session.Access) session.Decision {
	switch a.Kind {
	case session.Read:
		return j.read(a)
	case session.Write:
		return j.write(a)
	case session.Exec:
		return j.command(a)
	case session.Network:
		return j.network(a)
	case session.Delegate:
		match := func(r *rule) bool { return r.kind == session.Delegate && r.fits(a.Target) }
		if d, ok := j.restricted("the agent "+a.Target, match); ok {
			return d
		}
		return j.byMode(session.Allow, "its own calls are judged too")
	case session.Internal:
		return j.byMode(session.Allow, "it touches only the session")
	}
	return j.opaque()
}

// opaque judges a call that does not say what it touches.
func (j judge) opaque() session.Decision {
	tool := j.call.Tool
	foreign := strings.HasPrefix(tool.Name, mcpPrefix)
	if j.mode == Plan && !tool.ReadOnly {
		return j.planRefuses(tool.Name + " may change things")
	}
	if r := j.find(session.Allow, j.wholeCall); r != nil {
		return r.decide(tool.Name)
	}
	if j.mode == Full || !foreign && (tool.ReadOnly || j.mode == Auto) {
		return j.byMode(session.Allow, "no rule stands against "+tool.Name)
	}
	return j.byMode(session.Ask, tool.Name+" acts outside the sandbox", tool.Name)
}

// restricted applies the deny rules, and then the ask rules, that match.
func (j judge) restricted(what string, match func(*rule) bool) (session.Decision, bool) {
	if r := j.find(session.Deny, match); r != nil {
		return r.decide(what), true
	} else if r := j.find(session.Ask, match); r != nil && j.mode != Full {
		return r.decide(what), true
	}
	return session.Decision{}, false
}

// byMode is a decision that no rule made.
func (j judge) byMode(v session.Verdict, reason string, save ...string) session.Decision {
	return session.Decision{Verdict: v, Basis: session.ByMode, Reason: reason, Rule: "mode " + string(j.mode), Source: "built in", Save: save}
}

func (j judge) planRefuses(what string) session.Decision {
	return j.byMode(session.Deny, what+", and plan mode is read-only; describe the change instead")
}

// strictest picks among decisions, of which a rule's is the more telling. What
// "always" saves must answer every question, so the asks pool their rules, and one that no
// rule would answer leaves nothing to save.
func strictest(all []session.Decision) (d session.Decision) {
	rank := func(d session.Decision) int {
		n := 2 * slices.Index([]session.Verdict{"", session.Allow, session.Ask, session.Deny}, d.Verdict)
		if d.Verdict != "" && d.Basis != session.ByMode {
			n++
		}
		return n
	}
	var save []string
	outside := false
	answerable := true
	for _, next := range all {
		if rank(next) > rank(d) {
			d = next
		}
		for _, text := range next.Save {
			if !slices.Contains(save, text) {
				save = append(save, text)
			}
		}
		outside = outside || next.Outside
		answerable = answerable && (next.Verdict != session.Ask || len(next.Save) > 0)
	}
	d.Outside = outside && d.Verdict != session.Deny
	d.Save = nil
	if d.Verdict == session.Ask && answerable {
		d.Save = save
	}
	return d
}
