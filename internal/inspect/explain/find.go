package explain

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Find returns the items that hold a text, in any case. Each has one piece: the first line found.
func (l *Ledger) Find(wanted string) []Item {
	wanted = strings.ToLower(wanted)
	found := []Item{}
	for _, item := range l.Items {
		for _, piece := range item.Pieces {
			if line, ok := lineWith(piece, wanted); ok {
				hit := *item
				hit.Pieces = []Piece{line}
				found = append(found, hit)
				break
			}
		}
	}
	return found
}

// lineWith cuts a piece to the place where it holds a text in lower case.
func lineWith(piece Piece, wanted string) (Piece, bool) {
	const lead = 40
	before, _, found := strings.Cut(strings.ToLower(piece.Text), wanted)
	if !found {
		return piece, false
	}
	piece.Line = strings.Count(before, "\n") + 1
	line := strings.SplitN(piece.Text, "\n", piece.Line+1)[piece.Line-1]
	column := len(before) - strings.LastIndexByte(before, '\n') - 1
	if skipped := text.Head(line, column-lead); skipped != "" {
		line = "…" + line[len(skipped):]
	}
	piece.Text = text.Head(line, briefBytes)
	return piece, true
}

// WhyAbout says when a text entered the context and when, and by which rule, it left.
func WhyAbout(ctx context.Context, store session.Store, id, wanted string) (*Answer, error) {
	l, err := ReadLedger(ctx, store, id)
	if err != nil {
		return nil, err
	}
	_, a, err := l.Trace(ctx, store, wanted)
	return a, err
}

// Trace returns the items that hold a text, and their story. If there are none, it looks in the subagents.
func (l *Ledger) Trace(ctx context.Context, store session.Store, wanted string) ([]Item, *Answer, error) {
	found := l.Find(wanted)
	a := l.about(found)
	if len(found) > 0 {
		return found, a, nil
	}
	holders, err := subagentsWith(ctx, store, l.id, wanted)
	if len(holders) > 0 {
		a.Lines = a.Lines[:1] // without the guess at where else it was
		a.say("These subagents have it: %s.", strings.Join(holders, ", "))
	}
	return found, a, err
}

func subagentsWith(ctx context.Context, store session.Store, id, wanted string) (holders []string, err error) {
	all, err := Subagents(ctx, store, id)
	if err != nil {
		return nil, err
	}
	for _, s := range all {
		l, err := ReadLedger(ctx, store, s.ID)
		if err != nil {
			return nil, err
		}
		if len(l.Find(wanted)) > 0 {
			holders = append(holders, s.ID)
		}
	}
	return holders, nil
}

// about tells the story of a text from the items that Find gave for it.
func (l *Ledger) about(found []Item) *Answer {
	a := &Answer{Session: l.id}
	spells := spellsOf(found)
	for i, s := range spells {
		l.saySpell(a, s, i > 0)
	}
	if len(a.Lines) > 6 {
		a.Lines = slices.Concat(a.Lines[:2], []string{"…"}, a.Lines[len(a.Lines)-3:])
	}
	last := len(spells) - 1
	switch {
	case last < 0:
		l.sayNever(a, found)
	case spells[last].Until == 0:
		a.say("The model still sees it, as of step %d, in %s.", l.state.Steps, spells[last].last.From())
	}
	return a
}

// spell is a stretch of time for which one item or another held a text.
type spell struct {
	Stay
	first, last Item
}

func spellsOf(found []Item) (spells []spell) {
	var stays []spell
	for _, item := range found {
		for _, stay := range item.Stays {
			stays = append(stays, spell{stay, item, item})
		}
	}
	slices.SortStableFunc(stays, func(a, b spell) int { return cmp.Compare(a.Since, b.Since) })
	for _, next := range stays {
		n := len(spells) - 1
		if n < 0 || spells[n].Until != 0 && spells[n].Until < next.Since {
			spells = append(spells, next)
		} else if open := spells[n]; open.Until != 0 && (next.Until == 0 || next.Until > open.Until) {
			next.Since = open.Since
			next.Came = open.Came
			next.first = open.first
			spells[n] = next
		}
	}
	return spells
}

func (l *Ledger) saySpell(a *Answer, s spell, again bool) {
	verb := "entered the context"
	if again {
		verb = "came back"
	}
	a.say("It %s at step %d, in line %d of %s.", verb, s.Came, s.first.Pieces[0].Line, s.first.From())
	a.Step = s.Left
	a.Fate = cmp.Or(s.Fate, session.Kept)
	a.Rule = s.Rule
	a.Reason = l.reason(s.Until)
	if s.Until == 0 {
		return
	}
	seen := fmt.Sprintf("Step %d was the last that could see it.", s.Left-1)
	if s.Left == s.Came {
		seen = "No step saw it."
	}
	a.say("It left the context at step %d: it was %s by the rule %s. %s", s.Left, s.Fate, s.Rule, seen)
	if a.Reason != "" {
		a.say("Why: %s.", a.Reason)
	}
}

func (l *Ledger) sayNever(a *Answer, found []Item) {
	if len(found) > 0 {
		a.say("That text was never in the context. It is in %s, which no model was sent.", found[0].From())
		return
	}
	a.say("That text was never in the context, with this spelling.")
	for _, item := range slices.Backward(l.Items) {
		if item.Fate == session.Clipped && item.Replaces == "" {
			a.say("It may have been in the part cut from a long result, such as %s (rule %s).", item.From(), item.Rule)
			return
		}
	}
}

// WriteFound lists what Find gave. Unless all is set, a long list loses its middle.
func WriteFound(w io.Writer, found []Item, all bool) {
	const eachEnd = 6
	for i, item := range found {
		if all || i < eachEnd || i >= len(found)-eachEnd {
			item.writeHead(w)
			fmt.Fprintf(w, "  %s: %s\n", strings.TrimSpace(fmt.Sprint(item.Pieces[0].Label, " line ", item.Pieces[0].Line)), text.Line(item.Pieces[0].Text, 120))
		} else if i == eachEnd {
			fmt.Fprintf(w, "\n… %d more; --all lists them\n", len(found)-2*eachEnd)
		}
	}
}

func (i Item) writeHead(w io.Writer) {
	fmt.Fprintf(w, "\nItem %s: %s", i.ID, i.From())
	if i.Fate != "" {
		fmt.Fprintf(w, ", as %s by the rule %s", i.Fate, i.Rule)
	}
	fmt.Fprintln(w)
	if len(i.Stays) == 0 {
		fmt.Fprintln(w, "  not sent to the model")
	}
	for _, s := range i.Stays {
		if s.Until == 0 {
			fmt.Fprintf(w, "  came at step %d, and is still in the context\n", s.Came)
		} else {
			fmt.Fprintf(w, "  came at step %d, and left at step %d: %s by the rule %s\n", s.Came, s.Left, s.Fate, s.Rule)
		}
	}
}

// Write prints the item whole.
func (i Item) Write(w io.Writer) {
	i.writeHead(w)
	for _, piece := range i.Pieces {
		fmt.Fprintln(w)
		if piece.Label != "" {
			fmt.Fprintf(w, "[%s]\n", piece.Label)
		}
		fmt.Fprintln(w, strings.TrimSuffix(piece.Text, "\n"))
	}
}
