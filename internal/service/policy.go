package service

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// Policy is the most that a server lets its clients do.
type Policy struct {
	// Options are the server's flags. Their Dir is where a session starts that
	// names no folder.
	Options harness.Options
	Roots   Roots
	// Always lets an answer save its rules in the project's settings.
	Always bool
}

// Narrowing is all that a client may say about a session's options.
type Narrowing struct {
	Model      string     `json:"model,omitempty"`
	Effort     llm.Effort `json:"effort,omitempty"`
	Mode       string     `json:"mode,omitempty"`
	Ask        []string   `json:"ask,omitempty"`
	Deny       []string   `json:"deny,omitempty"`
	Tools      []string   `json:"tools,omitempty"`
	MaxSteps   int        `json:"max_steps,omitempty"`
	MaxTokens  int        `json:"max_tokens,omitempty"`
	MaxCost    float64    `json:"max_cost,omitempty"`
	MaxSeconds float64    `json:"max_seconds,omitempty"`

	Worktree      bool     `json:"worktree,omitempty"`
	Verify        string   `json:"verify,omitempty"`
	Attempts      int      `json:"attempts,omitempty"`
	AttemptModels []string `json:"attempt_models,omitempty"`
	Compare       bool     `json:"compare,omitempty"`
}

// ForNew gives the options of a new session, and fails with ErrForbidden if the
// client asks for more than the server has.
func (p Policy) ForNew(h *harness.Harness, c Create) (harness.Options, error) {
	if len(c.AttemptModels) > 0 && c.Model == "" {
		c.Model = c.AttemptModels[0]
	}
	if len(c.AttemptModels) > 0 && c.Model != c.AttemptModels[0] {
		return harness.Options{}, fmt.Errorf("%w: the first of attempt_models is the session's model; leave model out", ErrUnusable)
	}
	dir := c.Dir
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(p.Options.Dir, dir)
	}
	opts, refused, err := p.narrow(h, dir, c.Narrowing)
	if err != nil {
		return opts, err
	}
	if len(refused) > 0 {
		return opts, fmt.Errorf("%w: %s", ErrForbidden, strings.Join(refused, "; "))
	}
	return opts, CheckRules(opts.Dir, c.Ask, c.Deny)
}

// CheckRules refuses ask and deny rules that would hold nothing back. A terminal
// gets a warning, but whoever is far from the session would never see one.
func CheckRules(dir string, ask, deny []string) error {
	if len(ask)+len(deny) == 0 {
		return nil
	}
	local, err := host.NewLocal(dir)
	if err != nil {
		return err
	}
	judge, err := policy.New(policy.Config{Host: local})
	if err != nil {
		return err
	}
	var rules []policy.Rule
	for _, text := range ask {
		rules = append(rules, policy.Rule{Verdict: session.Ask, Text: text})
	}
	for _, text := range deny {
		rules = append(rules, policy.Rule{Verdict: session.Deny, Text: text})
	}
	if warnings := judge.Add(rules...); len(warnings) > 0 {
		return fmt.Errorf("%w: %s", ErrUnusable, warnings[0])
	}
	return nil
}

// ForStored gives the options with which a stored session goes on. Of its own it
// keeps what a client could have asked for, wherever it was made.
func (p Policy) ForStored(h *harness.Harness, state *session.State) (harness.Options, error) {
	if state.Created.Parent != "" {
		return harness.Options{}, fmt.Errorf("%w: a subagent takes commands from its parent, %q", ErrUnusable, state.Created.Parent)
	}
	return p.asStored(h, state, harness.StoredOptions(state))
}

// asStored is ForStored for any session that may go on by itself.
func (p Policy) asStored(h *harness.Harness, state *session.State, was harness.Options) (harness.Options, error) {
	if was.BaseURL != p.Options.BaseURL {
		was.Model = ""
		was.AttemptModels = nil
	}
	opts, _, err := p.narrow(h, state.Place().InProject().Dir, Narrowing{
		Model: was.Model, Effort: was.Effort, Mode: was.Mode, Ask: was.Ask, Deny: was.Deny, Tools: was.Tools,
		MaxSteps: was.Budget.Steps, MaxTokens: was.Budget.Tokens, MaxCost: was.Budget.Cost, MaxSeconds: was.Budget.Time.Seconds(),
		Verify: was.Verify, Attempts: was.Attempts, AttemptModels: was.AttemptModels, Compare: was.Compare,
	})
	if state.Run.Seq > 0 {
		keepAttempts(&opts, was)
	}
	return opts, err
}

// narrow applies the parts of n that the policy permits, and names the others.
func (p Policy) narrow(h *harness.Harness, dir string, n Narrowing) (o harness.Options, refused []string, err error) {
	o = p.Options
	o.Dir, err = p.Roots.Enter(dir)
	if err != nil {
		return o, nil, err
	}
	o.Fresh = true
	o.Attended = true
	o.NoSave = !p.Always
	most, err := h.Resolve(o) // the settings may be narrower than the flags
	if err != nil {
		return o, nil, fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	take := func(asked, permitted bool, what string) bool {
		if asked && !permitted {
			refused = append(refused, what)
		}
		return asked && permitted
	}
	if take(n.Model != "" && n.Model != o.Model, p.permitsModel(n.Model), modelRefusal(n.Model)) {
		o.Model = n.Model
		o.ContextWindow = 0
	}
	if take(n.Mode != "", slices.Contains(Modes(most.Mode), n.Mode), "the widest mode is "+most.Mode) {
		o.Mode = n.Mode
	}
	p.narrowAttempts(&o, n, most.Mode, take)
	o.Effort = cmp.Or(n.Effort, o.Effort)
	o.Ask = union(o.Ask, n.Ask)
	o.Deny = union(o.Deny, n.Deny)
	if len(n.Tools) > 0 {
		o.Tools = nil
		for _, tool := range n.Tools {
			if take(true, tool == "none" || most.Tools == nil || slices.Contains(most.Tools, tool), fmt.Sprintf("the tool %.80q is not on offer", tool)) {
				o.Tools = append(o.Tools, tool)
			}
		}
		if o.Tools == nil {
			o.Tools = []string{"none"}
		}
	}
	b := most.Budget
	timeout := time.Duration(min(n.MaxSeconds, maxSeconds) * float64(time.Second))
	lower(&o.Budget.Steps, n.MaxSteps, cmp.Or(b.Steps, hame.DefaultSteps), "steps", take)
	lower(&o.Budget.Tokens, n.MaxTokens, b.Tokens, "tokens", take)
	lower(&o.Budget.Cost, n.MaxCost, b.Cost, "cost", take)
	lower(&o.Budget.Time, timeout, b.Time, "time", take)
	return o, refused, nil
}

// maxSeconds keeps a time budget from overflowing.
const maxSeconds = 1e9

// lower sets a budget to what was asked, unless that is above most. Zero is no bound.
func lower[N int | float64 | time.Duration](budget *N, asked, most N, name string, take func(asked, permitted bool, what string) bool) {
	if take(asked > 0, most <= 0 || asked <= most, fmt.Sprintf("the budget of %s is at most %v", name, most)) {
		*budget = asked
	}
}

// permitsModel refuses aliases, which could stand for anything, and models that
// the server would download and run. A server with a base URL keeps to it.
func (p Policy) permitsModel(name string) bool {
	provider, _, named := strings.Cut(name, "/")
	own, _, _ := strings.Cut(p.Options.Model, "/")
	return named && !strings.EqualFold(strings.TrimSpace(provider), "local") && (p.Options.BaseURL == "" || provider == own)
}

// CheckAnswer refuses an "always" that the server does not permit.
func (p Policy) CheckAnswer(a session.Answer) error {
	if a.Always && !p.Always {
		return fmt.Errorf(`%w: "always" needs a server started with --allow-always`, ErrForbidden)
	}
	return nil
}

// Modes lists the modes up to widest, the narrowest first.
func Modes(widest string) []string {
	all := []string{string(policy.Plan), string(policy.Ask), string(policy.Auto), string(policy.Full)}
	return all[:slices.Index(all, widest)+1]
}

func union(a, b []string) []string {
	all := slices.Clone(a)
	for _, s := range b {
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	return all
}

// Roots are the folders, with links resolved, that workspaces must lie in.
type Roots []string

// NewRoots resolves folders.
func NewRoots(dirs ...string) (Roots, error) {
	var roots Roots
	for _, dir := range dirs {
		real, err := filepath.Abs(dir)
		if err == nil {
			real, err = filepath.EvalSymlinks(real)
		}
		if info, _ := os.Stat(real); err != nil || info == nil || !info.IsDir() {
			return nil, fmt.Errorf("the root %s is not a folder", dir)
		}
		roots = append(roots, real)
	}
	return roots, nil
}

// Holds reports whether a resolved path lies in a root.
func (r Roots) Holds(path string) bool {
	return slices.ContainsFunc(r, func(root string) bool {
		rel, err := filepath.Rel(root, path)
		return err == nil && filepath.IsLocal(rel)
	})
}

// Enter resolves a folder whose workspace lies in a root. A folder that is
// missing is refused like one outside, so that a client learns nothing of those.
func (r Roots) Enter(dir string) (string, error) {
	real, err := NewRoots(dir)
	if err != nil || !r.Holds(real[0]) {
		return "", fmt.Errorf("%w: %.200q is not a folder in %s", ErrForbidden, dir, strings.Join(r, " or "))
	}
	place, err := host.FindDirs(real[0])
	if err != nil || !r.Holds(place.Workspace) {
		return "", fmt.Errorf("%w: the git repository of %.200q begins above the server's roots", ErrForbidden, dir)
	}
	return place.Start, nil
}
