package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	maxJobs = 64
	// newsBytes is how much of a job's last output comes with the news of its end.
	newsBytes = 2000
	// jobsName is where a session stores its jobList.
	jobsName = "tool/jobs"
)

// jobList is what a session has been told of its jobs. It outlasts the jobs themselves.
type jobList struct {
	// Last keeps a number from being used again after a resume.
	Last int
	// Open has the command of each job whose end the model has not heard of.
	Open map[int]string `json:",omitempty"`
}

func listOf(state *session.State) (list jobList) {
	state.Value(jobsName, &list)
	return list
}

func editList(s *hame.Session, edit func(*jobList)) error {
	return s.Log().Update(context.Background(), session.FromHarness, func(state *session.State) ([]session.Data, error) {
		list := listOf(state)
		edit(&list)
		value, err := json.Marshal(list)
		return []session.Data{&session.Stored{Name: jobsName, Value: value}}, err
	})
}

// jobs are those of one Shell, which a session shares with its subagents.
type jobs struct {
	closed atomic.Bool

	mu   sync.Mutex
	all  map[int]*job
	last int
}

// Job is a command that goes on after its call.
type Job struct {
	ID      int
	Command string
	Started time.Time
	Running bool
	// Outside is set if it was let out of the sandbox.
	Outside bool
}

// Jobs lists them, oldest first. Those that have ended stay until there are 64.
func (s *Shell) Jobs() (all []Job) {
	for _, j := range s.jobs.list() {
		all = append(all, Job{j.id, j.command, j.started, !isClosed(j.ended), j.unwatched})
	}
	return all
}

// Release ends the wait of each call that waits for a command. The commands go on as
// jobs, with no timeout.
func (s *Shell) Release() error {
	if !s.jobs.hasRoom() {
		return fmt.Errorf("%d jobs are running already; stop one first", maxJobs)
	}
	for err := errors.New("no command is being waited for"); ; err = nil {
		select {
		case s.release <- struct{}{}:
		default:
			return err
		}
	}
}

// Kill ends a job. The model hears of that as of any job's end.
func (s *Shell) Kill(id int) error {
	j, err := s.jobs.find(id)
	if err == nil && !isClosed(j.ended) {
		j.stop(context.Background())
	}
	return err
}

// Unread returns the end of the output of a job that the model has not had yet.
func (s *Shell) Unread(id int) string {
	j, err := s.jobs.find(id)
	if err != nil {
		return ""
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.output.ending() + j.unreadScreen()
}

func (t *jobs) list() []*job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(maps.Values(t.all), func(a, b *job) int { return a.id - b.id })
}

func (t *jobs) find(id int) (*job, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if j := t.all[id]; j != nil {
		return j, nil
	}
	return nil, fmt.Errorf("there is no job %d; jobs end when hame exits", id)
}

// hasRoom forgets the oldest job that has ended, if it has to.
func (t *jobs) hasRoom() bool {
	all := t.list()
	if len(all) < maxJobs {
		return true
	}
	i := slices.IndexFunc(all, func(j *job) bool { return isClosed(j.ended) })
	if i < 0 {
		return false
	}
	all[i].forget()
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.all, all[i].id)
	return true
}

// stopAll is for an exit, so it gives each job only a moment.
func (t *jobs) stopAll() {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	var stopping sync.WaitGroup
	for _, j := range t.list() {
		if !isClosed(j.ended) {
			stopping.Go(func() { j.stop(over) })
		}
	}
	stopping.Wait()
}

// adopt gives a job its number, and has the user told of its end.
func (t *jobs) adopt(run *hame.Run, j *job) error {
	t.mu.Lock()
	if run != nil {
		j.owner = run.Session()
	}
	for s := j.owner; s != nil; s = s.Parent() {
		t.last = max(t.last, listOf(s.State()).Last)
	}
	t.last++
	j.id = t.last
	if t.all == nil {
		t.all = map[int]*job{}
	}
	t.all[j.id] = j
	t.mu.Unlock()
	if run == nil {
		return nil
	}
	go t.tellUser(j)
	return j.enlist()
}

// enlist records that the model has heard of a job.
func (j *job) enlist() error {
	return editList(j.owner, func(list *jobList) {
		list.Last = max(list.Last, j.id)
		if list.Open == nil {
			list.Open = map[int]string{}
		}
		list.Open[j.id] = j.label()
	})
}

func (t *jobs) tellUser(j *job) {
	<-j.ended
	if t.closed.Load() || j.attended.Load() > 0 || j.settled.Load() {
		return
	}
	top := topSession(j.owner)
	// If the session has been closed, there is nobody to tell.
	if top.Log().Append(context.Background(), session.FromHarness, &session.Noticed{Text: j.ending()}) == nil {
		top.Log().Flush()
	}
}

func topSession(s *hame.Session) *hame.Session {
	for s.Parent() != nil {
		s = s.Parent()
	}
	return s
}

// settle records that the model knows of a job's end.
func (j *job) settle(run *hame.Run) error {
	if j.settled.Swap(true) || run == nil {
		return nil
	}
	return editList(run.Session(), func(list *jobList) { delete(list.Open, j.id) })
}

// Middleware tells the model, before its next step, of jobs that have ended, with their
// last output, of those that were lost when hame exited, and of those that outlived a rewind.
func (s *Shell) Middleware() hame.Middleware {
	return hame.Middleware{Name: "jobs", BeforeModel: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
		var lost []string
		open := listOf(r.State()).Open
		for _, id := range slices.Sorted(maps.Keys(open)) {
			j, err := s.jobs.find(id)
			switch {
			case err != nil:
				lost = append(lost, fmt.Sprintf("job %d (%s)", id, open[id]))
			case !isClosed(j.ended):
				continue
			case !j.settled.Load():
				if err := tellModel(ctx, r, j); err != nil {
					return session.Continue, err
				}
			}
			if err := editList(r.Session(), func(list *jobList) { delete(list.Open, id) }); err != nil {
				return session.Continue, err
			}
		}
		return session.Continue, errors.Join(tellLost(r, lost), s.jobs.tellRewound(r, open))
	}}
}

// tellRewound names the running jobs whose start a rewind has taken from the conversation.
// Otherwise the model would meet a port that is in use, and never hear of their end.
func (t *jobs) tellRewound(r *hame.Run, known map[int]string) error {
	for _, j := range t.list() {
		_, told := known[j.id]
		if told || j.owner == nil || j.owner.ID() != r.Session().ID() || isClosed(j.ended) || j.settled.Load() {
			continue
		}
		news := fmt.Sprintf("Job %d, from steps that the user has rewound, is still running: %s", j.id, j.label())
		if err := errors.Join(r.Note("job", news), j.enlist()); err != nil {
			return err
		}
	}
	return nil
}

// tellModel gets the output with a call, so that it is judged and masked like any other.
func tellModel(ctx context.Context, r *hame.Run, j *job) error {
	out := hame.Output{Origin: session.FromTool.Named("bash")}
	if j.hasUnread() {
		var err error
		if out, err = r.CallTool(ctx, "bash", map[string]int{"job": j.id, "max_bytes": newsBytes}); err != nil {
			return err
		}
	}
	j.settled.Store(true)
	news := llm.Text(strings.TrimSpace(j.ending() + "\n" + out.Text))
	return r.Session().Log().Append(ctx, out.Origin, &session.Noted{Topic: "job", Parts: []llm.Part{news}})
}

func tellLost(r *hame.Run, lost []string) error {
	if lost == nil {
		return nil
	}
	news := fmt.Sprintf("hame has restarted, so %s no longer running: %s.", areOrIs(len(lost)), strings.Join(lost, ", "))
	return errors.Join(r.Notice(news), r.Note("job", news+" Start again what you still need."))
}

func areOrIs(n int) string {
	if n == 1 {
		return "this job is"
	}
	return "these jobs are"
}

func (j *job) label() string { return text.Line(j.command, 80) }

// ending says how a job that has ended did.
func (j *job) ending() string {
	if j.orphans || j.err != nil {
		return fmt.Sprintf("Job %d has ended: %s", j.id, j.label())
	}
	return fmt.Sprintf("Job %d ended with exit status %d: %s", j.id, j.exit.Code, j.label())
}
