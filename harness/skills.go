package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/pinned"
	"github.com/hame/hame/internal/feature/setup"
	"github.com/hame/hame/internal/feature/slash"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
	"github.com/hame/hame/skills"
)

// readable leaves out the skills whose files the model may not see.
func (in *inputs) readable(all []skills.Skill, unreadable func(string) bool) []skills.Skill {
	return slices.DeleteFunc(slices.Clone(all), func(skill skills.Skill) bool {
		err := in.setup.Check(skill.Path, unreadable)
		if err != nil {
			in.setup.Items = append(in.setup.Items, setup.Item{Reason: fmt.Sprintf("/%s is skipped: %v", skill.Name, err)})
		}
		return err != nil
	})
}

// Skills lists the skills that a session with these options would have. It needs
// no model. Each that is skipped is a notice.
func (h *Harness) Skills(opts Options) ([]skills.Skill, error) {
	in, err := h.readInputs(opts)
	if err != nil {
		return nil, err
	}
	secret := func(path string) bool {
		return !settings.Within(path, in.dirs.Workspace) && slices.ContainsFunc(sandbox.SecretPaths(), func(dir string) bool { return settings.Within(path, dir) })
	}
	found := in.readable(in.setup.Skills, secret)
	for _, sentence := range setup.Summarise(slices.DeleteFunc(in.setup.Items, func(item setup.Item) bool { return item.Key != "" && item.Key[0] != '/' })) {
		in.notice(sentence)
	}
	return found, nil
}

// Skills lists the session's skills.
func (s *Session) Skills() (all []Entry) {
	for _, skill := range s.skills {
		all = append(all, Entry{skill.Name, skill.Description, skill.Path})
	}
	return all
}

// loadSkills offers the skills and the command files. A skill wins a name.
func (s *Session) loadSkills() hame.Middleware {
	s.skills = s.readable(s.setup.Skills, s.place.policy.Unreadable)
	commands := s.readable(s.setup.Commands, s.place.policy.Unreadable)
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
		_ = errors.Join(s.guardWith(r, skill), s.grant(r, skill)) // if the log fails, so does the call's result, which reports it
	})
}

func (s *Session) template(skill skills.Skill, body string) func(context.Context, *hame.Run, string) ([]llm.Part, error) {
	return func(ctx context.Context, r *hame.Run, args string) ([]llm.Part, error) {
		if err := errors.Join(s.guardWith(r, skill), s.grant(r, skill), s.chooseModel(ctx, r, skill)); err != nil {
			return nil, err
		}
		expanded, err := slash.Template{
			Body: body, Names: skill.Arguments,
			Variables: map[string]string{"CLAUDE_SKILL_DIR": filepath.Dir(skill.Path), "CLAUDE_PROJECT_DIR": s.dirs.Workspace, "CLAUDE_SESSION_ID": s.ID()},
			Shell: func(command string) (string, error) {
				if by := s.setup.Limits.NoSkillShell; by != "" {
					return "", fmt.Errorf("/%s runs a command, which %s forbids", skill.Name, by)
				}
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
	pasted := pastedIn(r.State())
	if name, args, ok := slash.Split(message); ok && !pasted.start {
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
	return parts, s.mentioned(ctx, r, message, pasted.mentions)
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
				if err := s.guardWith(r, s.skills[i]); err != nil {
					return err
				}
			} else if err := r.Notice(fmt.Sprintf("%s names the skill %s, and there is none", agent.Path, name)); err != nil {
				return err
			}
		}
	}
	return pinned.Sync(r, skills.ToolName, notes)
}
