package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/frontend/tui/diff"
	"github.com/hame/hame/internal/frontend/tui/markdown"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// What is kept of results, in bytes and in number, and what is shown, in rows.
const (
	maxResult    = 64 << 10
	maxResults   = 50
	outputRows   = 3
	failureRows  = 7
	newFileLines = 8
	diffLines    = 30
	ownRows      = 40
)

// Result is the output of a recent call, or the model's reasoning, which can be opened.
type Result struct{ Title, Output, Diff, Reasoning string }

// Results returns the latest results, oldest first.
func (t *Transcript) Results() []Result { return t.results }

func (t *Transcript) keep(r Result) {
	t.results = append(t.results[max(0, len(t.results)-maxResults+1):], r)
}

func (t *Transcript) ended(c *call, end *session.CallEnded) {
	d := detailsOf(end)
	output := style.Clean(text.Clip(strings.TrimRight(untagged(llm.JoinText(end.Parts)), "\n"), maxResult, ""))
	result := Result{Title: strings.TrimSpace(c.tool + " " + c.about), Output: output, Diff: text.Clip(d.Diff, maxResult, "see /diff")}
	if c.tool == "todo" && end.Outcome == session.CallOK {
		result.Output = todoList(d.Todos)
		t.todosWritten = true
		t.TodosAbandoned = false
	}
	t.keep(result)
	if end.Outcome == session.CallOK && c.answer == "" && t.folds(c, d) {
		return
	}
	mark := t.theme.Good.On("●")
	notes := []string{text.Line(d.Summary, 60)}
	if end.Outcome != session.CallOK {
		mark = t.theme.Bad.On("✗")
		notes[0] = text.Line(string(end.Outcome), 20)
	}
	if end.Outcome == session.CallFailed && d.Exit != 0 {
		notes[0] = fmt.Sprint("exit ", d.Exit)
		output = strings.TrimSpace(strings.Replace(output+"\n", fmt.Sprintf("[Exit status %d.]\n", d.Exit), "", 1))
	}
	if d.Advice != "" {
		output = strings.Replace(output, " "+d.Advice, "", 1)
	}
	var body []string
	switch {
	case c.refused:
		notes[0] = ""
		body = t.output(c.reason, outputRows)
	case d.Refusal != "":
		body = t.output(style.Clean(d.Refusal), outputRows)
	case d.Diff != "":
		changes := diff.Parse(d.Diff)
		notes[0] = changes.Summary()
		if d.Diff != t.previewed {
			body = t.changes(c, changes)
		}
	case end.Outcome == session.CallOK && (d.Summary != "" || output == noOutput):
	case end.Outcome == session.CallDenied:
		c.answer = ""                             // a rule has overruled it
		reason, _, _ := strings.Cut(output, "\n") // the rest is advice for the model
		body = t.output(strings.TrimPrefix(reason, "Denied: "), outputRows)
	case c.tool == usersOwn:
		body = t.output(output, ownRows)
	case end.Outcome == session.CallFailed:
		body = t.output(output, failureRows)
	default:
		body = t.output(output, outputRows)
	}
	t.printCall(t.title(mark, c, append(notes, c.notes(end.Took)...)...), body, d.Diff != "")
}

// noOutput is what the model is told of a silent command.
const noOutput = "[No output.]"

func (c *call) notes(took time.Duration) (all []string) {
	if c.made > 0 {
		all = append(all, text.Count(c.made, "call"))
	}
	if took >= time.Second {
		all = append(all, took.Round(100*time.Millisecond).String())
	}
	return all
}

// printCall sets calls right below each other, and a blank line around a diff.
func (t *Transcript) printCall(title string, body []string, apart bool) {
	t.unfold()
	apart = apart && body != nil
	t.inGap = t.inGap || t.inList && !apart
	t.Print(append([]string{title}, body...)...)
	t.inList = !apart
}

func (t *Transcript) changes(c *call, d diff.Diff) []string {
	// A title that shows the file's whole name need not have it repeated.
	named := c.about != "" && c.about == d.Only() && strings.Contains(t.title("●", c, d.Summary(), "1m1.1s"), c.about)
	most := diffLines
	if d.WholeFile() {
		most = newFileLines
	}
	head, more := d.Head(most)
	if more == 1 {
		head, more = d, 0
	}
	rows := head.Abridge(t.Width).Draw(t.theme, t.Width, margin, !named)
	switch {
	case len(rows) > 2*most: // its lines are long
		return append(rows[:most], margin+t.theme.Dim.On("… more"+t.howToOpen()))
	case more > 0:
		return append(rows, margin+t.more(more))
	}
	return rows
}

// untagged drops the tag around outside text, which is there for the model.
func untagged(output string) string {
	first, rest, _ := strings.Cut(output, "\n")
	if inner, ok := strings.CutSuffix(rest, "\n</outside-data>"); ok && strings.HasPrefix(first, "<outside-data from=") {
		return inner
	}
	return output
}

func (t *Transcript) title(mark string, c *call, notes ...string) string {
	var note string
	for _, one := range slices.DeleteFunc(append(notes, c.answer), func(s string) bool { return s == "" }) {
		note += " · " + one
	}
	note = style.Fit(note, t.Width/2)
	head := strings.TrimSpace(mark + " " + t.theme.Bold.On(c.tool) + " " + c.about)
	return style.Fit(head, t.Width-style.Width(note)) + t.theme.Dim.On(note)
}

func (t *Transcript) howToOpen() string {
	if t.Plain {
		return " (/output)"
	}
	return " (ctrl+o)"
}

func (t *Transcript) more(n int) string {
	return t.theme.Dim.On("… " + text.Count(n, "more line") + t.howToOpen())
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
		if len(lines) > rows+1 {
			lines = append(lines[:rows], bar+t.theme.Dim.On("… more"+t.howToOpen()))
		}
		return lines
	}
	total := len(all)
	if total > rows+1 && rows <= failureRows { // few rows are better spent on words than on blanks and rules
		all = slices.DeleteFunc(all, func(line string) bool { return strings.Trim(line, " -=_─") == "" })
	}
	if len(all) > rows+1 {
		all = style.Last(all, rows)
		lines = []string{bar + t.more(total-rows)}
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
	switch {
	case r.Diff != "":
		lines = append(lines, diff.Parse(r.Diff).Draw(t.theme, t.Width, margin, true)...)
	case r.Reasoning != "":
		lines = append(lines[:0], t.theme.Accent.On("▾ ")+t.theme.Bold.On("reasoning"))
		lines = append(lines, indented(markdown.Render(t.theme, r.Reasoning, t.room()))...)
	default:
		lines = append(lines, style.Break(cmp.Or(r.Output, "(no output)"), t.Width, margin, margin)...)
	}
	t.Print(lines...)
}
