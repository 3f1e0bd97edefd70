package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hame/hame/internal/config/settings"
)

// key describes a setting. In its path, NAME stands for a name of the user's choice.
type key struct{ path, about, choices string }

func (k key) name() string { return k.path[strings.LastIndex(k.path, ".")+1:] }

func writeSettings(page *strings.Builder, keys []key) {
	page.WriteString("\n## Settings\n\n[Settings](settings.md) says where the files are. A key marked `*` also counts in a project that you have not trusted.\n\n```text\n")
	untrusted := &settings.File{Keys: map[string]json.RawMessage{}}
	for _, k := range keys {
		depth := strings.Count(strings.ReplaceAll(k.path, ".NAME", ""), ".")
		name := strings.Repeat("  ", depth) + k.name()
		untrusted.Keys[k.path] = json.RawMessage("null")
		if depth == 0 && k.path != "permissions" && untrusted.Use(k.path) == "" {
			name += "*"
		}
		about := k.about
		if k.choices != "" {
			about += ": " + strings.ReplaceAll(k.choices, " ", ", ")
		}
		fmt.Fprintf(page, "%-24s %s\n", name, about)
	}
	page.WriteString("```\n")
}

// derivedFacts are the fields of llm.Info that hame works out itself.
func derivedFacts() []string {
	return []string{
		"models.name.provider", "models.name.id", "models.name.encoder", "models.name.relative",
		"models.name.window_estimated", "models.name.price.estimated",
	}
}

func descriptions() []key {
	return []key{
		{path: "$schema", about: "Where editors find the JSON Schema"},
		{path: "version", about: "The file's format, 1"},
		{path: "model", about: "The default model"},
		{path: "effort", about: "How hard it thinks", choices: "none minimal low medium high xhigh max"},
		{path: "aliases", about: "Your own names for models"},
		{path: "roles", about: "The models for main, summary, small and monitor"},
		{path: "fallback", about: "Models that take over after failures"},
		{path: "router", about: "Rules; the first whose conditions all hold picks the model"},
		{path: "router.model", about: "The model to use"},
		{path: "router.afterFailures", about: "Once so many calls in a row have failed"},
		{path: "router.afterSteps", about: "After so many steps"},
		{path: "router.aboveTokens", about: "While the request is this large"},
		{path: "router.mode", about: "In this permission mode"},
		{path: "providers", about: "Custom providers by name, or changes to built-in ones"},
		{path: "providers.NAME.base_url", about: "The API's address"},
		{path: "providers.NAME.wire", about: "Its protocol", choices: "openai-chat openai anthropic gemini"},
		{path: "providers.NAME.key_variable", about: "The variable that holds the key"},
		{path: "providers.NAME.key_command", about: "A command that prints the key"},
		{path: "providers.NAME.key_header", about: "The header that carries the key"},
		{path: "providers.NAME.headers", about: "More headers"},
		{path: "providers.NAME.dialect", about: "The built-in provider whose habits it shares"},
		{path: "models", about: "Overrides of a model's facts, by PROVIDER/ID"},
		{path: "models.NAME.window", about: "The context window, in tokens"},
		{path: "models.NAME.max_output", about: "The longest reply, in tokens"},
		{path: "models.NAME.price", about: "US dollars for a million tokens"},
		{path: "models.NAME.price.input", about: "Uncached input"},
		{path: "models.NAME.price.output", about: "Output"},
		{path: "models.NAME.price.cache_read", about: "Input read from the cache"},
		{path: "models.NAME.price.cache_write", about: "Input written to the cache"},
		{path: "models.NAME.price.search", about: "One web search"},
		{path: "models.NAME.price.long", about: "The price of a long prompt"},
		{path: "models.NAME.price.long_above", about: "Where a long prompt begins"},
		{path: "models.NAME.whole_window", about: "Let prompts grow past long_above"},
		{path: "models.NAME.cache_seconds", about: "How long a cached prompt lasts"},
		{path: "models.NAME.capability", about: "Its class", choices: "frontier strong small"},
		{path: "models.NAME.weights", about: "Its weights", choices: "open closed"},
		{path: "models.NAME.quantisation", about: "Such as Q4_K_M"},
		{path: "models.NAME.hosting", about: "Where it runs", choices: "hosted local"},
		{path: "models.NAME.no_tools", about: "It lacks native tool calling"},
		{path: "models.NAME.no_images", about: "It takes no images"},
		{path: "models.NAME.no_pdf", about: "It takes no PDFs"},
		{path: "models.NAME.patch", about: "It edits with apply_patch"},
		{path: "models.NAME.system_in_input", about: "Send the system prompt as the first message"},
		{path: "models.NAME.web_search", about: "It can use its vendor's search"},
		{path: "models.NAME.thinking", about: "How it reasons", choices: "adaptive budget none"},
		{path: "models.NAME.efforts", about: "The efforts that it takes"},
		{path: "models.NAME.dialect", about: "As for a provider, or gemini-2"},
		{path: "budget", about: "Limits of each run"},
		{path: "budget.steps", about: "Model replies (default 1000)"},
		{path: "budget.tokens", about: "Tokens"},
		{path: "budget.cost", about: "US dollars"},
		{path: "budget.time", about: `A time, such as "30m"`},
		{path: "retries", about: "Retries of a failed request (default 5)"},
		{path: "idleTimeout", about: `Retry a request after this much silence (default "5m")`},
		{path: "verify", about: "A command that must pass before a run is done"},
		{path: "context", about: "Compaction and caching"},
		{path: "context.mask", about: "Mask old tool output before summarising (default true)"},
		{path: "context.keepWarm", about: "Keep the cache warm during long waits (default true)"},
		{path: "memory", about: "Let the agent keep notes (default true)"},
		{path: "permissions", about: "Rules; deny, ask and plan mode need no trust"},
		{path: "permissions.allow", about: "Run these unasked"},
		{path: "permissions.ask", about: "Ask about these"},
		{path: "permissions.deny", about: "Refuse these"},
		{path: "permissions.defaultMode", about: "plan, ask or auto"},
		{path: "permissions.additionalDirectories", about: "More writable folders"},
		{path: "permissions.disableBypassPermissionsMode", about: `"disable" forbids full mode`},
		{path: "sandbox", about: "What commands may do"},
		{path: "sandbox.writable", about: "More writable paths"},
		{path: "sandbox.hidden", about: "More hidden paths"},
		{path: "sandbox.keepEnv", about: "Secret variables that commands get anyway"},
		{path: "sandbox.allowPackages", about: "As --allow-packages"},
		{path: "sandbox.maxProcesses", about: "Processes and threads (default 4096)"},
		{path: "sandbox.maxMemoryMB", about: "Memory for each process"},
		{path: "undo", about: "Undo's store"},
		{path: "undo.maxMB", about: "Its size (default 4096)"},
		{path: "undo.ask", about: "Ask before a change that cannot be undone (default true)"},
		{path: "env", about: "Variables for commands, hooks and servers"},
		{path: "hooks", about: "Lists of hooks, by event"},
		{path: "hooks.NAME.matcher", about: "Names apart by |, or a regular expression"},
		{path: "hooks.NAME.hooks", about: "What to run"},
		{path: "hooks.NAME.hooks.type", about: "Its kind", choices: "command http prompt"},
		{path: "hooks.NAME.hooks.command", about: "Run by bash in the workspace"},
		{path: "hooks.NAME.hooks.args", about: "Arguments; with these there is no shell"},
		{path: "hooks.NAME.hooks.url", about: "Where to post the event"},
		{path: "hooks.NAME.hooks.headers", about: "The headers to send"},
		{path: "hooks.NAME.hooks.allowedEnvVars", about: "Variables that headers may use"},
		{path: "hooks.NAME.hooks.prompt", about: "What to ask a model; $ARGUMENTS is the event"},
		{path: "hooks.NAME.hooks.model", about: "The model to ask (default: the role small)"},
		{path: "hooks.NAME.hooks.if", about: "A permission rule that the call must match"},
		{path: "hooks.NAME.hooks.timeout", about: "Seconds (600 for most events)"},
		{path: "hooks.NAME.hooks.onFailure", about: `"block" makes a failure block`},
		{path: "hooks.NAME.hooks.once", about: "Run once each time the session is opened"},
		{path: "hooks.NAME.hooks.async", about: "Run in the background, unread"},
		{path: "disableAllHooks", about: "Turn off all but managed hooks"},
		{path: "mcpServers", about: "MCP servers, by name"},
		{path: "mcpServers.NAME.command", about: "A local server's program"},
		{path: "mcpServers.NAME.args", about: "Its arguments"},
		{path: "mcpServers.NAME.env", about: "Variables added to hame's own"},
		{path: "mcpServers.NAME.envFile", about: "A file of variables"},
		{path: "mcpServers.NAME.cwd", about: "Its folder"},
		{path: "mcpServers.NAME.url", about: "A remote server's address"},
		{path: "mcpServers.NAME.type", about: "stdio, http or sse; optional"},
		{path: "mcpServers.NAME.headers", about: "The headers to send"},
		{path: "mcpServers.NAME.headersHelper", about: "A command that prints headers"},
		{path: "mcpServers.NAME.oauth", about: "How to log in, or false"},
		{path: "mcpServers.NAME.oauth.clientId", about: "A registered client"},
		{path: "mcpServers.NAME.oauth.clientSecret", about: "Its secret"},
		{path: "mcpServers.NAME.oauth.clientMetadataUrl", about: "Its metadata document"},
		{path: "mcpServers.NAME.oauth.callbackPort", about: "The port of the redirect"},
		{path: "mcpServers.NAME.oauth.scopes", about: "The scopes to ask for"},
		{path: "mcpServers.NAME.oauth.grant", about: `"client_credentials" needs no person`},
		{path: "mcpServers.NAME.oauth.issuer", about: "Where the client is registered"},
		{path: "mcpServers.NAME.oauth.privateKey", about: "Its P-256 or RSA key, in PEM"},
		{path: "mcpServers.NAME.oauth.identityProvider", about: "A company's sign-in"},
		{path: "mcpServers.NAME.oauth.identityProvider.issuer", about: "Its address"},
		{path: "mcpServers.NAME.oauth.identityProvider.clientId", about: "The client there"},
		{path: "mcpServers.NAME.oauth.identityProvider.clientSecret", about: "That client's secret"},
		{path: "mcpServers.NAME.oauth.identityProvider.idToken", about: "Your ID token"},
		{path: "mcpServers.NAME.timeout", about: "Milliseconds that a call may stay silent (default 600000)"},
		{path: "mcpServers.NAME.allowedTools", about: "Offer only these tools"},
		{path: "mcpServers.NAME.disabledTools", about: "Leave these out"},
		{path: "mcpServers.NAME.disabled", about: "Do not start it"},
		{path: "search", about: "A service for web_search"},
		{path: "search.service", about: "Its kind", choices: "searxng brave"},
		{path: "search.url", about: "Its address"},
		{path: "search.keyEnv", about: "The variable with its key (default BRAVE_API_KEY)"},
		{path: "languageServers", about: "Check edits with language servers (default true)"},
		{path: "agents", about: "Limits of subagents"},
		{path: "agents.maxDepth", about: "How deep they nest (default 3)"},
		{path: "agents.maxParallel", about: "How many work at once at each depth (default 4)"},
		{path: "agents.maxTotal", about: "How many a run starts (default 50)"},
		{path: "remoteAgents", about: "A2A agents, by name"},
		{path: "remoteAgents.NAME.url", about: "Its address"},
		{path: "remoteAgents.NAME.description", about: "What it is for"},
		{path: "remoteAgents.NAME.tokenEnv", about: "The variable with its token"},
		{path: "monitor", about: "A model that watches each run, or an object"},
		{path: "monitor.model", about: "The model"},
		{path: "monitor.strict", about: "Judge each reply before it takes effect"},
		{path: "provenance", about: "Text from outside"},
		{path: "provenance.askAfterOutsideText", about: "Once some is read, ask about each outward call"},
		{path: "theme", about: "The terminal's colours", choices: "auto dark light ansi none"},
		{path: "notify", about: "How hame calls you", choices: "bell desktop off"},
	}
}
