package attempts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	// winnerKey has the number of the first attempt that passed.
	winnerKey = "winner"
	// roundKey counts how often the run has stopped with no winner applied. Each round has calls of its own.
	roundKey = "round"
)

var errOvertaken = errors.New("another attempt passed first")

// contest is the attempts of one session, while this process works on them.
type contest struct {
	Config
	r     *hame.Run
	round int
	// decided ends when an attempt has passed and the others are to stop.
	decided context.Context
	decide  context.CancelCauseFunc
	// turn is held by the attempt that has a local model, whose server takes one request at a time.
	turn chan struct{}

	mu sync.Mutex
	// active counts the attempts that neither wait for an answer nor have ended.
	active int
	// stalled ends when none is active, so that the run pauses.
	stalled context.Context
	stall   context.CancelFunc
}

func newContest(config Config, r *hame.Run) *contest {
	c := &contest{Config: config, r: r, active: len(config.Models), turn: make(chan struct{}, 1)}
	r.Get(roundKey, &c.round)
	c.decided, c.decide = context.WithCancelCause(context.Background())
	c.stalled, c.stall = context.WithCancel(context.Background())
	return c
}

// callID is that of a first call for an attempt, after which its session is named. It has the
// run's number, or a task after a rewind would find the sessions of the one before.
func (c *contest) callID(name string, number int) string {
	return fmt.Sprintf("%s_%d_%d", name, number, c.r.State().Run.Seq)
}

func (c *contest) sessionOf(number int) string {
	return hame.SubagentID(c.r.Session().ID(), c.callID("attempt", number))
}

func (c *contest) step(name string, number int, args any) session.Proposed {
	encoded, _ := json.Marshal(args) // plain data
	id := c.callID(name, number)
	if c.round > 0 {
		id += fmt.Sprint("_", c.round)
	}
	return session.Proposed{Call: llm.Call{ID: id, Name: name, Args: encoded}, Step: id}
}

// begin lists the attempts, unless that is done. A fork has its source's list, and begins anew.
func (c *contest) begin() error {
	state := c.r.State()
	made := state.Attempts()
	if made != nil && made[0].Session == c.sessionOf(1) {
		return nil
	}
	if made != nil {
		c.round++
	}
	var table session.Attempts
	for i, model := range c.Models {
		table = append(table, session.Attempt{Run: state.Run.Seq, Number: i + 1, Session: c.sessionOf(i + 1), Model: model.Info().Name(), Status: session.Idle})
	}
	if err := errors.Join(c.r.Set(roundKey, c.round), c.r.Set(winnerKey, 0), c.r.Set(heardKey, lastMessage(state))); err != nil {
		return err
	}
	return c.r.Append(table.Stored())
}

// firstToPass returns its number, or 0.
func (c *contest) firstToPass() (number int) {
	c.r.Get(winnerKey, &number)
	return number
}

// run returns when all attempts have ended, or those that are left all wait for a person.
func (c *contest) run(ctx context.Context) error {
	defer c.decide(nil)
	defer c.stall()
	if err := c.begin(); err != nil {
		return err
	}
	if c.firstToPass() > 0 && !c.Compare {
		c.decide(errOvertaken)
	}
	errs := make([]error, len(c.Models))
	var all sync.WaitGroup
	for i := range c.Models {
		all.Go(func() { errs[i] = c.follow(ctx, i+1) })
	}
	all.Wait()
	return cmp.Or(errs...)
}

// follow takes one attempt to its end. While others work, its questions do not hold them up.
func (c *contest) follow(ctx context.Context, number int) error {
	step := c.step("attempt", number, label{fmt.Sprintf("%d of %d, on %s", number, len(c.Models), c.Models[number-1].Info().Name())})
	waits := func(state *session.State) bool {
		call, _ := state.Call(step.ID)
		return call.Result == nil && call.Waits()
	}
	for {
		_, err := c.r.RunStep(ctx, step, c.tool(number))
		c.count(-1)
		if err == nil || !waits(c.r.State()) {
			return err
		}
		waiting, cancel := context.WithCancel(ctx)
		stopDecided := context.AfterFunc(c.decided, cancel)
		stopStalled := context.AfterFunc(c.stalled, cancel)
		_, _ = c.r.Session().Log().Await(waiting, func(state *session.State) bool { return !waits(state) }) // What ended it is asked below.
		stopDecided()
		stopStalled()
		cancel()
		if c.decided.Err() != nil {
			c.dismissQuestions(ctx, step.ID)
		}
		if ctx.Err() != nil || waits(c.r.State()) {
			return err
		}
		c.count(1)
	}
}

func (c *contest) count(change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active += change
	if c.active == 0 {
		c.stall()
	}
}

func (c *contest) dismissQuestions(ctx context.Context, id string) {
	// If the log fails, the run's end reports that.
	_ = c.r.Session().Log().Update(ctx, session.FromHarness, func(state *session.State) (answers []session.Data, _ error) {
		call, _ := state.Call(id)
		for _, q := range call.Questions {
			if q.Answer == nil {
				answers = append(answers, &session.Answered{ID: q.ID, Answer: session.Answer{Text: errOvertaken.Error()}})
			}
		}
		return answers, nil
	})
}

type label struct {
	Name string `json:"name"`
}

func (c *contest) tool(number int) hame.Tool {
	tool := hame.NewTool("attempt", "", func(ctx context.Context, call *hame.Call, _ label) (hame.Output, error) {
		first := *call
		first.ID = c.callID("attempt", number)
		return c.attempt(ctx, &first, number)
	})
	tool.Parallel = true
	tool.Repeatable = true
	tool.Access = func(*hame.Call) ([]session.Access, error) {
		return []session.Access{{Kind: session.Delegate, Target: "main"}}, nil
	}
	return tool
}

func (c *contest) attempt(run context.Context, call *hame.Call, number int) (hame.Output, error) {
	ctx, cancel := context.WithCancelCause(run)
	defer cancel(nil)
	defer context.AfterFunc(c.decided, func() { cancel(errOvertaken) })()
	row := c.r.State().Attempts()[number-1]
	agent := *c.Main
	agent.Model = c.Models[number-1]
	agent.Gates = nil // They come down from the caller.
	agent.Budget = session.Budget{}
	if agent.Model.Info().Provider == "local" {
		release := c.takeTurn(ctx)
		defer release()
		agent.Budget = c.share()
	}
	if c.decided.Err() != nil && row.Status == session.Idle {
		return hame.Output{Text: "It was not needed."}, nil
	}
	if run.Err() != nil {
		return hame.Output{}, context.Cause(run)
	}
	if c.decided.Err() != nil {
		cancel(errOvertaken)
	}
	tree, err := c.OpenWorktree(run, call)
	if err != nil {
		return hame.Output{}, err
	}
	defer tree.Release()
	agent.Place = tree.Place
	result, state, err := c.work(ctx, call, &agent, row)
	if result == nil {
		return hame.Output{}, err
	}
	if result.Status != session.Running {
		if err := c.settle(context.WithoutCancel(ctx), row, result, tree); err != nil {
			return hame.Output{}, err
		}
	}
	if result.Status == session.Cancelled && run.Err() == nil {
		return hame.Output{Text: "It was stopped, since " + errOvertaken.Error() + ".", Details: map[string]any{"session": row.Session, "summary": "stopped"}}, nil
	}
	out, err := call.Report(result, state)
	if out.Failed {
		out.Text = "It did not pass: " + result.Reason // A subagent's account would say to resume it.
	}
	return out, err
}

func (c *contest) takeTurn(ctx context.Context) (release func()) {
	select {
	case c.turn <- struct{}{}:
		return func() { <-c.turn }
	case <-ctx.Done():
		return func() {}
	}
}

// share keeps an attempt that has the model to itself from using up the budget of those after it.
func (c *contest) share() session.Budget {
	all := c.r.State().Run.Budget
	n := len(c.Models)
	part := func(whole int) int { return (max(whole, 0) + n - 1) / n }
	return session.Budget{Steps: part(all.Steps), Tokens: part(all.Tokens), Time: all.Time / time.Duration(n)}
}

func (c *contest) work(ctx context.Context, call *hame.Call, agent *hame.Agent, row session.Attempt) (*hame.Result, *session.State, error) {
	child, err := call.Subagent(context.WithoutCancel(ctx), agent)
	if err != nil {
		return nil, nil, err
	}
	defer child.Close()
	if child.State().Run.Status == session.Done {
		return child.Result(nil), child.State(), nil
	}
	var in hame.Input
	if child.State().Run.Seq == 0 {
		in = task(c.r.State())
		if err := errors.Join(child.Create(ctx), c.Prepare(ctx, child), passMentions(ctx, c.r.State(), child)); err != nil {
			return nil, nil, err
		}
	}
	row.Status = session.Running
	if err := c.record(ctx, row); err != nil {
		return nil, nil, err
	}
	result, err := child.Run(ctx, in)
	return result, child.State(), err
}

// settle records how an attempt stands, and whether it is the first to pass.
func (c *contest) settle(ctx context.Context, row session.Attempt, result *hame.Result, tree *subagents.Worktree) error {
	changes, err := tree.Changes(ctx, false)
	if err != nil {
		return err
	}
	row.Status = result.Status
	row.Reason = result.Reason
	row.Steps = result.Total.Steps
	row.Cost = result.Total.Cost
	row.Changes = len(changes)
	row.Tests = changedTests(changes, c.Verify, tree.Dir())
	if err := c.record(ctx, row); err != nil {
		return err
	}
	if over := result.Status == session.Done || errors.Is(context.Cause(c.decided), errOvertaken); over && len(changes) == 0 {
		tree.Release()
		tree.RemoveIfApplied(ctx)
	}
	if result.Status != session.Done {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.firstToPass() == 0 {
		err = c.r.Set(winnerKey, row.Number)
	}
	if !c.Compare {
		c.decide(errOvertaken)
	}
	return err
}

func (c *contest) record(ctx context.Context, row session.Attempt) error {
	return c.r.Session().Log().Update(ctx, session.FromHarness, func(state *session.State) ([]session.Data, error) {
		table := slices.Clone(state.Attempts())
		table[row.Number-1] = row
		return []session.Data{table.Stored()}, nil
	})
}
