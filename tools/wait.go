package tools

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/process/callpipe"
	"github.com/hame/hame/session"
)

// waiting says what a call waits for. The first to come ends it.
type waiting struct {
	done  chan struct{}
	limit time.Duration
	// kills is set if the command will not outlive the limit.
	kills bool
	until *regexp.Regexp
	// typed is input whose echo must not count as a match.
	typed string
	quiet quiet
	// release ends the wait when it gets a value.
	release chan struct{}
}

// quiet is how long a terminal must be silent: when it shows a prompt, and when its
// cursor is at the start of a line. Zero waits on.
type quiet struct{ atPrompt, atLineStart time.Duration }

// quietFor trusts a model that gave a timeout to expect slow work. One that only
// watches is not woken by each short pause in a line of progress.
func quietFor(timed, watching bool) quiet {
	switch {
	case timed && watching:
		return quiet{atPrompt: 3 * time.Second}
	case timed:
		return quiet{atPrompt: 300 * time.Millisecond}
	}
	return quiet{atPrompt: 300 * time.Millisecond, atLineStart: 3 * time.Second}
}

// reason is why a wait ended.
type reason int

const (
	timedOut reason = iota
	finished
	matched
	wentQuiet
	// released: the user would not wait.
	released
)

// wait shows output as it comes, and carries out the job's calls of `hame call`.
func (j *job) wait(ctx context.Context, c *hame.Call, w waiting) (reason, error) {
	var requests chan *callpipe.Request
	if c.Run != nil {
		j.output.show(c.Progress)
		defer j.output.show(nil)
	}
	if c.Run != nil && j.caller != nil {
		requests = j.caller.Requests
	}
	match, stop := j.watch(w)
	defer stop()
	deadline := time.Now().Add(w.limit)
	limit := time.NewTimer(w.limit)
	defer limit.Stop()
	var silence <-chan time.Time
	if w.typed != "" || j.terminal != nil && (j.id == 0 || j.hasUnread()) {
		silence = j.silence(w.quiet)
	}
	for !isClosed(w.done) {
		select {
		case <-w.done:
		case <-match:
			return matched, nil
		case <-j.drawn:
			silence = j.silence(w.quiet)
		case <-w.release:
			return released, nil
		case <-silence:
			return wentQuiet, nil
		case request := <-requests:
			var err error
			if deadline, err = j.serveBy(ctx, c, request, deadline, w.kills); err != nil || time.Now().After(deadline) {
				return timedOut, err
			}
			limit.Reset(time.Until(deadline))
		case <-limit.C:
			return timedOut, nil
		case <-ctx.Done():
			return timedOut, ctx.Err()
		}
	}
	return finished, nil
}

// serveBy serves one call, and returns the deadline, which stands still while a person
// is asked. With kills, the call is interrupted at that deadline.
func (j *job) serveBy(ctx context.Context, c *hame.Call, request *callpipe.Request, deadline time.Time, kills bool) (time.Time, error) {
	const tick = 100 * time.Millisecond
	inner, interrupt := context.WithCancel(ctx)
	defer interrupt()
	served := make(chan error, 1)
	go func() { served <- j.serve(inner, c, request) }()
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for {
		select {
		case err := <-served:
			if inner.Err() != nil {
				err = ctx.Err()
			}
			return deadline, err
		case now := <-ticks.C:
			if asksPerson(c.Run.Session()) {
				deadline = deadline.Add(tick)
			} else if kills && now.After(deadline) {
				interrupt()
			}
		}
	}
}

func asksPerson(s *hame.Session) bool {
	return slices.ContainsFunc(topSession(s).State().Live, func(q session.Question) bool { return q.Answer == nil })
}

// pollTime doubles with each poll that finds a job silent, so that waiting takes few steps.
func (j *job) pollTime() time.Duration {
	const doublings = 5
	j.mu.Lock()
	defer j.mu.Unlock()
	j.polls++
	return defaultPoll << min(j.polls-1, doublings)
}

// silence returns a channel that fires if the terminal stays as it is, or nil.
func (j *job) silence(q quiet) <-chan time.Time {
	after := q.atLineStart
	if j.terminal.Prompts() {
		after = q.atPrompt
	}
	if after == 0 {
		return nil
	}
	return time.After(after)
}

const howToWait = "Ending your turn does not wait for it; job with a long timeout does."

// reportRunning tells the model of a job that goes on.
func (j *job) reportRunning(ctx context.Context, c *hame.Call, why reason, w waiting, first bool, notes []string) hame.Output {
	status := j.status(why, first)
	advice := j.advice(why, w)
	if advice != "" {
		status += " " + advice
	}
	out := j.report(ctx, c, false, append(notes, status)...)
	if advice != "" {
		out.Details = details{Advice: advice}
	}
	return out
}

func (j *job) status(why reason, first bool) string {
	note := fmt.Sprintf("Job %d is still running", j.id)
	if first {
		note = fmt.Sprintf("It goes on as job %d", j.id)
	}
	// The age also keeps a patient wait from looking like a loop.
	if age := time.Since(j.started); why == timedOut && age >= time.Second {
		note += fmt.Sprintf(", after %v", age.Round(time.Second))
	}
	return note + "."
}

// advice tells the model what to do about a job that goes on, or is "".
func (j *job) advice(why reason, w waiting) string {
	var all []string
	switch {
	case why == released:
		all = append(all, "The user sent it to the background: go on with other work, and you will be told when it ends.")
	case why == timedOut && w.until != nil:
		all = append(all, fmt.Sprintf("Nothing matched until in %v.", w.limit))
		if j.terminal == nil && !j.hasUnread() {
			all = append(all, "Some programs hold their output back unless they have a tty.")
		}
	case why == timedOut && j.terminal == nil:
		all = append(all, howToWait)
	}
	if j.caller != nil && (len(j.caller.Requests) > 0 || j.calls.made()) {
		all = append(all, "Its hame calls are served only while you wait for it.")
	}
	return strings.Join(all, " ")
}
