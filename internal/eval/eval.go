package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/eval/stats"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/process/command"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Agent works on a task in a folder, and says what that took.
type Agent func(ctx context.Context, task Task, dir string) (Trial, error)

// Config describes an evaluation.
type Config struct {
	Tasks            []Task
	Agent            Agent
	Repeat, Parallel int
	// Confined runs the checks in a sandbox.
	Confined bool
	// Keep leaves the folders of failed trials in place.
	Keep     bool
	Progress func(string)
}

// Trial is one try at one task.
type Trial struct {
	Task    string         `json:"task"`
	Passed  bool           `json:"passed"`
	Session string         `json:"session,omitempty"`
	Status  session.Status `json:"status"`
	Reason  string         `json:"reason,omitempty"`
	Steps   int            `json:"steps"`
	Usage   llm.Usage      `json:"usage"`
	Cost    *float64       `json:"cost_usd"`
	Seconds float64        `json:"seconds"`
	// Check is the end of what a failed check printed, and Dir the kept work.
	Check string `json:"check,omitempty"`
	Dir   string `json:"dir,omitempty"`
	// Attempts are those that the trial made.
	Attempts session.Attempts `json:"attempts,omitempty"`

	copies []*worktree.Tree
}

// Report is the outcome of an evaluation. Its means are for one trial.
type Report struct {
	Trials  []Trial     `json:"trials"`
	Passed  stats.Rate  `json:"passed"`
	Tokens  stats.Mean  `json:"tokens"`
	Cost    *stats.Mean `json:"cost_usd"`
	Seconds stats.Mean  `json:"seconds"`
}

// Harness is hame as the agent. It can read none of the tasks' folders, and its
// questions are refused, as nobody is there.
func Harness(h *harness.Harness, opts harness.Options) Agent {
	return func(ctx context.Context, task Task, dir string) (Trial, error) {
		opts := opts
		opts.Dir, opts.OnAsk, opts.Deny = dir, "deny", append(slices.Clip(opts.Deny), "Read(/"+filepath.Dir(task.Dir)+"/*/**)")
		if opts.Attempts > 0 {
			opts.Verify = cmp.Or(opts.Verify, task.Verify)
		}
		s, err := h.Open(ctx, "eval-"+text.Head(task.Name, 100)+"-"+session.NewID(), opts)
		if err != nil {
			return Trial{}, err
		}
		defer s.Close()
		r, err := s.Run(ctx, hame.Input{Text: task.Prompt})
		if r == nil {
			return Trial{}, err
		}
		trial := Trial{Session: r.Session, Status: r.Status, Reason: r.Reason, Steps: r.Steps, Usage: r.Usage, Cost: r.Cost, Attempts: r.Attempts}
		for _, a := range r.Attempts {
			if tree, err := h.Worktrees().Open(a.Session); err == nil {
				trial.copies = append(trial.copies, tree)
			}
		}
		return trial, nil
	}
}

// Command is another program as the agent: a shell command that finds its task
// in $PROMPT. It runs without a sandbox, for at most limit.
func Command(line string, limit time.Duration) Agent {
	return func(ctx context.Context, task Task, dir string) (Trial, error) {
		h, err := host.NewLocal(dir)
		if err != nil {
			return Trial{}, err
		}
		defer h.Close()
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		code, output, err := command.Run(ctx, h, host.Command{Args: []string{"sh", "-c", line}, Dir: dir, Env: []string{"PROMPT=" + task.Prompt}})
		trial := Trial{Status: session.Done, Reason: text.Tail(output, 1000)}
		if ctx.Err() != nil {
			trial.Status, err = session.Limit, nil
		} else if code != 0 {
			trial.Status = session.Failed
		}
		return trial, err
	}
}

// Run tries every task. Only a failure to set a trial up is an error.
func Run(ctx context.Context, c Config) (*Report, error) {
	report := &Report{Trials: make([]Trial, len(c.Tasks)*c.Repeat)}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.Parallel)
	for i := range report.Trials {
		group.Go(func() (err error) {
			if report.Trials[i], err = c.try(ctx, c.Tasks[i/c.Repeat]); err == nil {
				c.Progress(report.Trials[i].String())
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	report.sum()
	return report, nil
}

func (c Config) try(ctx context.Context, task Task) (trial Trial, err error) {
	if err := context.Cause(ctx); err != nil {
		return trial, err
	}
	dir, err := task.SetUp()
	if err != nil {
		return trial, err
	}
	defer func() {
		if trial.Dir == "" {
			for _, tree := range trial.copies {
				_ = tree.Remove(context.WithoutCancel(ctx)) // `hame ps --worktrees` lists one that stays.
			}
			os.RemoveAll(dir)
		}
	}()
	started := time.Now()
	if trial, err = c.Agent(ctx, task, dir); err != nil {
		return trial, fmt.Errorf("%s: %w", task.Name, err)
	}
	trial.Task, trial.Seconds = task.Name, time.Since(started).Seconds()
	passed, output, err := task.Check(ctx, dir, c.Confined)
	if errors.Is(err, context.DeadlineExceeded) {
		output, err = output+"\nThe check ran out of time.", nil
	}
	if trial.Passed = passed; !passed && err == nil {
		if trial.Check = output; c.Keep {
			trial.Dir = dir
		}
	}
	return trial, err
}

func (t Trial) String() string {
	line := fmt.Sprintf("%s %-24s %-7s %5.0fs", map[bool]string{true: "pass", false: "FAIL"}[t.Passed], t.Task, t.Status, t.Seconds)
	if t.Session != "" {
		line += fmt.Sprintf(" %3d steps %7s tokens  %s", t.Steps, narrate.Tokens(t.Usage.Total()), t.Session)
	}
	return line
}

func (r *Report) sum() {
	var passed int
	var tokens, costs, seconds []float64
	for _, t := range r.Trials {
		if tokens, seconds = append(tokens, float64(t.Usage.Total())), append(seconds, t.Seconds); t.Passed {
			passed++
		}
		if t.Cost != nil {
			costs = append(costs, *t.Cost)
		}
	}
	r.Passed, r.Tokens, r.Seconds = stats.NewRate(passed, len(r.Trials)), stats.NewMean(tokens), stats.NewMean(seconds)
	if len(costs) == len(r.Trials) {
		r.Cost = new(stats.NewMean(costs))
	}
}

// Write prints the report for people.
func (r *Report) Write(w io.Writer) {
	for _, t := range r.Trials {
		fmt.Fprintln(w, t, t.Dir)
	}
	fmt.Fprintf(w, "\nPassed   %s\nFor one trial, with 95%% intervals:\n  Time   %.1f ± %.1f s\n", r.Passed, r.Seconds.Mean, r.Seconds.Margin)
	if r.Tokens.Mean > 0 {
		fmt.Fprintf(w, "  Tokens %.0f ± %.0f\n", r.Tokens.Mean, r.Tokens.Margin)
	}
	if r.Cost != nil {
		fmt.Fprintf(w, "  Cost   $%.4f ± %.4f\n", r.Cost.Mean, r.Cost.Margin)
	}
}
