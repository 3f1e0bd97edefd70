package narrate

import (
	"fmt"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Result says how a run stands and, unless it is done, how to go on.
func Result(r *hame.Result) string {
	lines := []string{fmt.Sprintf("%s · %s · %s", r.Status, text.Count(r.Steps, "step"), Usage(r.Usage))}
	if r.Cost != nil {
		lines[0] += " · " + Cost(r.Cost)
	}
	if r.Estimated {
		lines[0] += " (estimated)"
	}
	lines[0] += " · session " + r.Session
	if r.Attempts != nil {
		lines = append(lines, Attempts(r))
	}
	switch {
	case len(r.Pending) > 0:
		lines = append(lines, Pending(r))
	case r.Status == session.Running && r.Runner != "":
		lines = append(lines, "It goes on. For its result: "+Command(r, "wait"))
	case r.Status == session.Done && r.Worktree != "" && r.Runner != session.OnFleet:
		lines = append(lines, "It worked in a copy. To see any changes: "+Command(r, "apply")+" --diff", "To take them: "+Command(r, "apply"))
	case r.Status != session.Done && r.Status != session.Idle:
		lines = append(lines, strings.TrimSpace(r.Reason+"\n"+r.Account), "To go on: "+Resume(r))
	}
	return strings.Join(lines, "\n")
}

// Usage gives the counts of tokens, with what the cache did.
func Usage(u llm.Usage) string { return usage(u, Tokens) }

func usage(u llm.Usage, figure func(int) string) string {
	cache := ""
	if u.CacheRead+u.CacheWrite > 0 {
		cache = fmt.Sprintf(" (cache: %s read, %s written)", figure(u.CacheRead), figure(u.CacheWrite))
	}
	return fmt.Sprintf("%s tokens in%s, %s out", figure(u.Prompt()), cache, figure(u.Output))
}

// Tokens writes a count briefly: 950, 12.3k, 1.2M.
func Tokens(n int) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprint(n)
}

// Cost writes US dollars, or a dash where the price is unknown.
func Cost(usd *float64) string {
	switch {
	case usd == nil:
		return "-"
	case *usd >= 1 || *usd == 0:
		return fmt.Sprintf("$%.2f", *usd)
	}
	return fmt.Sprintf("$%.4f", *usd)
}

// About marks a figure that is an estimate.
func About(estimated bool, figure string) string {
	if estimated {
		return "~" + figure
	}
	return figure
}

// Pending lists what a session waits for, with the commands that answer it.
func Pending(r *hame.Result) string {
	var lines []string
	approvals := false
	for _, q := range r.Pending {
		if q.Text != "" {
			lines = append(lines, fmt.Sprintf("Question %s: %s", q.ID, q.Text))
			if len(q.Choices) > 0 {
				lines = append(lines, "  choices: "+strings.Join(q.Choices, " | "))
			}
			lines = append(lines, "  "+Command(r, "answer")+` "YOUR ANSWER"`)
			continue
		}
		approvals = true
		lines = append(lines, fmt.Sprintf("Approval %s: %s %s", q.ID, q.Tool, text.MainArgument(q.Args)), "  why: "+q.Reason)
		if q.Preview != "" {
			lines = append(lines, "  "+strings.ReplaceAll(strings.TrimSpace(text.Clip(q.Preview, 4000, "")), "\n", "\n  "))
		}
		if len(q.Save) > 0 {
			lines = append(lines, "  --always would save: "+strings.Join(q.Save, ", "))
		}
	}
	if approvals {
		lines = append(lines, "To answer all, or add an id for one:", "  "+Command(r, "approve"), "  "+Command(r, "deny"))
	}
	if r.Runner != "" {
		return strings.Join(append(lines, "It then goes on. For its result: "+Command(r, "wait")), "\n")
	}
	return strings.Join(append(lines, "Then: "+Resume(r)), "\n")
}

// Resume says how to go on with a session: for most, by a command.
func Resume(r *hame.Result) string {
	switch {
	case r.WorkflowName != "":
		return "resume it in the program that runs the workflow " + text.Quote(r.WorkflowName)
	case r.Runner == session.OnFleet:
		return Command(r, "resume")
	case r.Runner == session.InBackground:
		return Command(r, "run --background --session")
	}
	return Command(r, "run --session")
}

// Command is one that reaches the session.
func Command(r *hame.Result, words string) string {
	program := "hame "
	if r.Runner == session.OnFleet {
		program = "hame-fleet "
	}
	return program + words + " " + text.Quote(r.Session)
}
