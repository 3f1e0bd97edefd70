package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/prompt"
	"github.com/hame/hame/internal/feature/smallmodel"
	"github.com/hame/hame/internal/process/gitstatus"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/session"
)

// addEnvironment writes the system prompt. It ends with the facts as they were
// at the session's start, and keeps its bytes; what changes later is a note.
func (s *Session) addEnvironment(_ context.Context, agent *hame.Agent) error {
	if agent.System = prompt.Agent; slices.Equal(s.options.Tools, []string{"none"}) {
		agent.System = prompt.Chat
	}
	agent.Middleware = append(agent.Middleware, hame.Middleware{Name: "environment", Configure: s.firstFacts, BeforeModel: s.newFacts})
	return nil
}

func (s *Session) firstFacts(ctx context.Context, r *hame.Run, setup *hame.Setup) error {
	var first []string
	if !r.Get("first", &first) {
		place := s.placeOf(r)
		first = append(place.facts(s.standsForUser(r)), s.sandboxRules(r, setup.Name), place.listing(), gitstatus.Describe(ctx, place.host.Dirs().Workspace))
		first = slices.DeleteFunc(first, func(fact string) bool { return fact == "" })
		if err := r.Set("first", first); err != nil {
			return err
		}
	}
	setup.System += "\n\n" + strings.TrimSpace(strings.Join(first, "\n"))
	if more := strings.TrimSpace(s.options.AppendSystem); more != "" && s.standsForUser(r) {
		setup.System += "\n\n" + more
	}
	return nil
}

func (s *Session) newFacts(_ context.Context, r *hame.Run) (session.Jump, error) {
	var known []string
	if !r.Get("latest", &known) {
		r.Get("first", &known)
	}
	now := s.placeOf(r).facts(s.standsForUser(r))
	if !slices.ContainsFunc(now, func(fact string) bool { return !slices.Contains(known, fact) }) {
		return session.Continue, nil
	}
	news := llm.Text("The environment has changed. Now:\n" + strings.Join(now, "\n"))
	if err := r.Append(&session.Noted{Topic: "environment", Key: "environment", Pinned: true, Parts: []llm.Part{news}}); err != nil {
		return session.Continue, err
	}
	return session.Continue, r.Set("latest", now)
}

// facts asks for a plan only of an agent that answers the user, and not of its subagents.
func (w *workplace) facts(forUser bool) []string {
	plan := "Mode: plan. You may only read."
	if forUser {
		plan = `Mode: plan. You may only read: study the task, then answer with a plan: the heading "Plan", and numbered steps. Answer a mere question without them.`
	}
	dirs := w.host.Dirs()
	folder := "Working folder: " + dirs.Start
	if _, err := os.Lstat(filepath.Join(dirs.Workspace, ".git")); err != nil {
		folder += " (no git repository)"
	} else if dirs.Workspace == dirs.Start {
		folder += " (a git repository)"
	} else {
		folder += " (in the git repository " + dirs.Workspace + ")"
	}
	if w.tree != nil {
		folder += ", your own copy of " + w.tree.Original
	}
	folder += ". Give paths relative to it."
	if len(w.added) > 0 {
		folder += " The workspace also includes: " + text.Line(strings.Join(w.added, ", "), 1000)
	}
	return []string{
		folder,
		fmt.Sprintf("System: %s/%s. Date: %s.", runtime.GOOS, runtime.GOARCH, time.Now().Format(time.DateOnly)),
		map[policy.Mode]string{
			policy.Plan: plan,
			policy.Ask:  "Mode: ask. The user approves each change.",
			policy.Auto: "Mode: auto. Work in the workspace needs no approval.",
			policy.Full: "Mode: full. There is no sandbox, so take care.",
		}[w.policy.Mode()],
	}
}

// sandboxRules spares the model the steps in which it would find them out.
func (s *Session) sandboxRules(r *hame.Run, agent string) string {
	w := s.placeOf(r)
	// The main agent's prompt outlasts a handoff, so only a subagent's goes by its tools.
	if !s.standsForUser(r) && !s.team.Has(r, agent, "bash") {
		return ""
	}
	// A small model has no use for them, and cannot ask for a host.
	if w.sandbox == nil || !s.offers("bash") || smallmodel.Needs(s.Model().Info()) {
		return ""
	}
	var network string
	switch packages := w.sandbox.PackageHostsOpen(); {
	case packages && s.options.Attended:
		network = "Package managers work; the user is asked when a command reaches another host."
	case packages:
		network = "Package managers work; ask for another host with bash's hosts."
	case s.options.Attended:
		network = "The user is asked when a command first reaches a host, so just run it."
	default:
		network = `Hosts that no rule allows are closed; ask with bash's hosts, which takes "packages" for all package managers.`
	}
	return "Commands run in a sandbox. They can write the workspace, build caches and $TMPDIR; /tmp is not the user's, and keys and secret variables are withheld. " +
		network + " Git works, and fetch opens servers that you start. Changes to agents' settings and instructions, or git's hooks, need consent. A result names whatever was blocked."
}

// listing names the first files of the working folder, which saves most tasks a step.
func (w *workplace) listing() string {
	const most, room = 200, 300
	start := w.host.Dirs().Start
	dir, err := os.Open(start)
	if err != nil {
		return ""
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(most) // an empty folder is an error here
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && entry.IsDir() {
			names = append(names, name+"/")
		} else if name[0] != '.' {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	slices.Sort(names)
	return "At the start it held: " + text.Line(strings.Join(names, " "), room)
}
