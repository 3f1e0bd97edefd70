package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/policy"
)

func (m *model) chooseModel(name string) {
	s := m.session
	known, err := m.harness.Models(m.Options)
	m.check(err)
	if name != "" {
		m.checkModel(name, known)
		return
	}
	typed := func(line editor.Draft) { m.checkModel(strings.TrimSpace(line.Text), known) }
	d := &dialog{title: "Model", search: true, typed: typed, placeholder: "search, or type any provider/id"}
	// Enter alone keeps the model, even one that the table does not know.
	current := s.Model().Info().Name()
	if !slices.ContainsFunc(known, func(info llm.Info) bool { return info.Name() == current }) {
		d.choices = []choice{{label: current, detail: "in use"}}
	}
	for _, info := range known {
		detail := narrate.About(info.WindowEstimated, narrate.Tokens(info.Window)) + " tokens"
		if p := info.Price; p != nil {
			detail += " · " + narrate.About(p.Estimated, fmt.Sprintf("$%g in, $%g out", p.Input, p.Output))
		}
		if info.Name() == current {
			d.selected = len(d.choices)
		}
		d.choices = append(d.choices, choice{label: info.Name(), detail: detail, do: func() { m.setModel(info.Name()) }})
	}
	d.choices = append(d.choices, choice{label: provider.LocalDefault, detail: "runs here, after a download", do: func() { m.setModel(provider.LocalDefault) }})
	m.show(d)
}

// checkModel asks first if the name is missing from a list that should have it.
func (m *model) checkModel(name string, known []llm.Info) {
	vendor, id, whole := strings.Cut(name, "/")
	if !whole {
		id = name
	}
	family, _, _ := strings.Cut(id, "-")
	listed := slices.DeleteFunc(slices.Clone(known), func(info llm.Info) bool {
		if whole {
			return info.Provider != vendor || info.Hosting == "local"
		}
		return family == id || !strings.HasPrefix(info.ID, family+"-") // an alias is in no list
	})
	near := slices.IndexFunc(listed, func(info llm.Info) bool { return text.Typo(id, info.ID) })
	if len(listed) == 0 || m.ownServer() && near < 0 || slices.ContainsFunc(listed, func(info llm.Info) bool { return info.ID == id }) {
		m.setModel(name)
		return
	}
	d := &dialog{title: "hame knows no model " + name + ". Use it anyway?", choices: []choice{{key: "y", label: "Yes", do: func() { m.setModel(name) }}}}
	if near >= 0 {
		meant := listed[near].Name()
		d.choices = append(d.choices, choice{key: "u", label: "Use " + meant, do: func() { m.setModel(meant) }})
	}
	d.choices = append(d.choices, choice{key: "n", label: "No"})
	m.confirmOrKeep(d)
}

func (m *model) setModel(name string) {
	s := m.session
	m.whenFree(func() {
		m.begin("Changing the model", func(ctx context.Context) func() {
			err := stoppedDownload(s.SetModel(ctx, name))
			return func() {
				if !m.check(err) {
					return
				}
				m.Options.Model = name
				now := s.Model().Info().Name()
				// The name alone would lead to a server that the user's settings do not use now.
				if m.ownServer() && !strings.HasPrefix(m.setting("model"), s.Model().Info().Provider+"/") {
					m.note("The model is " + now + ", for this session.")
				} else {
					m.keepChoice("model", now)
				}
			}
		})
	})
}

// ownServer reports whether the session was given an address for its model.
func (m *model) ownServer() bool {
	return m.Options.BaseURL != "" || harness.StoredOptions(m.session.State()).BaseURL != ""
}

// setting reads a word from the settings as they are now.
func (m *model) setting(key string) (value string) {
	if files, err := settings.Load(m.dirs, m.session.Dirs(), m.Options.Trust); err == nil {
		_ = files.Decode(key, &value) // the next start reports what is broken
	}
	return value
}

// keepChoice saves a choice in the user's settings, and says so.
func (m *model) keepChoice(key, value string) {
	if !m.check(settings.Set(m.dirs.UserFile(), key, value)) {
		return
	}
	if inForce := m.setting(key); inForce != value && inForce != "" {
		m.note("The " + key + " is " + value + ". New sessions here keep " + inForce + ", which the project's settings name.")
	} else {
		m.note("The " + key + " is " + value + ", for new sessions too.")
	}
}

func (m *model) chooseMode(word string) {
	m.oneOf("Mode", word, string(m.session.Mode()), []choice{
		{label: "plan", detail: "only read, and make a plan"},
		{label: "ask", detail: "ask before each change"},
		{label: "auto", detail: "free in the workspace, in the sandbox"},
		{label: "full", detail: "no sandbox and no questions"},
	}, func(mode string) {
		err := m.session.SetMode(m.ctx, policy.Mode(mode))
		if errors.Is(err, harness.ErrReopen) {
			reopen := func() {
				opts := inForce(m.session, m.Options)
				opts.Mode = mode
				m.note("Opening the session again in " + mode + " mode.")
				m.open(m.session.ID(), opts, false)
			}
			m.whenFree(func() { m.endTasks("Changing to "+mode+" mode", reopen, choice{}) })
		} else if m.check(err) {
			m.note("The mode is " + mode + ".")
		}
	})
}

// cycleMode never enters or leaves full mode, which takes a deliberate command.
func (m *model) cycleMode() {
	if m.session == nil {
		return
	}
	next := map[policy.Mode]policy.Mode{policy.Auto: policy.Plan, policy.Plan: policy.Ask, policy.Ask: policy.Auto}
	if mode, ok := next[m.session.Mode()]; ok {
		m.check(m.session.SetMode(m.ctx, mode))
	} else {
		m.hint = "Use /mode to leave full mode"
	}
}

func (m *model) chooseEffort(word string) {
	levels := labelled("none", "minimal", "low", "medium", "high", "xhigh", "max")
	m.oneOf("Effort", word, string(cmp.Or(m.session.Effort(), llm.EffortMedium)), levels, func(effort string) {
		if m.check(m.session.SetEffort(m.ctx, llm.Effort(effort))) {
			m.keepChoice("effort", effort)
		}
	})
}

func (m *model) chooseTheme(word string) {
	m.oneOf("Theme", word, m.preferences.theme, labelled(themes()...), func(name string) {
		m.preferences.theme = name
		m.applyTheme()
		if m.check(settings.Set(m.dirs.UserFile(), "theme", name)) {
			m.note("The theme is " + name + ".")
		}
	})
}

func (m *model) chooseSkill(string) {
	d := &dialog{title: "Skills", search: true}
	for _, skill := range m.session.Skills() {
		d.choices = append(d.choices, choice{label: skill.Name, detail: skill.Description, do: func() {
			if m.Plain {
				m.note("To use it, type /" + skill.Name + " and your request.")
			} else {
				m.editor.Set(editor.Draft{Text: "/" + skill.Name + " "})
			}
		}})
	}
	m.pick(d, "There are no skills. Put one in .hame/skills/NAME/SKILL.md.")
}

func (m *model) memory(string) {
	workspace := m.session.Dirs().Workspace
	paths := m.session.Instructions()
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(outside(a, workspace), outside(b, workspace)) })
	if len(paths) == 0 || outside(paths[0], workspace) > 0 {
		paths = slices.Insert(paths, 0, filepath.Join(workspace, "AGENTS.md"))
	}
	notes, _ := os.ReadDir(m.session.MemoryDir()) // it exists once a note is saved
	for _, note := range notes {
		paths = append(paths, filepath.Join(m.session.MemoryDir(), note.Name()))
	}
	d := &dialog{title: "Open in your editor", search: true}
	for _, path := range paths {
		d.choices = append(d.choices, choice{label: filepath.Base(path), detail: m.short(filepath.Dir(path)), do: func() {
			m.editFile(path, func(err error) { m.check(err) })
		}})
	}
	if m.Plain { // the line reader would compete with an editor for the keyboard
		m.table(d.choices, "")
	} else {
		m.show(d)
	}
}

// outside sorts the paths in a folder first.
func outside(path, dir string) int {
	if settings.Within(path, dir) {
		return 0
	}
	return 1
}
