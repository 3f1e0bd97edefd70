package sandbox

import (
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame/sandbox/internal/executor"
)

const (
	secretWords    = `KEY|KEYS|PASS|PWD|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|JWT|BEARER|HEADERS|WEBHOOK`
	secretEndings  = `TOKEN|SECRET|SECRETS|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|CREDENTIALS|APIKEY|ACCESSKEY|SECRETKEY|PRIVATEKEY`
	secretPrefixes = `sk-|sk_live_|sk_test_|rk_live_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|xoxb-|xoxp-|xapp-|AKIA|ASIA|AIza|ya29.
hf_|npm_|pypi-|gsk_|xai-|eyJ|Bearer `
	// hostOnly name the host's services, which commands cannot reach.
	hostOnly = `SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_SESSION_BUS_ADDRESS|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|TMUX|DOCKER_HOST
XDG_RUNTIME_DIR|TMP|TEMP|TEMPDIR`
)

var login = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://([^/@\s]+)@`) })

func withoutLogins(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return login().ReplaceAllString(text, "://")
}

func secretName(name string) bool {
	if name == "PWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	words, endings := names(secretWords), names(secretEndings)
	for word := range strings.FieldsFuncSeq(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' }) {
		if slices.Contains(words, word) || slices.ContainsFunc(endings, func(e string) bool { return strings.HasSuffix(word, e) }) {
			return true
		}
	}
	return false
}

func secretShape(value string) bool {
	return len(value) >= 16 && (strings.Contains(value, "PRIVATE KEY") || containsAny(strings.ToLower(value), "password=|authorization:") ||
		slices.ContainsFunc(names(secretPrefixes), func(p string) bool { return strings.HasPrefix(value, p) }))
}

// Secrets returns the values in env that commands are not given, for removing
// from output. Paths, and values too short to be told from plain words, are
// left out.
func Secrets(env []string) (values []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if secretShape(value) || secretName(name) && !(strings.HasPrefix(value, "/") && exists(value)) {
			values = append(values, value)
		} else if strings.Contains(value, "@") {
			for _, match := range login().FindAllStringSubmatch(value, -1) {
				values = append(values, match[1][strings.IndexByte(match[1], ':')+1:])
			}
		}
	}
	return slices.DeleteFunc(values, func(v string) bool { return len(v) < 8 })
}

// withheld reports whether commands get a variable empty, cut or not at all,
// because it holds a secret.
func (s *Sandbox) withheld(name, value string) bool {
	return !slices.Contains(s.config.KeepEnv, name) && (secretName(name) || secretShape(value) || withoutLogins(value) != value)
}

// environment is what every command starts with.
func (s *Sandbox) environment(p plan, failed []string, proxyURL, temp string) (env []string) {
	dropped := names(hostOnly)
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case slices.Contains(s.config.KeepEnv, name):
			env = append(env, pair)
		case strings.HasPrefix(name, "GIT_CONFIG_VALUE_") && secretShape(value): // Git fails if one is missing.
			env = append(env, name+"=")
		case secretName(name) || secretShape(value) || slices.Contains(dropped, name):
		case strings.HasSuffix(strings.ToUpper(name), "_PROXY") && name != "GOPROXY":
		default:
			env = append(env, withoutLogins(pair))
		}
	}
	const direct = "localhost,127.0.0.1,::1,0.0.0.0"
	own := append(s.cacheEnv(p, failed), "HAME_SANDBOX=1", "TMPDIR="+temp, "NO_PROXY="+direct, "no_proxy="+direct)
	for _, name := range names("HTTP_PROXY|HTTPS_PROXY|http_proxy|https_proxy") {
		own = append(own, name+"="+proxyURL)
	}
	return executor.Override(env, append(own, javaOptions(proxyURL, temp, s.home)))
}

// javaOptions tell the JVM, which reads none of HTTPS_PROXY, TMPDIR and HOME.
func javaOptions(proxyURL, temp, home string) string {
	_, port, _ := strings.Cut(strings.TrimPrefix(proxyURL, "http://"), ":")
	options := []string{
		"-Dhttp.proxyHost=127.0.0.1", "-Dhttp.proxyPort=" + port,
		"-Dhttps.proxyHost=127.0.0.1", "-Dhttps.proxyPort=" + port,
		"-Daether.connector.http.useSystemProperties=true", // Maven 3.9 ignores those without this.
	}
	if home != "" && !strings.Contains(home, `"`) {
		options = append(options, `-Duser.home="`+home+`"`)
	}
	if temp != "/tmp" {
		options = append(options, "-Djava.io.tmpdir="+temp, "-XX:+PerfDisableSharedMem")
	}
	if runtime.GOOS == "darwin" { // Seatbelt's "localhost" does not match a socket of both kinds.
		options = append(options, "-Djava.net.preferIPv4Stack=true")
	}
	return addOptions("JAVA_TOOL_OPTIONS", options...)
}
