package subagents

import (
	"context"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/pinned"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// StableTools is the middleware that keeps the definitions of task and handoff as a
// session first had them, so that a change to the agents' files does not invalidate
// the provider's cache. The model is told of the change in a note.
func (t *Team) StableTools() hame.Middleware {
	listing := agentsHeading + t.listing()
	// outdated returns what the model has been offered, if that names other agents.
	outdated := func(r *hame.Run, agent string) (task, handoff llm.Tool, ok bool) {
		config := r.State().Config
		for _, tool := range config.Tools {
			switch tool.Name {
			case "task":
				task = tool
			case "handoff":
				handoff = tool
			}
		}
		return task, handoff, config.Agent == agent && task.Name != "" && !strings.HasSuffix(task.Description, listing)
	}
	return hame.Middleware{
		Name: "steady-agents",
		Configure: func(_ context.Context, r *hame.Run, setup *hame.Setup) error {
			task, handoff, ok := outdated(r, setup.Name)
			at := slices.IndexFunc(setup.Tools, func(tool hame.Tool) bool { return tool.Name == "task" })
			if !ok || at < 0 {
				return nil
			}
			setup.Tools[at].Description = task.Description
			if i := slices.IndexFunc(setup.Tools, func(tool hame.Tool) bool { return tool.Name == "handoff" }); i >= 0 {
				setup.Tools[i].Hidden = handoff.Name == ""
			} else if handoff.Name != "" {
				tool, _ := t.Handoff()
				after := slices.IndexFunc(setup.Tools, func(tool hame.Tool) bool { return tool.Name == "ask_user" })
				setup.Tools = slices.Insert(setup.Tools, after+1, tool)
			}
			return nil
		},
		OnInput: func(_ context.Context, r *hame.Run, parts []llm.Part) ([]llm.Part, error) {
			var notes []pinned.Note
			if _, _, ok := outdated(r, r.Setup().Name); ok {
				notes = []pinned.Note{{Name: "the list of agents", Origin: session.FromProject.Named("agents"), Text: "The agents that task can name are now:\n" + t.listing()}}
			}
			return parts, pinned.Sync(r, "agents", notes)
		},
	}
}
