package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// What is kept of output, in bytes and results, and what is shown, in lines.
const (
	maxLive     = 8 << 10
	maxResult   = 64 << 10
	maxResults  = 20
	outputLines = 4
	diffLines   = 40
)

// call is a call that has no result yet.
type call struct {
	id, tool, about string
	running         bool
	// answer is what a person said to it, and refused says that this was a no.
	answer  string
	refused bool
	output  string
	// family holds the ids of its subagent and of theirs, which took steps.
	family []string
	steps  int
	// script is the command that made this call, if one did. made counts its own.
	script *call
	made   int
}

// Result is the output of a recent call, which can be opened.
type Result struct{ Title, Output, Diff string }

// Results returns the latest results, oldest first.
func (t *Transcript) Results() []Result { return t.results }

// Running reports whether a call is running.
func (t *Transcript) Running() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.running })
}

// Calling reports whether one of the model's calls is running.
func (t *Transcript) Calling() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.running && c.tool != usersOwn })
}

// Commanding reports whether the model, or a subagent, may be waiting for a command.
func (t *Transcript) Commanding() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.running && (c.tool == "bash" || c.tool == "task") })
}

// usersOwn stands for the tool of a command that the user runs.
const usersOwn = "!"

// Begin shows a command of the user's like a running call, until its CallEnded.
func (t *Transcript) Begin(id string, args json.RawMessage) {
	t.open(id, usersOwn, args)
	t.find(id).running = true
}

// Previewed says that a diff was shown for approval, and need not be repeated.
func (t *Transcript) Previewed(diff string) { t.previewed = diff }

func (t *Transcript) find(id string) *call {
	if i := slices.IndexFunc(t.calls, func(c *call) bool { return c.id == id }); i >= 0 {
		return t.calls[i]
	}
	return nil
}

func (t *Transcript) open(id, tool string, args json.RawMessage) {
	c := t.find(id)
	if c == nil {
		c = &call{id: id, family: []string{hame.SubagentID(t.Session, id)}}
		t.calls = append(t.calls, c)
	}
	c.tool = text.Line(tool, 60)
	c.about = text.Line(text.MainArgument(args), 300)
	if tool == "todo" {
		c.about = ""
	}
}

func (t *Transcript) callEvent(e session.Event) {
	switch d := e.Data.(type) {
	case *session.Proposed:
		t.open(d.ID, d.Name, d.Args)
		if outer := t.find(d.Caller); outer != nil && outer.tool == "bash" {
			t.find(d.ID).script = outer
			outer.made++
		}
	case *session.Decided:
		if d.Call != "" {
			t.open(d.Call, d.Tool, d.Args)
		}
	case *session.Asked:
		for _, q := range d.Questions {
			t.asked[q.ID] = asked{q, d.Call}
		}
	case *session.Answered:
		t.answered(d, e.Origin)
	case *session.CallStarted:
		if c := t.find(d.Call); c != nil {
			c.running = true
		}
	case *session.CallEnded:
		if c := t.find(d.Call); c != nil {
			t.calls = slices.DeleteFunc(t.calls, func(other *call) bool { return other == c })
			// A script's calls are counted with it, unless they changed a file or were asked about.
			if c.tool == "ask_user" && c.answer != "" {
				return
			}
			if c.script == nil || c.answer != "" || d.Outcome == session.CallDenied || detailsOf(d).Diff != "" {
				t.ended(c, d)
			}
		}
	}
}

// subagent shows a subagent's work as the output of the call that began it.
func (t *Transcript) subagent(u hame.Update) {
	i := slices.IndexFunc(t.calls, func(c *call) bool { return slices.Contains(c.family, u.Session) })
	if i < 0 || u.Event == nil {
		return
	}
	c := t.calls[i]
	switch d := u.Event.Data.(type) {
	case *session.Replied:
		c.steps++
	case *session.Decided:
		if d.Tool == "task" {
			c.family = append(c.family, hame.SubagentID(u.Session, d.Call))
		}
		c.output = text.Tail(c.output+narrate.Call(d.Tool, d.Args)+"\n", maxLive)
	case *session.CallEnded:
		if detailsOf(d).Diff != "" {
			t.ended(&call{tool: "edit", about: "by a subagent"}, d)
		}
	}
}

type details struct{ Summary, Diff string }

func detailsOf(end *session.CallEnded) (d details) {
	_ = json.Unmarshal(end.Details, &d) // details of another shape have nothing to show
	return d
}

func (t *Transcript) ended(c *call, end *session.CallEnded) {
	d := detailsOf(end)
	th := t.theme
	output := style.Clean(text.Clip(strings.TrimRight(untagged(llm.JoinText(end.Parts)), "\n"), maxResult, ""))
	result := Result{strings.TrimSpace(c.tool + " " + c.about), output, text.Clip(d.Diff, maxResult, "see /diff")}
	t.results = append(t.results[max(0, len(t.results)-maxResults+1):], result)

	mark := th.Good.On("●")
	note := text.Line(d.Summary, 60)
	if end.Outcome != session.CallOK {
		mark = th.Bad.On("✗")
		note = text.Line(string(end.Outcome), 20)
	}
	if c.refused {
		note = ""
	}
	var body []string
	switch {
	case c.refused:
		if c.answer != "refused" {
			body = t.output(c.answer, outputLines)
			c.answer = "refused"
		}
	case d.Diff != "":
		note = changes(d.Diff)
		if d.Diff != t.previewed {
			body = th.Diff(result.Diff, t.Width, margin+margin)
		}
		// A title that shows the file's whole name need not have it repeated.
		if len(body) > 1 && c.about == strings.TrimSpace(style.Clean(body[0])) && strings.Contains(t.title(mark, c, note), c.about) {
			body = body[1:]
		}
		if len(body) > diffLines {
			body = append(body[:diffLines], margin+margin+t.more(len(body)-diffLines))
		}
	case end.Outcome == session.CallOK && d.Summary != "":
	case end.Outcome == session.CallDenied:
		reason, _, _ := strings.Cut(output, "\n") // the rest is advice for the model
		body = t.output(strings.TrimPrefix(reason, "Denied: "), outputLines)
	case c.tool == usersOwn:
		body = t.output(output, diffLines)
	default:
		body = t.output(output, outputLines)
	}
	if c.made > 0 {
		note = strings.TrimPrefix(note+" · "+text.Count(c.made, "call"), " · ")
	}
	if end.Took >= time.Second {
		note = strings.TrimPrefix(fmt.Sprintf("%s · %v", note, end.Took.Round(100*time.Millisecond)), " · ")
	}
	t.inGap = t.inGap || (t.inList && body == nil)
	t.Print(append([]string{t.title(mark, c, note)}, body...)...)
	t.inList = body == nil
}

// untagged drops the tag around outside text, which is there for the model.
func untagged(output string) string {
	first, rest, _ := strings.Cut(output, "\n")
	if inner, ok := strings.CutSuffix(rest, "\n</outside-data>"); ok && strings.HasPrefix(first, "<outside-data from=") {
		return inner
	}
	return output
}

func changes(diff string) string {
	count := func(mark string) int {
		return strings.Count("\n"+diff, "\n"+mark) - strings.Count("\n"+diff, "\n"+mark+mark+mark+" ")
	}
	return fmt.Sprintf("+%d −%d", count("+"), count("-"))
}

func (t *Transcript) title(mark string, c *call, note string) string {
	note = strings.Trim(note+" · "+c.answer, " ·")
	if note != "" {
		note = style.Fit(" · "+note, t.Width/2)
	}
	head := strings.TrimSpace(mark + " " + t.theme.Bold.On(c.tool) + " " + c.about)
	return style.Fit(head, t.Width-style.Width(note)) + t.theme.Dim.On(note)
}

func (t *Transcript) more(n int) string {
	return t.theme.Dim.On("… " + text.Count(n, "more line") + " (ctrl+o)")
}

// output shows the last rows of clean text. A lone line is wrapped.
func (t *Transcript) output(s string, rows int) (lines []string) {
	if s == "" {
		return nil
	}
	bar := margin + t.theme.Dim.On("│ ")
	all := strings.Split(s, "\n")
	if len(all) == 1 {
		lines = style.Wrap(t.theme.Dim.On(text.Head(s, 2000)), t.Width, bar, bar)
		if len(lines) > rows {
			lines = append(lines[:rows], bar+t.theme.Dim.On("… more (ctrl+o)"))
		}
		return lines
	}
	if len(all) > rows+1 {
		lines = []string{bar + t.more(len(all)-rows)}
		all = style.Last(all, rows)
	}
	for _, line := range all {
		lines = append(lines, style.Fit(bar+t.theme.Dim.On(line), t.Width))
	}
	return lines
}

func (t *Transcript) liveCall(c *call, spinner string, rows int) []string {
	output := style.Clean(strings.TrimRight(c.output, "\n"))
	note := ""
	if c.steps > 0 {
		note = text.Count(c.steps, "step")
	}
	return append([]string{t.title(t.theme.Accent.On(spinner), c, note)}, t.output(output, rows)...)
}

// Open prints a result in full.
func (t *Transcript) Open(r Result) {
	lines := style.Wrap(t.theme.Bold.On(r.Title), t.Width, t.theme.Accent.On("▾ "), margin)
	if r.Diff != "" {
		lines = append(lines, t.theme.Diff(r.Diff, t.Width, margin)...)
	} else {
		lines = append(lines, style.Break(cmp.Or(r.Output, "(no output)"), t.Width, margin, margin)...)
	}
	t.Print(lines...)
}
