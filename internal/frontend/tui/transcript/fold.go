package transcript

import (
	"slices"
	"strings"

	"github.com/hame/hame/internal/feature/todo"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/text"
)

// thoughtRows is how much of the reasoning is shown while it streams.
const thoughtRows = 2

// fold is a run of steps that only look or think, which share one line until something else is shown.
type fold struct {
	reads, searches []string
	thought         bool
	// todos is set once the to-do list is done. Until then it is shown below the work.
	todos string
}

// folds takes a call that has succeeded and needs no line of its own.
func (t *Transcript) folds(c *call, d details) bool {
	switch {
	case t.Plain:
		return false
	case c.attachment:
		t.attached = append(t.attached, c.about)
	case c.tool == "read":
		t.fold.addRead(c.about)
	case c.tool == "search":
		t.fold.searches = append(t.fold.searches, c.about)
	case c.tool != "todo":
		return false
	case len(d.Todos) > 0 && !slices.ContainsFunc(d.Todos, func(item todo.Item) bool { return item.Status != "completed" }):
		t.fold.todos = text.Line(d.Summary, 40)
	}
	return true
}

func (f *fold) addRead(path string) {
	if at, known := slices.BinarySearch(f.reads, path); !known {
		f.reads = slices.Insert(f.reads, at, path)
	}
}

// foldAttached shows the files that were read for a prompt, once that prompt is above them.
func (t *Transcript) foldAttached() {
	for _, path := range t.attached {
		t.fold.addRead(path)
	}
	t.attached = nil
}

// unfold ends the run, and prints its line. What follows reasoning stands right below it.
func (t *Transcript) unfold() {
	line := t.foldLine()
	f := t.fold
	t.fold = fold{}
	switch {
	case line == "":
	case f.onlyThought():
		t.Print(line)
		t.inGap = true
	default:
		t.printCall(line, nil, false)
	}
}

func (f fold) onlyThought() bool {
	return f.thought && f.reads == nil && f.searches == nil && f.todos == ""
}

// foldLine names the files and patterns if they fit, and else counts them.
func (t *Transcript) foldLine() string {
	f := t.fold
	switch {
	case f.onlyThought():
		return margin + t.theme.Thought.On("thought"+t.howToOpen())
	case f.reads == nil && f.searches == nil && f.todos == "":
		return ""
	}
	reads, searches := strings.Join(f.reads, ", "), strings.Join(f.searches, ", ")
	line := t.joinFold(reads, searches)
	if style.Width(line) > t.Width && len(f.reads)+len(f.searches) > 1 {
		searches = text.Count(len(f.searches), "pattern")
		line = t.joinFold(reads, searches)
	}
	if style.Width(line) > t.Width && len(f.reads) > 1 {
		line = t.joinFold(text.Count(len(f.reads), "file")+t.theme.Dim.On(": "+reads), searches)
	}
	return style.Fit(line, t.Width)
}

func (t *Transcript) joinFold(reads, searches string) string {
	var parts []string
	if t.fold.thought {
		parts = append(parts, t.theme.Thought.On("thought"))
	}
	if t.fold.todos != "" {
		parts = append(parts, t.theme.Bold.On("todo")+" "+t.fold.todos)
	}
	if t.fold.searches != nil {
		parts = append(parts, t.theme.Bold.On("search")+" "+searches)
	}
	if t.fold.reads != nil {
		parts = append(parts, t.theme.Bold.On("read")+" "+reads)
	}
	return t.theme.Good.On("●") + " " + strings.Join(parts, t.theme.Dim.On(" · "))
}

// endThought keeps the reasoning for Open.
func (t *Transcript) endThought() {
	if thought := strings.TrimSpace(t.thought); thought != "" {
		t.keep(Result{Title: "reasoning: " + text.Line(strings.ReplaceAll(text.Head(thought, 400), "**", ""), 200), Reasoning: thought})
		t.fold.thought = true
	}
	t.thought = ""
}

func (t *Transcript) liveThought() []string {
	latest := strings.Join(strings.Fields(style.Clean(strings.ReplaceAll(text.Tail(t.thought, 1000), "**", ""))), " ")
	if latest == "" {
		return nil
	}
	return style.Last(style.Wrap(t.theme.Thought.On(latest), t.Width, margin, margin), thoughtRows)
}

func todoList(items []todo.Item) string {
	var lines []string
	for _, item := range items {
		lines = append(lines, strings.ReplaceAll(text.Line(item.Status, 20), "_", " ")+": "+text.Line(item.Content, 1000))
	}
	return strings.Join(lines, "\n")
}
