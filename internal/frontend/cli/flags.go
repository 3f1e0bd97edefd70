package cli

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/inspect/importer"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// oneModelFlags adds the flags that choose the main model.
func oneModelFlags(cmd *cobra.Command, o *harness.Options) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&o.Model, "model", "m", "", "the model, as `PROVIDER/ID`; see hame models")
	f.StringVar(&o.BaseURL, "base-url", "", "the `URL` of the API, for every model on this command line")
	f.IntVar(&o.ContextWindow, "context-window", 0, "the model's window, if not the known one, in `tokens`")
}

// modelFlags adds the flags that choose models.
func modelFlags(cmd *cobra.Command, o *harness.Options) {
	oneModelFlags(cmd, o)
	f := cmd.Flags()
	choice(cmd, (*string)(&o.Effort), "effort", "how hard the model thinks", "none", "minimal", "low", "medium", "high", "xhigh", "max")
	f.StringArrayVar(&o.Fallback, "fallback", nil, "a `MODEL` that takes over when the one before keeps failing (repeatable)")
	f.StringVar(&o.Monitor, "monitor", "", "a `MODEL` that watches the run, and can pause or stop it")
	f.DurationVar(&o.IdleTimeout, "idle-timeout", 0, "retry a request that stays silent for this long (default 5m)")
	for _, name := range []string{"model", "fallback", "monitor"} {
		_ = cmd.RegisterFlagCompletionFunc(name, completeModel) // fails only for a flag that is missing
	}
}

// ruleFlags adds the flags that decide calls.
func ruleFlags(cmd *cobra.Command, o *harness.Options) {
	f := cmd.Flags()
	choice(cmd, &o.Mode, "mode", "read only; ask before each change; free in the workspace (default); no sandbox", "plan", "ask", "auto", "full")
	mode := f.Lookup("mode")
	mode.Value = modeValue{mode.Value, o}
	f.SetNormalizeFunc(sameFlag)
	f.StringArrayVar(&o.Allow, "allow", nil, "allow what a `RULE` such as 'Bash(git push *)' matches (repeatable)")
	f.StringArrayVar(&o.Ask, "ask", nil, "ask about what a `RULE` matches (repeatable)")
	f.StringArrayVar(&o.Deny, "deny", nil, "refuse what a `RULE` matches, in every mode (repeatable)")
	f.StringArrayVar(&o.AddDirs, "add-dir", nil, "another writable `DIR` (repeatable)")
	f.BoolVar(&o.Trust, "trust", false, "this once, use the project's hooks, MCP servers and allow rules")
}

// modeValue also takes Claude Code's names of modes.
type modeValue struct {
	pflag.Value
	options *harness.Options
}

func (m modeValue) Set(name string) error {
	mode, err := policy.ParseMode(name)
	if name == "dontAsk" {
		m.options.OnAsk = "deny"
	}
	if err == nil {
		name = string(mode)
	}
	return m.Value.Set(name)
}

// agentFlags adds all the flags that shape a session.
func agentFlags(cmd *cobra.Command, o *harness.Options) {
	modelFlags(cmd, o)
	ruleFlags(cmd, o)
	f := cmd.Flags()
	f.BoolVar(&o.AllowPackages, "allow-packages", false, "let commands reach the hosts that your package managers are set up to use")
	f.StringSliceVar(&o.Tools, "tools", nil, "offer only these tools, as `a,b`, or none")
	f.StringVar(&o.AppendSystem, "append-system-prompt", "", "add this `TEXT` to the system prompt")
	f.StringArrayVar(&o.MCPConfig, "mcp-config", nil, "this once, also use the MCP servers of this `FILE` or JSON (repeatable)")
	f.BoolVarP(&o.Worktree, "worktree", "w", false, "work in a copy of the project; hame apply brings the changes back")
	f.StringVar(&o.Verify, "verify", "", "send the agent back to work until this `COMMAND` passes")
	f.IntVar(&o.Attempts, "attempts", 0, "try the task in `N` copies at once, and apply the first that passes --verify; --model may then list several")
	f.BoolVar(&o.Compare, "compare", false, "let all attempts finish, and apply none")
	model := &modelList{Value: f.Lookup("model").Value}
	f.Lookup("model").Value = model
	f.IntVar(&o.Budget.Steps, "max-steps", 0, "stop after `N` model replies (default 1000)")
	f.IntVar(&o.Budget.Tokens, "max-tokens", 0, "stop after `N` tokens")
	f.Float64Var(&o.Budget.Cost, "max-cost", 0, "stop after spending this many `USD`")
	f.DurationVar(&o.Budget.Time, "timeout", 0, "stop after this long, such as 10m")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if o.Attempts > 0 && len(model.names) > 1 {
			o.AttemptModels = model.names
			o.Model = model.names[0]
		}
		return checkPositive(cmd.Flags(), o)
	}
}

// modelList remembers each model that was named. Without attempts, the last flag counts.
type modelList struct {
	pflag.Value
	names []string
}

func (m *modelList) Set(value string) error {
	m.names = append(m.names, strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })...)
	return m.Value.Set(value)
}

// checkPositive refuses a zero, which would otherwise mean no limit at all.
func checkPositive(f *pflag.FlagSet, o *harness.Options) error {
	for name, value := range map[string]float64{
		"attempts": float64(o.Attempts), "max-steps": float64(o.Budget.Steps), "max-tokens": float64(o.Budget.Tokens), "max-cost": o.Budget.Cost,
		"timeout": o.Budget.Time.Seconds(), "idle-timeout": o.IdleTimeout.Seconds(), "context-window": float64(o.ContextWindow),
	} {
		if f.Changed(name) && (!(value > 0) || math.IsInf(value, 0)) {
			return usage("--%s must be a number above zero", name)
		}
	}
	if f.Changed("tools") && len(o.Tools) == 0 {
		o.Tools = []string{"none"}
	}
	return nil
}

// choice adds a flag that takes one of a few words.
func choice(cmd *cobra.Command, value *string, name, help string, words ...string) {
	cmd.Flags().Var(&oneOf{value, words}, name, help)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

type oneOf struct {
	value *string
	words []string
}

func (o *oneOf) String() string { return *o.value }
func (o *oneOf) Type() string   { return strings.Join(o.words, "|") }

func (o *oneOf) Set(word string) error {
	if !slices.Contains(o.words, word) {
		return errors.New("use one of " + strings.Join(o.words, ", "))
	}
	*o.value = word
	return nil
}

func completeModel(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, info := range provider.Models(provider.Config{}) {
		names = append(names, info.Name())
	}
	return append(names, provider.LocalDefault), cobra.ShellCompDirectiveNoFileComp
}

// sessionChoice is the flags that say which session to use.
type sessionChoice struct {
	name, resume string
	latest       bool
}

func (a *app) sessionFlags(cmd *cobra.Command, c *sessionChoice) {
	cmd.Flags().StringVarP(&c.name, "session", "s", "", "create or go on with the session of this `NAME`")
	cmd.Flags().BoolVarP(&c.latest, "continue", "c", false, "go on with this folder's latest session")
	cmd.Flags().StringVarP(&c.resume, "resume", "r", "", "go on with the stored session of this `NAME`; alone, choose from a list")
	for _, name := range []string{"session", "resume"} {
		_ = cmd.RegisterFlagCompletionFunc(name, a.completeSession) // the flags exist
	}
}

// id returns the chosen session, or "" for a new one.
func (c sessionChoice) id(ctx context.Context, h *harness.Harness) (string, error) {
	switch {
	case c.latest && c.name != "" || c.resume != "" && (c.latest || c.name != ""):
		return "", usage("give only one of --session, --continue and --resume")
	case c.resume == pickSession:
		return "", usage("--resume needs a name here; `hame sessions list` shows them, and --continue takes the latest")
	case c.resume != "":
		return stored(ctx, h, c.resume)
	case !c.latest:
		return c.name, nil
	}
	id, err := h.Latest(ctx, "")
	if errors.Is(err, session.ErrNotFound) {
		return "", usage("this folder has no session to continue; leave out --continue, or see `hame sessions list`%s", importHint(ctx))
	}
	return id, err
}

// pickSession is the value of a bare --resume. No session can have that name.
const pickSession = "/"

// stored finds a session by its name, or by the id that it had in another agent.
func stored(ctx context.Context, h *harness.Harness, name string) (string, error) {
	names := []string{name}
	for _, agent := range importer.Agents() {
		names = append(names, agent.SessionName(name))
	}
	for _, id := range names {
		if session.CheckID(id) == nil && session.Wait(ctx, h.Store(), id, 0) == nil {
			return id, nil
		}
	}
	return "", usage("there is no session %q; `hame sessions list` shows the names%s", name, importHint(ctx))
}
