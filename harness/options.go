package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/mcp"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// Options are the flags of hame run. A session stores them, and those that are
// set when it is opened again replace the stored ones. What neither sets comes
// from the settings files.
type Options struct {
	// Dir is where the session starts; the default is the current folder.
	Dir string `json:"-"`

	// Model is "provider/id", or an alias or role from the settings.
	Model string `json:"model,omitempty"`
	// BaseURL serves Model, Fallback and Monitor.
	BaseURL       string        `json:"base_url,omitempty"`
	ContextWindow int           `json:"context_window,omitempty"`
	Effort        llm.Effort    `json:"effort,omitempty"`
	Fallback      []string      `json:"fallback,omitempty"`
	Monitor       string        `json:"monitor,omitempty"`
	IdleTimeout   time.Duration `json:"idle_timeout,omitempty"`

	// Tools, if set, are the only tools on offer; "none" offers none.
	Tools []string `json:"tools,omitempty"`
	// AppendSystem is added to the system prompt.
	AppendSystem string `json:"append_system,omitempty"`
	// Verify is a command that must pass before a run is done.
	Verify string         `json:"verify,omitempty"`
	Budget session.Budget `json:"budget,omitzero"`

	// Mode is "plan", "ask", "auto" or "full". "full" is never stored.
	Mode string `json:"mode,omitempty"`
	// Allow, Ask and Deny are permission rules.
	Allow   []string `json:"allow,omitempty"`
	Ask     []string `json:"ask,omitempty"`
	Deny    []string `json:"deny,omitempty"`
	AddDirs []string `json:"add_dirs,omitempty"`
	// AllowPackages opens the hosts of the user's package managers.
	AllowPackages bool `json:"allow_packages,omitempty"`
	// OnAsk is "pause", the default, or "deny". Attended overrides it.
	OnAsk string `json:"on_ask,omitempty"`

	// Worktree has the session work in a copy of the workspace, made when it is first opened.
	Worktree bool `json:"worktree,omitempty"`

	// Attempts tries the first task so often, each in a worktree, and applies the first that
	// passes Verify. With Compare all finish, and none is applied. They take turns among
	// AttemptModels, the first of which is Model.
	Attempts      int      `json:"attempts,omitempty"`
	AttemptModels []string `json:"attempt_models,omitempty"`
	Compare       bool     `json:"compare,omitempty"`

	// Trust uses the project's hooks, servers and allow rules. It is never stored.
	Trust bool `json:"-"`
	// Servers are MCP servers beside those of the files, such as an editor's. They
	// need no trust, and are never stored.
	Servers []mcp.Server `json:"-"`
	// MCPConfig names more files of servers, or holds their JSON. It is never stored.
	MCPConfig []string `json:"-"`
	// Attended says that a person is there to answer at any moment.
	Attended bool `json:"-"`
	// Fresh ignores the options and the model that the session has stored.
	Fresh bool `json:"-"`
	// NoSave keeps a plain yes from adding a rule to the project's settings.
	NoSave bool `json:"-"`
	// DiscardAttempts removes the attempts' worktrees once one is applied.
	DiscardAttempts bool `json:"-"`
	// WorktreeDir, if set, holds the session's worktrees, in place of hame's data folder.
	WorktreeDir string `json:"-"`
	// Observe is hame.Agent's Observe.
	Observe func(hame.Update) `json:"-"`
	// Delegate runs each subagent, in place of hame.Call's Delegate.
	Delegate func(c *hame.Call, ctx context.Context, agent *hame.Agent, prompt string) (hame.Output, error) `json:"-"`
}

// optionsName is where a session keeps its options.
const optionsName = "harness/options"

// StoredOptions returns the options that a session has stored.
func StoredOptions(state *session.State) (stored Options) {
	state.Value(optionsName, &stored)
	return stored
}

// Resolve returns the options with what they leave open filled in from the
// settings, apart from the model.
func (h *Harness) Resolve(opts Options) (Options, error) {
	files, _, err := h.settingsFor(opts)
	if err != nil {
		return opts, err
	}
	return opts.withSettings(files)
}

// over lays the options that are set over those that a session has stored.
func (o Options) over(state *session.State) (Options, error) {
	o.AddDirs = append([]string(nil), o.AddDirs...)
	for i, dir := range o.AddDirs {
		var err error
		o.AddDirs[i], err = filepath.Abs(dir)
		if err != nil {
			return o, err
		}
	}
	// These are never stored.
	merged := Options{
		Dir: o.Dir, Trust: o.Trust, Servers: o.Servers, MCPConfig: o.MCPConfig, Attended: o.Attended,
		Fresh: o.Fresh, DiscardAttempts: o.DiscardAttempts, WorktreeDir: o.WorktreeDir, NoSave: o.NoSave, Observe: o.Observe, Delegate: o.Delegate,
	}
	if !o.Fresh {
		state.Value(optionsName, &merged)
	}
	if o.Model != "" && o.Model != merged.Model {
		merged.leaveModel(o.Model)
	}
	given, err := json.Marshal(o)
	if err != nil {
		return o, err
	}
	return merged, json.Unmarshal(given, &merged)
}

// Unlike names the options that are set, and that a session which is open elsewhere lacks.
func (o Options) Unlike(state *session.State) (names []string) {
	var was granted
	state.Value(grantedName, &was)
	if o.Mode == string(was.Mode) {
		o.Mode = ""
	}
	var given, stored map[string]json.RawMessage
	merged, _ := o.over(state) // Only a folder that is gone fails that, and the names need none.
	data, _ := json.Marshal(merged)
	_ = json.Unmarshal(data, &given)
	state.Value(optionsName, &stored)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !bytes.Equal(given[name], stored[name]) {
			names = append(names, strings.ReplaceAll(name, "_", "-"))
		}
	}
	if o.Trust && !was.Trust {
		names = append(names, "trust")
	}
	if o.MCPConfig != nil {
		names = append(names, "mcp-config")
	}
	return names
}

// leaveModel drops what was said about the model before this one. Above all,
// another vendor's key must not go to the old address.
func (o *Options) leaveModel(next string) {
	before, _, _ := strings.Cut(o.Model, "/")
	if after, _, _ := strings.Cut(next, "/"); after != before {
		o.BaseURL = ""
	}
	o.Model = next
	o.ContextWindow = 0
}

// dirFor says where a stored session goes on. Its open calls were made for the
// folder that it was in, and its history for that workspace.
func dirFor(state *session.State, here string) string {
	was := state.Place()
	if _, err := os.Stat(was.Dir); err != nil {
		return here
	}
	if place, err := host.FindDirs(here); err == nil && place.Workspace == was.Workspace && state.Turn == nil {
		return here
	}
	return was.Dir
}

// withSettings fills in what the options leave open.
func (o Options) withSettings(files *settings.Settings) (Options, error) {
	var from Options
	var idle settings.Duration
	var budget settings.Budget
	if err := errors.Join(files.Decode("effort", &from.Effort), files.Decode("verify", &from.Verify),
		files.Decode("idleTimeout", &idle), files.Decode("budget", &budget)); err != nil {
		return o, err
	}
	others, _ := files.Others() // A broken one is reported with the rest of the set-up.
	for _, f := range others {
		if from.Mode != string(policy.Plan) {
			from.Mode = cmp.Or(f.CodexMode(), from.Mode)
		}
	}
	for _, f := range files.Files {
		permissions, err := f.Permissions()
		if err != nil {
			return o, err
		}
		// Claude Code's modes are about its own sandbox, so only the narrowing one
		// carries over; and turning ours off takes a flag, each time.
		mode, _ := policy.ParseMode(permissions.DefaultMode)
		ownConfinedMode := !f.Claude && mode != "" && mode != policy.Full
		if mode == policy.Plan || ownConfinedMode {
			from.Mode = string(mode)
		}
	}
	o.Effort = cmp.Or(o.Effort, from.Effort)
	o.Verify = cmp.Or(o.Verify, from.Verify)
	o.Mode = cmp.Or(o.Mode, from.Mode, string(defaultMode(files.Workspace)))
	o.IdleTimeout = cmp.Or(o.IdleTimeout, time.Duration(idle))
	o.Budget = session.Budget{
		Steps: cmp.Or(o.Budget.Steps, budget.Steps), Tokens: cmp.Or(o.Budget.Tokens, budget.Tokens),
		Cost: cmp.Or(o.Budget.Cost, budget.Cost), Time: cmp.Or(o.Budget.Time, time.Duration(budget.Time)),
	}
	mode, err := policy.ParseMode(o.Mode)
	o.Mode = string(mode)
	return o, errors.Join(err, checkEffort(o.Effort))
}

// defaultMode asks before each change where the workspace is all that the user has.
func defaultMode(workspace string) policy.Mode {
	if undo.HomeOrRoot(workspace) {
		return policy.Ask
	}
	return policy.Auto
}

func checkEffort(effort llm.Effort) error {
	switch effort {
	case "", llm.EffortNone, llm.EffortMinimal, llm.EffortLow, llm.EffortMedium, llm.EffortHigh, llm.EffortXHigh, llm.EffortMax:
		return nil
	}
	return fmt.Errorf("unknown effort %q; use none, minimal, low, medium, high, xhigh or max", effort)
}

func (o Options) asking() hame.Asking {
	switch {
	case o.Attended:
		return hame.Attend
	case o.OnAsk == "deny":
		return hame.Refuse
	}
	return hame.Pause
}
