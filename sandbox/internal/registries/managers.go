package registries

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame/internal/process/proxy"
)

const (
	queryTimeout = 45 * time.Second
	// address matches the next URL on a line.
	address = `[^\n]*?(https?://[^\s'",|)\]` + "`" + `]+)`
)

// manager says how to learn a package manager's hosts.
type manager struct {
	// names are those by which commands call it.
	names   []string
	queries []query
	// sample leads from one of its indexes to the addresses of downloads.
	sample func(ctx context.Context, index *url.URL) []string
	// slow managers are asked only once a command has named them.
	slow bool
}

// query is a command that reveals addresses: by printing them, or by asking a
// proxy for them.
type query struct {
	args []string
	// files are put in the empty folder in which it runs.
	files map[string]string
	// pattern's group is an address in the output. Without a pattern, the hosts
	// that it tries to reach count.
	pattern string
}

func managers() []manager {
	words := strings.Fields
	const pipFiles = `from pip._internal.models.index import PyPI; print("https://" + PyPI.file_storage_domain)`
	const gradleBuild = `def r = repositories; [r.mavenCentral(), r.gradlePluginPortal(), r.google()].each { println "repository $it.url" }`
	return []manager{
		{names: words("go"), sample: sampleModule, queries: []query{
			{args: words("go env GOPROXY"), pattern: address},
			{args: words("go env GOSUMDB"), pattern: `^([a-z0-9-]+\.[a-z0-9.-]+)`},
		}},
		{names: words("npm npx pnpm pnpx yarn bun corepack"), sample: sampleTarball, queries: []query{
			{args: words("npm config list --long"), pattern: `(?m)^(?:@\S+:)?registry = ` + address},
			{args: words("pnpm config get registry"), pattern: `^` + address},
			{args: words("yarn config get registry"), pattern: `^` + address},
			{args: words("yarn config get npmRegistryServer"), pattern: `^` + address},
		}},
		{names: words("pip pip3 pipx uv uvx poetry pdm hatch tox nox"), sample: sampleWheel, queries: []query{
			{args: words("pip3 config list"), pattern: `(?m)(?:index-url|find-links)=` + address},
			{args: words("pip3 install --help"), pattern: `(?s)--index-url.*?\(default\s+` + address},
			{args: []string{"python3", "-I", "-c", pipFiles}, pattern: `^` + address},
			{args: words("uv pip compile --no-cache --no-python-downloads in.txt"), files: map[string]string{"in.txt": "pip"}},
		}},
		{names: words("cargo"), sample: sampleCrate, queries: []query{
			{args: words("cargo -Zunstable-options config get"), pattern: `(?m)\.(?:index|registry) = ` + address},
			{args: words("cargo generate-lockfile"), files: map[string]string{
				"Cargo.toml": "[package]\nname = 'a'\nversion = '0.0.0'\n[lib]\npath = 'Cargo.toml'\n[workspace]\n[dependencies]\nlibc = '*'\n",
			}},
		}},
		{names: words("gem bundle"), queries: []query{{args: words("gem sources"), pattern: `(?m)^` + address}}},
		{names: words("mvn mvnw"), queries: []query{
			{args: words("mvn --offline --batch-mode -Dmaven.repo.local=repository none:none:1:none"), pattern: `Cannot access ` + address},
		}},
		{names: words("gradle gradlew"), sample: samplePlugin, slow: true, queries: []query{{
			args:    words("gradle --offline --no-daemon --quiet help"),
			files:   map[string]string{"build.gradle": gradleBuild, "settings.gradle": ""},
			pattern: `(?m)^repository ` + address,
		}}},
	}
}

func (m manager) isCalled(word string) bool { return slices.Contains(m.names, filepath.Base(word)) }

func (m manager) indexes(ctx context.Context, path []string) (indexes []*url.URL) {
	found := make([][]string, len(m.queries))
	var wg sync.WaitGroup
	for i, q := range m.queries {
		wg.Go(func() { found[i] = q.run(ctx, path) })
	}
	wg.Wait()
	for _, text := range slices.Concat(found...) {
		if !strings.Contains(text, "://") {
			text = "https://" + text
		}
		if u, err := url.Parse(text); err == nil && proxy.ValidHost(strings.ToLower(u.Hostname())) {
			indexes = append(indexes, u)
		}
	}
	return indexes
}

// run finds nothing if the program is missing or fails. The program reaches no
// network: its proxy only takes note.
func (q query) run(ctx context.Context, path []string) (addresses []string) {
	program := find(q.args[0], path)
	if program == "" {
		return nil
	}
	dir, err := os.MkdirTemp("", "hame-query-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(dir)
	for name, text := range q.files {
		os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	wanted := make(chan string, 1)
	recorder, err := proxy.Listen(&proxy.Dialer{Check: func(_ context.Context, host string, _ int) (bool, bool, string) {
		if q.pattern == "" {
			defer cancel() // It would only try again.
			select {
			case wanted <- host:
			default:
			}
		}
		return false, false, "this is only a query"
	}}, nil)
	if err != nil {
		return nil
	}
	defer recorder.Close()
	cmd := exec.CommandContext(ctx, program, q.args[1:]...)
	cmd.Dir = dir
	cmd.WaitDelay = time.Second
	cmd.Env = queryEnv(path, recorder.URL())
	out, _ := cmd.Output()
	if len(wanted) > 0 {
		return []string{<-wanted}
	}
	if q.pattern != "" {
		for _, match := range regexp.MustCompile(q.pattern).FindAllSubmatch(out, 64) {
			addresses = append(addresses, string(match[1]))
		}
	}
	return addresses
}

func find(name string, path []string) string {
	candidates := make([]string, len(path))
	for i, dir := range path {
		candidates[i] = filepath.Join(dir, name)
	}
	if name == "gradle" { // Most people have it only through their projects' wrappers.
		unpacked, _ := filepath.Glob(filepath.Join(os.Getenv("HOME"), ".gradle/wrapper/dists/*/*/*/bin/gradle"))
		slices.Reverse(unpacked)
		candidates = append(candidates, unpacked...)
	}
	for _, candidate := range candidates {
		if program, err := exec.LookPath(candidate); err == nil {
			return program
		}
	}
	return ""
}

func queryEnv(path []string, proxyURL string) []string {
	env := append(os.Environ(), "PATH="+strings.Join(path, ":"), "COLUMNS=400", "NO_PROXY=", "no_proxy=")
	for name := range strings.FieldsSeq("HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy CARGO_HTTP_PROXY") {
		env = append(env, name+"="+proxyURL)
	}
	return append(env,
		"RUSTC_BOOTSTRAP=1", // For `cargo config`.
		"RUSTUP_AUTO_INSTALL=0", "GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0",
		"PIP_DISABLE_PIP_VERSION_CHECK=1", "npm_config_update_notifier=false", "npm_config_logs_max=0")
}
