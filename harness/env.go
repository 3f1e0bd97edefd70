package harness

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/text/credential"
	"github.com/hame/hame/sandbox"
)

// noteEnvSecrets has the secrets in the settings' variables masked like those of the environment.
func (in *inputs) noteEnvSecrets() {
	for name, value := range in.settings.Env(true) {
		in.harness.variables.note(sandbox.Secrets([]string{name + "=" + value})...)
	}
}

// filesWithSecrets are the user's and the managed settings that hold a key in "env".
func (in *inputs) filesWithSecrets() (paths []string) {
	for _, f := range in.settings.Files {
		env, _ := f.Env() // checked when it was loaded
		for name, value := range env {
			if !f.Project && sandbox.Secrets([]string{name + "=" + value}) != nil {
				paths = append(paths, f.Path)
				break
			}
		}
	}
	return paths
}

// commandEnv returns what the settings add to the environment of a confined command. Like
// the user's other variables, their secrets are withheld, and the sandbox keeps its proxy
// and its TMPDIR. A project's are in its files anyway.
func (in *inputs) commandEnv(keep []string) map[string]string {
	env := in.settings.Env(true)
	if len(env) > 0 {
		users := in.harness.dirs.OwnEnv()
		maps.DeleteFunc(env, func(name, value string) bool {
			secret := users[name] == value && credential.Guarded(name, value)
			return (secret || settings.IsProxyVariable(name) || name == "TMPDIR") && !slices.Contains(keep, name)
		})
	}
	for _, name := range in.setup.Limits.Withheld {
		env[name] = ""
	}
	return env
}

// exportsVariable carries what hooks wrote in CLAUDE_ENV_FILE to a command's shell.
const exportsVariable = "HAME_HOOK_EXPORTS"

// preparer returns what gives a workplace's commands the settings' variables and the
// hooks' exports. Exports may run the project's files, as when they activate a venv, so a
// command that is let out of the sandbox gets none.
func (s *Session) preparer(confined bool, keep []string, tree *worktree.Tree) func(cmd *host.Command, letOut bool) {
	usual := s.settings.Env(true)
	if confined {
		usual = s.commandEnv(keep)
	}
	inCopy := envInCopy(tree)
	return func(cmd *host.Command, letOut bool) {
		env := maps.Clone(inCopy)
		if letOut {
			maps.Copy(env, s.settings.Env(false))
		} else {
			maps.Copy(env, usual)
		}
		var pairs []string
		for name, value := range env {
			if !slices.ContainsFunc(cmd.Env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }) { // No pager or editor may wait.
				pairs = append(pairs, name+"="+value)
			}
		}
		cmd.Env = append(pairs, cmd.Env...)
		exports := s.hooks.Exports()
		if exports == "" || letOut {
			return
		}
		cmd.Env = append(cmd.Env, exportsVariable+"="+exports)
		first := `eval "$` + exportsVariable + `"; unset ` + exportsVariable + "; "
		if cmd.Args[1] == "-c" {
			cmd.Args[len(cmd.Args)-1] = first + cmd.Args[len(cmd.Args)-1]
		} else {
			cmd.Args = append([]string{"bash", "-c", first + `exec "$@"`, "bash"}, cmd.Args...)
		}
	}
}

// preparedHost starts commands as the workplace's shell does.
type preparedHost struct {
	host.Host
	prepare func(*host.Command, bool)
}

func (h preparedHost) Start(ctx context.Context, cmd host.Command) (host.Process, error) {
	h.prepare(&cmd, false)
	return h.Host.Start(ctx, cmd)
}
