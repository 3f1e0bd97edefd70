// Package transcript turns a session's updates into finished lines, which it
// hands over once and forgets, and a few live ones.
package transcript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/frontend/tui/markdown"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	margin = "  "
	// The lines and bytes that are shown of a message from the user.
	maxEcho, maxEchoBytes = 12, 4000
)

// Transcript follows one session and its subagents.
type Transcript struct {
	Session string
	Width   int
	// Activity says in a few words what the model is doing.
	Activity string
	// Retries counts the failed requests since the session was opened.
	Retries int
	// Plain gives each call its line at once, as there is no live part to stand in for it.
	Plain bool
	// TodosAbandoned is set once a run has finished without a word on the to-do list.
	TodosAbandoned bool

	theme *style.Theme
	out   []string
	// What the last line was: the model's text, blank, or a call with nothing below it.
	inText, inGap, inList bool
	reply                 markdown.Stream
	// thought is the end of the reasoning that is streaming, and fold the calls that have no line yet.
	thought string
	fold    fold
	// attached are the files that were read for a prompt which is not shown yet.
	attached []string
	// todosWritten is set if this run has written the to-do list.
	todosWritten bool
	// calling is the tool whose call the model is writing.
	calling string
	// The streams that this reply's deltas have gone to.
	streamed, reasoned bool
	queued             map[int64][]llm.Part
	calls              []*call
	results            []Result
	previewed          string
	asked              map[string]asked
	lastQuestion       string
}

// New returns an empty transcript.
func New(theme *style.Theme, width int) *Transcript {
	return &Transcript{
		Width: width, theme: theme, queued: map[int64][]llm.Part{}, asked: map[string]asked{}, inGap: true,
		reply: markdown.Stream{Theme: theme},
	}
}

// Follow turns to a session as it now stands.
func (t *Transcript) Follow(id string, state *session.State) {
	t.Session = id
	t.Retries = 0
	t.TodosAbandoned = false
	t.forgetCalls()
	clear(t.queued)
	clear(t.asked)
	t.lastQuestion = ""
	for _, waiting := range state.Queue {
		t.queued[waiting.Seq] = waiting.Parts
	}
	for _, c := range openCalls(state) {
		t.open(c.ID, c.Name, c.Args)
		for _, q := range c.Questions {
			t.asked[q.ID] = asked{q, c.ID}
		}
	}
}

// Join shows the calls of a session that another process is working on as running.
func (t *Transcript) Join(state *session.State) {
	for _, c := range openCalls(state) {
		t.find(c.ID).running = c.Running && c.Result == nil && !c.Waits()
	}
}

// openCalls are those of the turn, and steps such as attempts.
func openCalls(state *session.State) []session.CallState {
	calls := slices.DeleteFunc(slices.Clone(state.Side), func(c session.CallState) bool { return c.Step == "" || c.Result != nil })
	if state.Turn != nil {
		return append(calls, state.Turn.Calls...)
	}
	return calls
}

func (t *Transcript) forgetCalls() {
	t.calls = slices.DeleteFunc(t.calls, func(c *call) bool { return c.tool != usersOwn })
}

// Take returns the lines finished since the last time.
func (t *Transcript) Take() (lines []string) {
	lines = t.out
	t.out = nil
	return lines
}

// Flush finishes the line of the calls that are folded.
func (t *Transcript) Flush() { t.unfold() }

// Print adds a block of lines that are safe and styled already.
func (t *Transcript) Print(lines ...string) {
	if len(lines) == 0 {
		return
	}
	t.unfold()
	if !t.inGap {
		t.out = append(t.out, "")
	}
	t.out = append(t.out, lines...)
	t.inText = false
	t.inGap = false
	t.inList = false
}

// Say adds a block of any text, in one style.
func (t *Transcript) Say(st style.Style, message string) {
	var lines []string
	for line := range strings.SplitSeq(style.Exact(strings.TrimRight(message, "\n")), "\n") {
		body := strings.TrimLeft(line, " ")
		indent := margin + line[:min(len(line)-len(body), t.Width/4)]
		lines = append(lines, style.Wrap(st.On(body), t.Width, indent, indent)...)
	}
	t.Print(lines...)
}

// Markdown adds a whole text of a model's.
func (t *Transcript) Markdown(source string) {
	t.Print(indented(markdown.Render(t.theme, source, t.room()))...)
}

// Echo adds what the user said.
func (t *Transcript) Echo(parts ...llm.Part) {
	var lines []string
	for i, p := range parts {
		if i > 0 || p.Kind != llm.KindText {
			lines = append(lines, style.Fit(margin+t.theme.Dim.On("+ "+attachment(p)), t.Width))
			continue
		}
		all := strings.Split(style.Exact(strings.TrimSpace(p.Text)), "\n")
		shown := strings.Join(all[:min(len(all), maxEcho)], "\n")
		if len(shown) > maxEchoBytes {
			shown = text.Head(shown, maxEchoBytes) + "…"
		}
		lines = style.Wrap(t.theme.Bold.On(shown), t.Width, t.theme.Highlight.On("❯ "), margin)
		for i, line := range lines {
			lines[i] = t.theme.Band(line, t.Width)
		}
		if len(all) > maxEcho {
			lines = append(lines, margin+t.theme.Dim.On("… "+text.Count(len(all)-maxEcho, "more line")))
		}
	}
	t.Print(lines...)
}

func attachment(p llm.Part) string {
	if p.Kind != llm.KindText {
		return fmt.Sprintf("%s, %d KB", text.Line(p.MediaType, 40), len(p.Data)>>10+1)
	}
	head, _, _ := strings.Cut(strings.TrimSpace(p.Text), "\n")
	return text.Line(strings.Trim(strings.TrimPrefix(head, "<attachment name="), `">`), 80)
}

// Apply takes in an update.
func (t *Transcript) Apply(u hame.Update) {
	switch {
	case u.Session != t.Session:
		t.subagent(u)
	case u.Event != nil:
		t.event(*u.Event)
	case u.Delta != nil:
		t.delta(*u.Delta)
	}
}

func (t *Transcript) delta(d hame.Delta) {
	if d.Reasoning != "" {
		t.reasoned = true
		t.thought = text.Tail(t.thought+d.Reasoning, maxResult)
	}
	if d.Text != "" {
		if !t.streamed {
			t.endThought()
			t.inText = false
		}
		t.streamed = true
		t.Activity = "Writing"
		t.text(t.reply.Write(d.Text, t.room()))
	}
	if d.Calling != "" {
		t.calling = text.Line(d.Calling, 40)
		t.Activity = "Preparing " + t.calling
	}
	if d.Written > 0 {
		t.Activity = fmt.Sprintf("Preparing %s: %d KB", t.calling, d.Written>>10)
	}
	if d.Output != "" {
		if c := t.find(d.Call); c != nil {
			c.output = text.Tail(c.output+d.Output, maxLive)
		}
	}
}

func (t *Transcript) room() int { return t.Width - len(margin) }

// text adds lines of the model's text to the block that they continue.
func (t *Transcript) text(lines []string) {
	if len(lines) == 0 {
		return
	}
	t.unfold()
	t.inGap = t.inGap || t.inText
	t.Print(indented(lines)...)
	t.inText = true
}

func indented(lines []string) []string {
	for i, line := range lines {
		if line != "" {
			lines[i] = margin + line
		}
	}
	return lines
}

func (t *Transcript) endReply() {
	t.endThought()
	t.text(t.reply.Close(t.room()))
	t.streamed = false
	t.reasoned = false
	t.inText = false
}

func (t *Transcript) event(e session.Event) {
	switch d := e.Data.(type) {
	case *session.Queued:
		t.queued[e.Seq] = d.Parts
	case *session.Withdrawn:
		delete(t.queued, d.Seq)
	case *session.Admitted:
		t.Echo(t.queued[d.Seq]...)
		t.foldAttached()
		delete(t.queued, d.Seq)
		if d.Dropped != "" {
			t.Say(t.theme.Warn, "The message was not sent: "+d.Dropped)
		}
	case *session.Rewound:
		t.forgetCalls()
		clear(t.queued)
		t.Print(t.theme.Warn.On(style.Fit("── the conversation goes on from an earlier point ──", t.Width)))
	case *session.Requested:
		t.endReply()
		t.foldAttached()
		t.Activity = "Thinking"
	case *session.Replied:
		t.replied(d.Message)
	case *session.Retried:
		t.Retries++
		t.Activity = fmt.Sprintf("Retry %d of %d", d.Attempt, d.Of)
		news := narrate.News(e)
		t.reply.Close(t.room())
		t.thought = ""
		if t.inText {
			news = "The text above is void: " + news
		}
		t.endReply()
		t.Say(t.theme.Warn, news)
	case *session.Ended:
		t.endReply()
		t.unfold()
		t.Activity = ""
		if d.Status == session.Done {
			t.forgetCalls()
			t.TodosAbandoned = !t.todosWritten
			t.todosWritten = false
		}
		for _, c := range t.calls {
			c.running = c.tool == usersOwn
		}
	default:
		t.callEvent(e)
		if news := narrate.News(e); news != "" {
			t.Say(t.theme.Dim, news)
		}
	}
}

// replied shows whatever of a reply did not come as deltas.
func (t *Transcript) replied(m *llm.Message) {
	if m == nil {
		return
	}
	if !t.streamed {
		var whole hame.Delta
		for _, p := range m.Parts {
			if p.Kind == llm.KindReasoning && !t.reasoned {
				whole.Reasoning += p.Text
			}
		}
		whole.Text = m.Text()
		t.delta(whole)
	}
	t.endReply()
	t.Activity = ""
	for _, c := range m.Calls() {
		t.open(c.ID, c.Name, c.Args)
	}
}

// Live returns the unfinished lines: the text that streams, and the running
// calls with up to rows lines of output each.
func (t *Transcript) Live(spinner string, rows int) []string {
	var lines []string
	inList := t.inList
	add := func(block []string, isCall bool) {
		if len(block) > 0 && !(inList && isCall) {
			lines = append(lines, "")
		}
		lines = append(lines, block...)
		inList = isCall || inList && len(block) == 0
	}
	if line := t.foldLine(); line != "" {
		add([]string{line}, true)
	}
	add(t.liveThought(), false)
	if pending := indented(t.reply.Pending(t.room())); t.inText || t.fold.onlyThought() {
		lines = append(lines, pending...)
	} else {
		add(pending, false)
	}
	for _, c := range t.calls {
		if c.running {
			add(t.liveCall(c, spinner, rows), true)
		}
	}
	return lines
}
