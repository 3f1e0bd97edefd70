package explain

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Write prints the context for people. all lists every item, not only changes.
func (c *Context) Write(w io.Writer, all bool) {
	fmt.Fprintf(w, "Step %d of %s · %s\n", c.Step.Step, c.Session, c.Model)
	if c.Discarded {
		fmt.Fprintln(w, "A rewind has since discarded this step.")
	}
	if len(c.Rewound) > 0 {
		fmt.Fprintf(w, "It could not see what a rewind had discarded: %s.\n", stepRanges(c.Rewound))
	}
	total := 0
	for _, tokens := range c.Sources {
		total += tokens
	}
	fmt.Fprintf(w, "About %s tokens", narrate.Tokens(total))
	if c.Window > 0 {
		fmt.Fprintf(w, ", %d%% of the window of %s", total*100/c.Window, narrate.About(c.WindowEstimated, narrate.Tokens(c.Window)))
	}
	if c.Usage != nil && c.Estimated {
		fmt.Fprintf(w, "\nCharged by estimate: %s", narrate.Usage(*c.Usage))
	} else if c.Usage != nil {
		fmt.Fprintf(w, "\nThe provider counted %s", narrate.Usage(*c.Usage))
	}
	fmt.Fprint(w, "\n\n")
	c.writeBars(w, total)
	var short []Entry
	for _, entry := range c.Manifest {
		if entry.Fate != session.Kept {
			short = append(short, entry)
		}
	}
	if all {
		writeEntries(w, "Everything", c.Manifest, all)
	} else {
		writeEntries(w, "Left out or shortened", short, all)
	}
	writeEntries(w, "New at this step", c.Added, all)
	writeEntries(w, "Changed at this step", c.Changed, all)
	writeEntries(w, "Gone at this step", c.Removed, all)
	fmt.Fprintf(w, "\nCache: %s\n", c.cache())
}

// stepRanges writes rising numbers as "steps 3 to 5, 9".
func stepRanges(steps []int) string {
	if len(steps) == 1 {
		return fmt.Sprint("step ", steps[0])
	}
	var ranges []string
	for len(steps) > 0 {
		last := 0
		for last+1 < len(steps) && steps[last+1] == steps[last]+1 {
			last++
		}
		words := fmt.Sprint(steps[0])
		if last > 0 {
			words += fmt.Sprint(" to ", steps[last])
		}
		ranges = append(ranges, words)
		steps = steps[last+1:]
	}
	return "steps " + strings.Join(ranges, ", ")
}

func (c *Context) writeBars(w io.Writer, total int) {
	const width = 32
	for _, source := range []session.Source{
		session.SourceSystem, session.SourceTools, session.SourceNote, session.SourceUser, session.SourceSummary, session.SourceReply, session.SourceResult,
	} {
		if tokens := c.Sources[source]; tokens > 0 {
			filled := max(tokens*width/total, 1)
			fmt.Fprintf(w, "  %-8s %s%s %7s %3d%%\n", source, strings.Repeat("█", filled), strings.Repeat("·", width-filled), narrate.Tokens(tokens), tokens*100/total)
		}
	}
}

func writeEntries(w io.Writer, title string, entries []Entry, all bool) {
	const most = 12
	if len(entries) == 0 {
		return
	}
	fmt.Fprintf(w, "\n%s:\n", title)
	if !all {
		entries = grouped(entries)
	}
	if !all && len(entries) > most {
		fmt.Fprintf(w, "  … %d earlier; --all lists them\n", len(entries)-most)
		entries = entries[len(entries)-most:]
	}
	for _, e := range entries {
		id := ""
		if all && e.Seq > 0 && e.Fate != session.Dropped {
			id = fmt.Sprintf("  (item %d)", e.Seq)
		}
		fmt.Fprintf(w, "  %6s  %s%s\n", narrate.Tokens(e.Tokens), e, id)
	}
}

// grouped makes one entry of all those that met the same fate by the same rule.
func grouped(entries []Entry) (groups []Entry) {
	for _, e := range entries {
		i := slices.IndexFunc(groups, func(g Entry) bool { return g.Fate == e.Fate && g.Rule == e.Rule })
		if i < 0 || e.Fate == session.Kept {
			groups = append(groups, e)
			continue
		}
		g := groups[i]
		groups[i] = Entry{Entry: session.Entry{Step: max(g.Step, e.Step), Tokens: g.Tokens + e.Tokens, Fate: e.Fate, Rule: e.Rule, Items: max(g.Items, 1) + max(e.Items, 1)}}
	}
	return groups
}

func (e Entry) String() string {
	line := strings.TrimSpace(string(e.Source) + " " + e.Topic)
	if e.Items > 0 {
		line = text.Count(e.Items, "message") + " from before step " + fmt.Sprint(e.Step)
	} else if kind := e.Origin.Kind(); kind != "" && kind != session.FromTool && kind != session.FromModel && kind != session.FromHarness && e.Source != session.SourceUser {
		line += " from " + string(e.Origin)
	}
	if e.Fate != session.Kept {
		line += fmt.Sprintf(" [%s by rule %s]", e.Fate, e.Rule)
	}
	if e.Preview != "" {
		line += ": " + text.Line(e.Preview, 60)
	}
	return line
}

func (c *Context) cache() string {
	why := strings.Join(c.CacheBreaks, "; ")
	switch {
	case c.Step.Step == 1:
		return "this is the first request, so there was nothing to reuse."
	case c.BrokeAt != nil:
		return fmt.Sprintf("broke after about %s tokens, at the %s\n  Why: %s.", narrate.Tokens(c.Shared), c.BrokeAt, cmp.Or(why, "no event says"))
	case why != "":
		return "the request extends the one before, but " + why + "."
	}
	return fmt.Sprintf("the request extends the one before, so about %s tokens could be reused.", narrate.Tokens(c.Shared))
}
