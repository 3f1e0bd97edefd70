package narrate

import (
	"fmt"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Price gives the money of a total. Where only some requests had a price, it says so.
func Price(t session.Total) string {
	switch {
	case t.Cost != nil:
		return About(t.Estimated, Cost(t.Cost))
	case t.Priced > 0:
		return "at least " + Cost(&t.Priced)
	}
	return "price unknown"
}

// Spent gives a total's money and tokens. Nothing is rounded, so it can be held against a bill.
func Spent(t session.Total) string {
	return Price(t) + ", " + usage(t.Usage, func(n int) string { return fmt.Sprint(n) })
}

// Steps counts a session's own steps, which are those that have a number, apart from its subagents'.
func Steps(t session.Total) string {
	own := text.Count(t.Split["steps"].Steps, "step")
	if delegated := t.Split["subagents"].Steps; delegated > 0 {
		return fmt.Sprintf("%s (and %d in subagents)", own, delegated)
	}
	return own
}
