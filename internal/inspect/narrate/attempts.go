package narrate

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Attempts sets a run's attempts side by side, with the commands that take one.
func Attempts(r *hame.Result) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  ATTEMPT\tMODEL\tSTEPS\tCOST\tFILES\tCHECK")
	for _, a := range r.Attempts {
		fmt.Fprintf(table, "  %d\t%s\t%d\t%s\t%d\t%s\n", a.Number, a.Model, a.Steps, Cost(a.Cost), a.Changes, Verdict(a))
	}
	table.Flush()
	unapplied := slices.ContainsFunc(r.Attempts, func(a session.Attempt) bool { return a.Changes > 0 && !a.Applied })
	if apply := Command(r, "apply"); unapplied && r.Runner != session.OnFleet && r.Status != session.Paused {
		fmt.Fprintf(&out, "To see one: %s --attempt N --diff\nTo take it: %[1]s --attempt N\nTo delete their copies: %[1]s --discard", apply)
	}
	return strings.TrimRight(out.String(), "\n")
}

// Verdict says how an attempt stands.
func Verdict(a session.Attempt) string {
	verdict := "did not pass: " + text.Line(a.Reason, 80)
	switch {
	case a.Applied:
		verdict = "passed, and was applied"
	case a.Status == session.Done:
		verdict = "passed"
	case a.Status == session.Idle:
		verdict = "not begun"
	case a.Status == session.Cancelled:
		verdict = "stopped"
	case a.Status == session.Running || a.Status == session.Paused:
		verdict = string(a.Status)
	}
	if a.Tests != nil {
		verdict += "; changed the tests (" + text.Line(strings.Join(a.Tests, ", "), 100) + ")"
	}
	return verdict
}
