package setup

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/files/atomicfile"
	"github.com/hame/hame/internal/text"
)

const (
	noUse    = "hame has no use for it"
	ownModel = `give --model, or set "model" in hame's settings`
	// claudeKeys take effect from any of Claude Code's files, trustedKeys from a trusted
	// one, and managedKeys from an administrator's.
	claudeKeys  = "$schema allowedMcpServers deniedMcpServers disabledMcpjsonServers disableSkillShellExecution model"
	trustedKeys = "env disableAllHooks enabledPlugins extraKnownMarketplaces pluginConfigs disabledMcpServers apiKeyHelper"
	managedKeys = "allowManagedHooksOnly allowManagedPermissionRulesOnly allowManagedMcpServersOnly availableModels allowedHttpHookUrls " +
		"strictKnownMarketplaces blockedMarketplaces"
	// sandboxKeys are those under "sandbox" that take effect, and of them wideningKeys only with trust.
	sandboxKeys = "enabled allowUnsandboxedCommands filesystem.denyRead filesystem.denyWrite filesystem.allowManagedReadPathsOnly " +
		"network.deniedDomains network.allowManagedDomainsOnly credentials.files credentials.envVars"
	wideningKeys = "excludedCommands filesystem.allowRead filesystem.allowWrite network.allowedDomains"
)

// Item is a key of a file, or something else that was found. With no Reason it is applied.
type Item struct {
	Path   string `json:"path,omitempty"`
	Key    string `json:"key,omitempty"`
	Reason string `json:"reason,omitempty"`
	// ByChoice is set for what the user would not miss, so that a start need not name it.
	ByChoice bool `json:"-"`
}

func (u *Setup) apply(path, key string) { u.skip(path, key, "") }

func (u *Setup) skip(path, key, why string) {
	u.Items = append(u.Items, Item{Path: path, Key: key, Reason: why})
}

func listed(keys, key string) bool { return slices.Contains(strings.Fields(keys), key) }

func trustReason(f *settings.File) string {
	if f.Trusted {
		return ""
	}
	return settings.NeedsTrust
}

// accountFor covers the keys of a settings file, apart from its hooks.
func (u *Setup) accountFor(f *settings.File) {
	for _, key := range slices.Sorted(maps.Keys(f.Keys)) {
		switch {
		case key == "hooks":
		case key == "permissions":
			u.accountForPermissions(f)
		case !f.Claude:
			u.Items = append(u.Items, Item{Path: f.Path, Key: key, Reason: f.Use(key), ByChoice: f.Use(key) != settings.NeedsTrust}) // The settings warn of an unknown one.
		case key == "sandbox":
			u.accountForSandbox(f, "", f.Keys[key])
		case listed(claudeKeys, key) || f.Managed && listed(managedKeys, key):
			u.apply(f.Path, key)
		case listed(trustedKeys, key):
			u.skip(f.Path, key, trustReason(f))
		default:
			u.skip(f.Path, key, noUse)
		}
	}
	env, _ := f.Env()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if f.Project && f.Trusted && settings.Steers(name) {
			u.skip(f.Path, "env."+name, "from a project it reaches only commands in the sandbox and the project's own hooks and servers")
		} else if f.Project && f.Trusted && name == "ANTHROPIC_MODEL" {
			u.skip(f.Path, "env."+name, ownModel)
		}
	}
}

func (u *Setup) accountForPermissions(f *settings.File) {
	var written settings.Permissions
	var keys map[string]json.RawMessage
	counts, err := f.Permissions()
	u.fail(err)
	_ = f.Decode("permissions", &written)
	_ = f.Decode("permissions", &keys)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		why := ""
		switch name := strings.ToLower(key); {
		case name == "allow" && !f.Managed && u.Limits.OnlyManagedRules != "":
			why = u.Limits.OnlyManagedRules + " is set"
		case name == "allow" && len(counts.Allow) < len(written.Allow), name == "additionaldirectories" && len(counts.AdditionalDirectories) < len(written.AdditionalDirectories):
			why = settings.NeedsTrust
		case name == "defaultmode" && f.Claude && written.DefaultMode != "plan":
			why = "of Claude Code's modes only plan carries over; give --mode"
		case name == "defaultmode" && counts.DefaultMode == "":
			why = trustReason(f)
		case !listed("allow ask deny defaultmode additionaldirectories disablebypasspermissionsmode", name):
			why = noUse
		}
		u.Items = append(u.Items, Item{Path: f.Path, Key: "permissions." + key, Reason: why, ByChoice: why == noUse && !f.Claude})
	}
}

func (u *Setup) accountForSandbox(f *settings.File, above string, raw json.RawMessage) {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(raw, &keys) // reported with the limits
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		switch name := above + key; {
		case listed("filesystem network credentials", name):
			u.accountForSandbox(f, name+".", keys[key])
		case listed(sandboxKeys, name):
			u.apply(f.Path, "sandbox."+name)
		case listed(wideningKeys, name) && !u.sandboxOn:
			u.skip(f.Path, "sandbox."+name, "sandbox.enabled is not set")
		case listed(wideningKeys, name):
			u.skip(f.Path, "sandbox."+name, trustReason(f))
		default:
			u.skip(f.Path, "sandbox."+name, noUse)
		}
	}
}

// accountForOther covers a file of an agent other than Claude Code. Most of its keys are
// about that agent alone, and nobody expects them here.
func (u *Setup) accountForOther(f *settings.File) {
	servers, _ := f.Servers()
	u.accountForServers(f)
	for _, key := range slices.Sorted(maps.Keys(f.Keys)) {
		switch {
		case listed("mcp mcpServers mcp_servers servers inputs $schema", key) || servers[key] != nil || key == "hooks" && f.Codex():
		case f.OpenCode() && listed("permission permissions tools agent agents", key), f.CodexMode() != "" && listed("sandbox_mode approval_policy", key):
			u.apply(f.Path, key)
		default:
			u.Items = append(u.Items, Item{Path: f.Path, Key: key, Reason: noUse, ByChoice: !listed("hooks instructions command", key)})
		}
	}
}

func (u *Setup) accountForServers(f *settings.File) {
	if servers, _ := f.Servers(); len(servers) > 0 {
		u.skip(f.Path, "MCP servers", trustReason(f))
	}
}

// Summarise words what is skipped, with one sentence for a file's keys that share a reason.
func Summarise(items []Item) (sentences []string) {
	var groups []Item
	for _, item := range items {
		i := slices.IndexFunc(groups, func(g Item) bool { return g.Path == item.Path && g.Reason == item.Reason })
		switch {
		case item.Reason == "" || item.ByChoice:
		case i < 0:
			groups = append(groups, item)
		case !slices.Contains(strings.Split(groups[i].Key, ", "), item.Key):
			groups[i].Key += ", " + item.Key
		}
	}
	for _, g := range groups {
		if g.Key == "" {
			sentences = append(sentences, g.Reason)
		} else {
			sentences = append(sentences, fmt.Sprintf("%s in %s (%s)", g.Key, cmp.Or(g.Path, "the settings"), g.Reason))
		}
	}
	return sentences
}

// News returns one line on what is skipped and has not been said in this workspace, or "".
// What lacks trust comes first, and is said again whenever its file changes.
func (u *Setup) News() string {
	s := u.settings
	var sentences, marks []string
	add := func(sentence, version string) {
		sentences = append(sentences, sentence)
		marks = append(marks, fmt.Sprintf("%.8x", sha256.Sum256([]byte(sentence+version))))
	}
	for _, r := range s.Requests() {
		if !r.Trusted {
			add(fmt.Sprintf("%s is not trusted for its %s (read it, then run `hame trust`)", r.Path, strings.Join(r.Names(), ", ")), r.Version())
		}
	}
	others := slices.DeleteFunc(slices.Clone(u.Items), func(item Item) bool { return item.Reason == settings.NeedsTrust })
	for _, sentence := range slices.Concat(s.Warnings, Summarise(others)) {
		add(sentence, "")
	}
	record := filepath.Join(s.Dirs.Data, "said", fmt.Sprintf("%.12x", sha256.Sum256([]byte(s.Start))))
	said, _ := os.ReadFile(record) // there is none until something is skipped
	if now := strings.Join(marks, "\n"); now != string(said) && os.MkdirAll(filepath.Dir(record), 0o700) == nil {
		_ = atomicfile.Write(record, []byte(now), 0o600) // it is then said again
	}
	var news []string
	for i, sentence := range sentences {
		if !strings.Contains(string(said), marks[i]) {
			news = append(news, strings.ReplaceAll(sentence, s.Workspace+"/", ""))
		}
	}
	return oneLine(news)
}

func oneLine(news []string) string {
	const most = 5
	if news == nil {
		return ""
	}
	if more := len(news) - most; more > 0 {
		news = append(news[:most], fmt.Sprintf("and %d more", more))
	}
	return "skipped: " + text.Line(strings.Join(news, "; "), 900) + ". This is said once; `hame doctor` lists all."
}
