package tui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// begun reports whether the session has anything in it, and says so if not.
func (m *model) begun() bool {
	if m.session.State().Seq == 0 {
		m.note("Nothing has happened in this session yet.")
	}
	return m.session.State().Seq > 0
}

// report prints what is read from the session's log, while any work goes on.
func (m *model) report(read func(store session.Store, id string) (string, error)) {
	id := m.session.ID()
	if m.begun() {
		m.spawn(func() func() {
			answer, err := read(m.harness.Store(), id)
			return func() {
				if m.check(err) {
					m.log.Say("", answer)
				}
			}
		})
	}
}

func explained(answer *explain.Answer, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return answer.String(), nil
}

func (m *model) showContext(args string) {
	bars := strings.NewReplacer()
	if m.log.Width < 60 || m.Plain {
		bars = strings.NewReplacer("█", "", " · ", ", ", "·", "")
	}
	m.report(func(store session.Store, id string) (string, error) {
		step, err := strconv.Atoi(cmp.Or(args, "0"))
		if err != nil {
			return "", errors.New("give /context the number of a step, or nothing for the last one")
		}
		c, err := explain.ContextAt(m.ctx, store, id, step)
		if err != nil {
			return "", err
		}
		var out strings.Builder
		c.Write(&out, false)
		return bars.Replace(out.String()), nil
	})
}

func (m *model) showCost(string) {
	m.report(func(store session.Store, id string) (string, error) {
		return explained(explain.WhyCost(m.ctx, store, id))
	})
}

func (m *model) why(about string) {
	m.report(func(store session.Store, id string) (string, error) {
		if about == "" {
			return explained(explain.WhyStopped(m.ctx, store, id))
		}
		answer, err := explain.WhyCall(m.ctx, store, id, about)
		if errors.Is(err, explain.ErrNoCall) {
			answer, err = explain.WhyAbout(m.ctx, store, id, about)
		}
		return explained(answer, err)
	})
}

func (m *model) export(path string) {
	m.report(func(_ session.Store, id string) (string, error) {
		path = cmp.Or(path, "hame-"+id+".md")
		if _, err := os.Lstat(path); err == nil {
			return "", fmt.Errorf("%s exists already; give another name", path)
		}
		return "Wrote " + path + ", with secrets redacted.", m.Export(m.ctx, m.harness, id, path)
	})
}

func (m *model) showServers(string) {
	var rows []choice
	for _, s := range m.session.Servers() {
		rows = append(rows, choice{label: s.Name, detail: s.State + " · " + cmp.Or(s.Reason, text.Count(len(s.Tools), "tool")) + " · " + s.Target})
	}
	m.table(rows, "There are no MCP servers. `hame mcp add` adds one.")
}

func (m *model) showAgents(string) {
	var rows []choice
	for _, a := range m.session.Agents() {
		rows = append(rows, choice{label: a.Name, detail: a.Description})
	}
	m.table(rows, "There are no agents.")
}
