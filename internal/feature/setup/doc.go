// Package setup gathers what a user and a project bring beside plain settings: plugins,
// skills, commands, agents, hooks and other agents' guards. It keeps an account of all
// that it finds, and starts nothing.
//
// # Other agents' settings
//
// CLAUDE_CONFIG_DIR, CODEX_HOME and XDG_CONFIG_HOME move what hame finds in ~/.claude, ~/.codex
// and ~/.config. What narrows access needs no trust.
//
// Claude Code's keys become:
//
//   - permissions, hooks, env, apiKeyHelper, enabledPlugins: the same.
//   - sandbox.filesystem.denyRead, allowRead; sandbox.credentials: closed to commands and
//     tools, with those exceptions.
//   - sandbox.filesystem.denyWrite: tools are denied, and a command's change is put back. On
//     macOS, or where system calls cannot be watched, a pattern binds commands only for the
//     files that match at the start. On macOS, one for the whole project stops hame.
//   - model: chooses among Claude's models, if Claude is the default and ANTHROPIC_MODEL is not
//     set.
//   - Edit(…) deny rules, where sandbox.enabled is set: bind every program, as denyWrite does;
//     a pattern with **/ only where system calls are watched.
//   - sandbox.network.deniedDomains: deny rules.
//   - allowWrite, allowedDomains, where sandbox.enabled is set: writable folders, and allow
//     rules.
//   - allowUnsandboxedCommands: false, likewise: no command is let out, and only
//     excludedCommands may ask.
//   - allowedMcpServers, deniedMcpServers: other servers do not start.
//   - permissions.disableBypassPermissionsMode, disableSkillShellExecution: no full mode; no
//     !`command`.
//
// Those of other agents become:
//
//   - OpenCode's permission, permissions and tools, also those of its agent build: deny and ask
//     hold, and the last match in each file wins. allow only makes exceptions. A read denial
//     with no exception binds commands and searches too.
//   - Codex's rules/*.rules: a prefix_rule that is forbidden or prompt is a deny or ask rule.
//     Its pattern must be written out.
//   - Codex's sandbox_mode read-only, or approval_policy untrusted: the mode is ask, unless
//     hame's settings or --mode choose one. With approval_policy never, read-only is plan.
//
// # Managed settings
//
// hame reads managed-settings.json, managed-settings.d/*.json, managed-mcp.json and CLAUDE.md
// in /etc/claude-code, or on macOS in /Library/Application Support/ClaudeCode. It does not see
// settings that come from Anthropic's server or a device profile.
//
// Beside the keys above, allowManagedHooksOnly, allowManagedPermissionRulesOnly,
// allowManagedDomainsOnly, allowManagedReadPathsOnly, allowedHttpHookUrls and availableModels
// hold. sandbox.enabled forbids full mode. With strictKnownMarketplaces or blockedMarketplaces,
// only plugins that Claude Code has installed load. strictPluginOnlyCustomization stops hame.
//
// # Variables
//
// What a variable of the "env" key reaches depends on who set it:
//
//   - You, or managed settings: commands, hooks, servers, and hame itself, so
//     ANTHROPIC_BASE_URL, ANTHROPIC_AUTH_TOKEN and CLAUDE_CODE_USE_BEDROCK work here. The
//     sandbox withholds those that look secret, hides their file, and keeps its own proxy.
//   - A trusted project: commands, hooks and servers. It never says where hame sends a key, nor
//     where a server of yours is.
//
// A project's variable that picks code or an address, such as PATH, BASH_ENV, NODE_OPTIONS,
// …_PROXY or …_BASE_URL, does not reach your own hooks and servers, plugins, or a command that
// is let out of the sandbox.
package setup
