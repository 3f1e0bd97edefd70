package hame

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Result says how a run stands. Its counts cover all that the run started.
type Result struct {
	Session string `json:"session"`
	// WorkflowName names the workflow that the session belongs to, if one does.
	WorkflowName string         `json:"-"`
	Status       session.Status `json:"status"`
	// Cause and Reason say why the run stopped, to programs and to people.
	Cause  session.Cause `json:"cause,omitempty"`
	Reason string        `json:"reason"`
	// Text is the last reply's text; with a schema, the JSON in it.
	Text  string    `json:"text"`
	Steps int       `json:"steps"`
	Usage llm.Usage `json:"usage"`
	// Cost is nil where a price is unknown.
	Cost *float64 `json:"cost_usd"`
	// Estimated says that the cost rests on a relative's price, or on tokens that a server did not count.
	Estimated bool               `json:"estimated,omitempty"`
	Denied    []session.Denial   `json:"denied"`
	Pending   []session.Question `json:"pending"`
	// Account says what is done and what is left, after a limit.
	Account string `json:"account,omitempty"`
	// Worktree is the folder of the session's own copy, if it works in one.
	Worktree string         `json:"worktree,omitempty"`
	Runner   session.Runner `json:"runner,omitempty"`
	// Attempts are those at the session's first task, in the result of that run.
	Attempts session.Attempts `json:"attempts,omitempty"`
	// Total covers the whole session, and not only this run.
	Total session.Total `json:"total"`
}

// ResultOf returns the result of the latest run in a session's state.
func ResultOf(id string, state *session.State) *Result {
	run := state.Run
	if run.Schema != nil && run.Status == session.Done {
		run.Text = schema.Extract(run.Text)
	}
	var worktree string
	if place := state.Place(); place.Original != "" {
		worktree = place.Workspace
	}
	return &Result{
		Worktree:     worktree,
		Attempts:     attemptsOf(state),
		Runner:       state.Runner(),
		Session:      id,
		WorkflowName: state.Created.Workflow,
		Status:       run.Status,
		Cause:        run.Cause,
		Reason:       run.Reason,
		Text:         run.Text,
		Steps:        run.Spend.Steps,
		Usage:        run.Spend.Usage,
		Cost:         run.Spend.USD(),
		Estimated:    run.Spend.Estimated,
		Denied:       append([]session.Denial{}, run.Denied...),
		Pending:      append([]session.Question{}, state.Pending()...),
		Account:      run.Account,
		Total:        state.Total(),
	}
}

func attemptsOf(state *session.State) session.Attempts {
	if all := state.Attempts(); all != nil && all[0].Run == state.Run.Seq {
		return all
	}
	return nil
}

// Result returns the result of the latest run, given the error of its last Step.
func (s *Session) Result(last error) *Result {
	result := ResultOf(s.ID(), s.State())
	if last != nil && (result.Status == session.Running || result.Status == session.Done) {
		// The end of the run could not be logged.
		result.Status = session.Failed
		result.Cause = session.CauseError
		result.Reason = last.Error()
	}
	return result
}

// account says what a run has done and where it stands, from the log alone:
// a run that is out of budget cannot ask a model.
func account(state *session.State) string {
	used := map[string]int{}
	failed := 0
	var last *llm.Call
	var outcome string
	for _, item := range state.Items {
		switch {
		case item.Seq < state.Run.Seq:
		case item.Source == session.SourceResult:
			used[item.Topic]++
			outcome = "worked"
			if item.Message.IsError {
				outcome = "failed"
				failed++
			}
		case item.Source == session.SourceReply:
			if calls := item.Message.Calls(); len(calls) > 0 {
				last = &calls[len(calls)-1]
				outcome = "did not finish"
			}
		}
	}
	done := []string{text.Count(state.Run.Spend.Steps, "step")}
	for _, tool := range slices.Sorted(maps.Keys(used)) {
		done = append(done, text.Count(used[tool], tool+" call"))
	}
	if failed > 0 {
		done = append(done, fmt.Sprintf("%d of the calls failed", failed))
	}
	lines := []string{"Done: " + strings.Join(done, ", ") + "."}
	if last != nil {
		lines = append(lines, fmt.Sprintf("Last call: %s %s, which %s.", last.Name, text.Line(text.MainArgument(last.Args), 120), outcome))
	}
	if state.Run.Text != "" {
		lines = append(lines, "Last words: "+text.Line(state.Run.Text, 300))
	}
	return strings.Join(append(lines, "Left: the model has not given its answer. Resume the session to go on."), "\n")
}
