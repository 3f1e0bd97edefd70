package harness

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

// askAboutHost asks the user whether a running command may reach a host.
func (s *Session) askAboutHost(ctx context.Context, q sandbox.Question) (bool, error) {
	address := net.JoinHostPort(q.Host, strconv.Itoa(q.Port))
	question := s.sandboxQuestion("network", "url", address)
	switch {
	case q.PackageHosts != nil:
		question.Reason = "your package managers are set up to use " + strings.Join(q.PackageHosts, ", ") +
			"; a yes opens these and the hosts that they download from"
		if !s.options.NoSave {
			question.Reason += ", and is remembered"
		}
	case q.Private:
		question.Reason = "a command wants to reach your own server at " + address + ", which may trust whatever reaches it"
		question.Save = []string{policy.PortRule(q.Host, q.Port)}
	default:
		question.Reason = "a command wants to reach " + q.Host + ", and could send it anything that it can read"
		question.Save = []string{policy.HostRule(q.Host)}
	}
	answer, err := s.Ask(ctx, question)
	if answer.Allow && q.PackageHosts != nil && !s.options.NoSave {
		s.rememberHosts(slices.Concat(q.PackageHosts, s.place.sandbox.DownloadHosts()))
	}
	return answer.Allow, err
}

// unsavedRules are allow rules that the user has granted, and that no settings file has yet.
type unsavedRules struct {
	mu    sync.Mutex
	rules []string
}

// rememberHosts saves nothing yet. The command that waits may be a template that wants an
// empty folder, and would find .hame in it.
func (s *Session) rememberHosts(hosts []string) {
	s.unsaved.mu.Lock()
	defer s.unsaved.mu.Unlock()
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		s.unsaved.rules = append(s.unsaved.rules, policy.HostRule(host))
	}
}

// addHostMemory saves the granted hosts between steps, so that other sessions have them and a
// crash does not lose them. An empty folder stays so until the session closes.
func (s *Session) addHostMemory(agent *hame.Agent) {
	save := func(when func() bool) {
		s.unsaved.mu.Lock()
		defer s.unsaved.mu.Unlock()
		if s.unsaved.rules == nil || !when() {
			return
		}
		if _, err := s.settings.Allow(s.unsaved.rules...); err != nil {
			s.notice("the package hosts could not be remembered: " + err.Error())
		}
		s.unsaved.rules = nil
	}
	agent.Middleware = append(agent.Middleware, hame.Middleware{Name: "hosts", BeforeModel: func(context.Context, *hame.Run) (session.Jump, error) {
		save(func() bool { return holdsFiles(s.settings.Repository()) })
		return session.Continue, nil
	}})
	s.onClose(func() error {
		save(func() bool { return true })
		return nil
	})
}

// holdsFiles overlooks what a new repository starts with, as templates do.
func holdsFiles(dir string) bool {
	entries, _ := os.ReadDir(dir) // One that cannot be read waits like an empty one.
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		stem, _, _ := strings.Cut(e.Name(), ".")
		return !slices.Contains([]string{"", "LICENSE", "README"}, stem)
	})
}

// askAboutChange shows the user what a command did to protected files.
func (s *Session) askAboutChange(ctx context.Context, c sandbox.Change) (bool, error) {
	paths := make([]string, len(c.Paths))
	for i, path := range c.Paths {
		paths[i] = strings.TrimPrefix(path, s.dirs.Workspace+"/")
	}
	question := s.sandboxQuestion("protected files", "path", text.Line(strings.Join(paths, ", "), 300))
	question.Reason = "a command changed " + text.Count(len(paths), "file") + " that git or an agent obeys outside the sandbox; a yes keeps the change as shown"
	question.Preview = c.Diff
	answer, err := s.Ask(ctx, question)
	return answer.Allow, err
}

// sandboxQuestion looks like a call with one argument, so that every front end can show it.
func (s *Session) sandboxQuestion(topic, argument, value string) session.Question {
	args, _ := json.Marshal(map[string]string{argument: value})
	return session.Question{Tool: topic, Args: args, Rule: "mode " + string(s.Mode()), Source: "built in"}
}
