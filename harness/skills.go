package harness

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/instructions"
	"github.com/hame/hame/internal/feature/pinned"
	"github.com/hame/hame/internal/feature/slash"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
	"github.com/hame/hame/skills"
)

// userFolders returns the user's folder of one kind, and those under the home folder.
func (in *inputs) userFolders(kind string, atHome ...string) []string {
	all := []string{filepath.Join(in.harness.dirs.Config, kind)}
	for _, name := range atHome {
		if home := in.harness.dirs.Home; home != "" {
			all = append(all, filepath.Join(home, name))
		}
	}
	return all
}

func (in *inputs) userSkills() []string {
	return in.userFolders("skills", ".hame/skills", ".agents/skills", ".claude/skills", ".codex/skills", ".config/opencode/skills", ".pi/agent/skills")
}

func (in *inputs) userCommands() []string {
	return in.userFolders("commands", ".hame/commands", ".claude/commands", ".codex/prompts", ".config/opencode/commands", ".pi/agent/prompts")
}

// projectFolders returns the named folders, from the starting folder up to the workspace.
func (in *inputs) projectFolders(names ...string) (all []string) {
	for dir := in.dirs.Start; ; dir = filepath.Dir(dir) {
		for _, name := range names {
			all = append(all, filepath.Join(dir, name))
		}
		if len(dir) <= len(in.dirs.Workspace) {
			return all
		}
	}
}

// usersOwn reports whether a skill or command is the user's and not the project's.
func (in *inputs) usersOwn(path string) bool {
	return slices.ContainsFunc(slices.Concat(in.userSkills(), in.userCommands()), func(dir string) bool { return instructions.Within(path, dir) })
}

func (in *inputs) checkFile(place instructions.Place) func(string) error {
	return func(path string) error {
		if in.usersOwn(path) {
			return nil
		}
		return place.Check(path, place.Workspace)
	}
}

func (in *inputs) findSkills(place instructions.Place) []skills.Skill {
	folders := in.projectFolders(".hame/skills", ".agents/skills", ".claude/skills", ".codex/skills", ".opencode/skills", ".pi/skills")
	found, problems := skills.Load(append(folders, in.userSkills()...), in.checkFile(place))
	for _, problem := range problems {
		in.notice(problem.Error())
	}
	return found
}

// Skills lists the skills that a session with these options would have. It needs
// no model. Each that is skipped is a notice.
func (h *Harness) Skills(opts Options) ([]skills.Skill, error) {
	_, dirs, err := h.settingsFor(opts)
	if err != nil {
		return nil, err
	}
	secret := func(path string) bool {
		return !instructions.Within(path, dirs.Workspace) && slices.ContainsFunc(sandbox.SecretPaths(), func(dir string) bool { return instructions.Within(path, dir) })
	}
	in := &inputs{harness: h, dirs: dirs}
	return in.findSkills(instructions.Place{Dirs: dirs, Trusted: opts.Trust, Unreadable: secret}), nil
}

// Skills lists the session's skills.
func (s *Session) Skills() (all []Entry) {
	for _, skill := range s.skills {
		all = append(all, Entry{skill.Name, skill.Description, skill.Path})
	}
	return all
}

// loadSkills reads the skills and the command files. A skill wins a name.
func (s *Session) loadSkills() hame.Middleware {
	place := s.instructionsPlace(nil)
	s.skills = s.findSkills(place)
	folders := s.projectFolders(".hame/commands", ".claude/commands", ".opencode/commands", ".opencode/command", ".pi/prompts")
	commands, problems := slash.Load(append(folders, s.userCommands()...), s.checkFile(place))
	for _, problem := range problems {
		s.notice(problem.Error())
	}
	for i, skill := range slices.Concat(s.skills, commands) {
		body := skill.Body
		if i < len(s.skills) {
			body = skill.Text()
		}
		if !skill.ModelOnly {
			s.addCommand(command{Entry{strings.Join(strings.Fields(skill.Name), "-"), skill.Description, skill.Path}, s.template(skill, body)})
		}
	}
	return skills.Middleware(s.skills, func(r *hame.Run, skill skills.Skill) {
		_ = s.grant(r, skill) // if the log fails, so does the call's result, which reports it
	})
}

func (s *Session) template(skill skills.Skill, body string) func(context.Context, *hame.Run, string) ([]llm.Part, error) {
	return func(ctx context.Context, r *hame.Run, args string) ([]llm.Part, error) {
		if err := s.grant(r, skill); err != nil {
			return nil, err
		}
		expanded, err := slash.Template{
			Body: body, Names: skill.Arguments,
			Variables: map[string]string{"CLAUDE_SKILL_DIR": filepath.Dir(skill.Path), "CLAUDE_PROJECT_DIR": s.dirs.Workspace, "CLAUDE_SESSION_ID": s.ID()},
			Shell: func(command string) (string, error) {
				out, err := r.CallTool(ctx, "bash", map[string]string{"command": command})
				if err == nil && out.Failed {
					err = fmt.Errorf("/%s: the command `%s` failed: %s", skill.Name, text.Line(command, 200), text.Line(out.Text, 400))
				}
				return out.Text, err
			},
		}.Expand(args)
		return []llm.Part{llm.Text(expanded)}, err
	}
}

// expandInput turns a slash command into its text, and attaches the files that a
// message mentions. A subagent's task is a model's words, and gets neither.
func (s *Session) expandInput(ctx context.Context, r *hame.Run, parts []llm.Part) ([]llm.Part, error) {
	if r.Session().Parent() != nil {
		return parts, s.preloadSkills(r)
	}
	if len(parts) == 0 || parts[0].Kind != llm.KindText {
		return parts, nil
	}
	message := parts[0].Text
	if name, args, ok := slash.Split(message); ok {
		if c, known := s.command(name); known {
			expanded, err := c.expand(ctx, r, args)
			if err != nil {
				return nil, err
			}
			parts = append(expanded, parts[1:]...)
			message = llm.JoinText(expanded)
		} else if name != "" && !strings.Contains(name, "/") && s.readOf("/"+name) == nil {
			if err := r.Notice("there is no command or skill /" + text.Line(name, 80) + ", so the message goes as it is"); err != nil {
				return nil, err
			}
		}
	}
	return parts, s.mentioned(ctx, r, message)
}

// preloadSkills gives a subagent the skills that its file names.
func (s *Session) preloadSkills(r *hame.Run) error {
	var notes []pinned.Note
	for _, agent := range s.team.Agents {
		if agent.Name != r.Setup().Name {
			continue
		}
		for _, name := range agent.Skills {
			if i := slices.IndexFunc(s.skills, func(skill skills.Skill) bool { return skill.Named(name) }); i >= 0 {
				notes = append(notes, pinned.Note{Name: name, Origin: session.FromProject.Named(s.skills[i].Path), Text: s.skills[i].Text()})
			} else if err := r.Notice(fmt.Sprintf("%s names the skill %s, and there is none", agent.Path, name)); err != nil {
				return err
			}
		}
	}
	return pinned.Sync(r, skills.ToolName, notes)
}
