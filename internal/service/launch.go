package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/session"
)

// HostCommand is the argument with which Launch starts this program again. The command must call Host.
const HostCommand = "host-session"

// Task is a run to start in the background.
type Task struct {
	// Session is made up if it is empty.
	Session string
	Options harness.Options
	// Message has no text if the session's unfinished run is to go on.
	Message Message
}

// order is a Task on its way to the new process, with the options that are never stored.
type order struct {
	Task
	Dir       string
	Trust     bool
	MCPConfig []string
}

// startup is a line of the new process's answer.
type startup struct {
	Notice  string     `json:",omitempty"`
	Session string     `json:",omitempty"`
	Error   *hostError `json:",omitempty"`
}

// Launch starts a task in a process of its own, which has this one's folder and
// environment. It returns the session's id once the run is on disk.
func Launch(ctx context.Context, task Task, notice func(string)) (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	input, err := json.Marshal(order{task, task.Options.Dir, task.Options.Trust, task.Options.MCPConfig})
	if err != nil {
		return "", err
	}
	cmd := exec.Command(program, HostCommand)
	cmd.Stdin = strings.NewReader(string(input))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", fmt.Errorf("starting the session's process: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })() // It may have ended.
	defer func() { go cmd.Wait() }()
	for lines := json.NewDecoder(output); ; {
		var line startup
		switch err := lines.Decode(&line); {
		case err != nil:
			return "", errors.Join(errors.New("the session's process ended before its run began"), context.Cause(ctx))
		case line.Error != nil:
			return "", line.Error
		case line.Session != "":
			return line.Session, nil
		default:
			notice(line.Notice)
		}
	}
}

// Host is the process that Launch starts. It calls started once it is done with its input
// and output, and returns when the session is idle.
func Host(ctx context.Context, in io.Reader, out io.Writer, config Config, started func()) error {
	notices := &noticeRelay{out: json.NewEncoder(out)}
	h, err := harness.New(harness.Config{Notice: notices.tell})
	if err != nil {
		return notices.finish(nil, err)
	}
	defer h.Close()
	l := NewLocal(h, config)
	a, err := l.begin(ctx, in)
	if err := notices.finish(a, err); err != nil {
		return err
	}
	started()
	l.AwaitDetached(ctx)
	return nil
}

func (l *Local) begin(ctx context.Context, in io.Reader) (*Attached, error) {
	var o order
	if err := json.NewDecoder(in).Decode(&o); err != nil {
		return nil, fmt.Errorf("%s is started by hame, not by hand: %w", HostCommand, err)
	}
	o.Options.Dir = o.Dir
	o.Options.Trust = o.Trust
	o.Options.MCPConfig = o.MCPConfig
	a, err := l.Attach(ctx, o.Session, o.Options)
	if err != nil {
		return nil, err
	}
	if err = a.Start(ctx, o.Message.Input("")); err == nil {
		err = a.Detach(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// Start sends a prompt or, if there is none, goes on with the unfinished run. A session
// that is done and gets no prompt stays as it is.
func (a *Attached) Start(ctx context.Context, in hame.Input) error {
	if strings.TrimSpace(in.Text) != "" || len(in.Attachments) > 0 {
		return a.Send(ctx, in, Prompt)
	}
	err := a.Resume(ctx, in.Schema)
	switch {
	case !errors.Is(err, hame.ErrNoPrompt):
		return err
	case a.State().Run.Seq == 0:
		return fmt.Errorf("%w: session %q does not exist yet, or is empty", err, a.ID())
	}
	return nil
}

// noticeRelay gives notices to whoever started the process and, once they have gone, to the session's log.
type noticeRelay struct {
	mu  sync.Mutex
	out *json.Encoder
	log func(string)
}

func (n *noticeRelay) tell(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.log != nil {
		n.log(message)
	} else {
		_ = n.out.Encode(startup{Notice: message}) // The run does not depend on its starter.
	}
}

func (n *noticeRelay) finish(a *Attached, err error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil {
		_ = n.out.Encode(startup{Error: asHostError(err)})
		return err
	}
	_ = n.out.Encode(startup{Session: a.ID()})
	n.log = func(string) {}
	if o, ok := a.holder.(*owner); ok {
		n.log = func(message string) {
			_ = o.session.Log().Append(context.Background(), session.FromHarness, &session.Noticed{Text: message}) // It may have closed.
		}
	}
	return nil
}
