package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/internal/files/gitfiles"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
)

// readBranch notes the workspace's branch, or the start of its commit if it is on none.
func (m *model) readBranch() {
	if m.session == nil {
		return
	}
	head, _ := settings.ReadFile(gitfiles.Find(m.session.Dirs().Workspace).Own+"/HEAD", 4096) // there may be no repository
	branch, named := strings.CutPrefix(string(head), "ref: refs/heads/")
	if !named {
		branch = text.Head(branch, 7)
	}
	m.branch = text.Line(branch, 30)
}

// status is the status line. It gives up the cache's share before it takes more rows.
func (m *model) status() (lines []string) {
	if m.session == nil {
		return []string{""}
	}
	state := m.session.State()
	items := m.statusItems(state)
	if style.Width("  "+strings.Join(items, " · ")) > m.log.Width {
		cache := m.cacheItem(state)
		items = slices.DeleteFunc(items, func(item string) bool { return item == cache })
	}
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && style.Width(lines[last])+3+style.Width(item) <= m.log.Width {
			lines[last] += m.theme.Dim.On(" · ") + item
		} else {
			lines = append(lines, style.Fit("  "+item, m.log.Width))
		}
	}
	return lines
}

func (m *model) cacheItem(state *session.State) string {
	u := state.Spend.Usage
	if u.Prompt() == 0 {
		return ""
	}
	return m.theme.Dim.On(fmt.Sprintf("cache %d%%", u.CacheRead*100/u.Prompt()))
}

func (m *model) statusItems(state *session.State) []string {
	t := &m.theme
	s := m.session
	alarm := func(on bool, item string) string {
		if on {
			return t.Warn.On(item)
		}
		return t.Dim.On(item)
	}
	info := state.Facts(s.Model().Info())
	name := info.ID
	if info.Name() == provider.LocalDefault {
		name = info.Name() // "default" alone says nothing
	}
	items := []string{t.Dim.On(text.Line(name+" "+string(s.Effort()), 60)), t.Accent.On(string(s.Mode()))}
	if s.Mode() == policy.Full {
		items[1] = t.Bad.On("full")
	}
	switch sandbox.Level(m.sandbox) {
	case "":
	case sandbox.None:
		items = append(items, t.Bad.On("no sandbox"))
	case sandbox.Landlock:
		items = append(items, t.Warn.On("weak sandbox"))
	default:
		items = append(items, t.Dim.On("sandbox"))
	}
	if m.branch != "" {
		items = append(items, t.Dim.On(m.branch))
	}
	if m.inCopy {
		items = append(items, t.Accent.On("worktree"))
	}
	used := state.Tokens()
	if info.Window > 0 {
		items = append(items, alarm(used > info.Window*3/4, "context "+narrate.About(info.WindowEstimated, fmt.Sprintf("%d%%", used*100/info.Window))))
	} else {
		items = append(items, t.Dim.On("context "+narrate.Tokens(used)+" tokens"))
	}
	if cache := m.cacheItem(state); cache != "" {
		items = append(items, cache)
	}
	if limit := cmp.Or(state.Run.Budget.Cost, m.Options.Budget.Cost); limit > 0 {
		spent := state.Run.Spend.Cost - state.Run.Base.Cost
		items = append(items, alarm(spent > limit*0.8, narrate.About(state.Run.Spend.Estimated, narrate.Cost(&spent))+" of "+narrate.Cost(&limit)))
	} else if total := state.Total(); total.Priced > 0 {
		items = append(items, t.Dim.On(narrate.Price(total)))
	}
	if jobs := m.runningJobs(); len(jobs) > 0 {
		items = append(items, t.Accent.On(text.Count(len(jobs), "job")))
	}
	if ids := subagents.Awaited(state); len(ids) > 0 {
		items = append(items, t.Accent.On(text.Count(len(ids), "subagent")))
	}
	for _, port := range s.Ports() {
		items = append(items, t.Accent.On(fmt.Sprint("localhost:", port.Outside)))
	}
	if item := m.othersItem(); item != "" {
		items = append(items, item)
	}
	if m.log.Retries > 0 {
		items = append(items, t.Warn.On(fmt.Sprintf("retries %d", m.log.Retries)))
	}
	return items
}
