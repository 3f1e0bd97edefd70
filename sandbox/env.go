package sandbox

import (
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame/internal/text/credential"
	"github.com/hame/hame/sandbox/internal/executor"
)

const (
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

// Secrets returns the secrets in variables, for removing from output.
func Secrets(env []string) (values []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		values = append(values, credential.InVariable(name, value)...)
	}
	return values
}

// withheld reports whether commands get a variable empty, cut or not at all,
// because it holds a secret.
func (s *Sandbox) withheld(name, value string) bool {
	return !slices.Contains(s.config.KeepEnv, name) && credential.Guarded(name, value)
}

// environment is what every command starts with.
func (s *Sandbox) environment(p plan, failed []string, proxyURL, temp string) (env []string) {
	dropped := names(hostOnly)
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case slices.Contains(s.config.KeepEnv, name):
			env = append(env, pair)
		case slices.Contains(dropped, name) || strings.HasSuffix(strings.ToUpper(name), "_PROXY"):
		case !s.withheld(name, value):
			env = append(env, pair)
		case !s.withheld(name, withoutLogins(value)):
			env = append(env, withoutLogins(pair))
		case strings.HasPrefix(name, "GIT_CONFIG_"): // Git fails if one is missing.
			env = append(env, name+"=")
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
