package sandbox

import (
	"strings"
	"testing"

	"github.com/hame/hame/sandbox/internal/executor"
)

func TestTheSeatbeltProfileFollowsTheRequest(t *testing.T) {
	mounts := []executor.Mount{
		{Kind: executor.Writable, Path: `/p "1"`},
		{Kind: executor.Track, Path: "/p/AGENTS.md"},
		{Kind: executor.Protect, Path: "/p/.git/config"},
		{Kind: executor.Protect, Path: "/p/.git/hooks"},
		{Kind: executor.Hide, Path: "/home/.ssh"},
	}
	const (
		workspace    = `(allow file-read* file-write* (subpath "/p \"1\""))`
		instructions = `(deny file-write* (subpath "/p/AGENTS.md"))`
		config       = `(deny file-write* (subpath "/p/.git/config"))`
		hooks        = `(deny file-write* (subpath "/p/.git/hooks"))`
		keys         = `(deny file-read* file-write* (subpath "/home/.ssh"))`
		denied       = `(deny file-read* file-write* (subpath "/p/.env"))`
	)
	for name, c := range map[string]struct {
		request      request
		has, hasNone []string
	}{
		"a command": {request{denied: []string{"/p/.env"}}, []string{workspace, instructions, config, hooks, keys, denied}, nil},
		"git":       {request{lift: true}, []string{workspace, hooks, keys}, []string{instructions, config}},
		"plan mode": {request{readOnly: true}, []string{keys}, []string{workspace}},
	} {
		profile := seatbeltProfile(mounts, c.request, []string{"/p/.git/config"}, "/scratch")
		rest := profile
		for _, rule := range c.has { // In order, since the last rule that matches wins.
			var found bool
			if _, rest, found = strings.Cut(rest, rule); !found {
				t.Errorf("%s: %s is missing or out of order", name, rule)
			}
		}
		for _, rule := range c.hasNone {
			if strings.Contains(profile, rule) {
				t.Errorf("%s: has %s", name, rule)
			}
		}
	}
}
