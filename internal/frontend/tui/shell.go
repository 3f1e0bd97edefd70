package tui

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/frontend/tui/style"
	"github.com/hame/hame/internal/process/child"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// maxShellOutput is how much of the end of a command's output is kept.
const maxShellOutput = 16 << 10

// shells are the user's own commands, which run beside any work.
type shells struct {
	started, running int
	cancels          []context.CancelFunc
	// untold is what the model has yet to hear of them.
	untold []string
}

// stop reports whether any was running.
func (s *shells) stop() bool {
	all := s.cancels
	s.cancels = nil
	for _, cancel := range all {
		cancel()
	}
	return len(all) > 0
}

// shell runs the user's own command, and shows it like a call.
func (m *model) shell(command string) {
	s := m.session
	switch {
	case command == "":
		m.note("Put a command after the !, as in !git status.")
		return
	case s == nil:
		m.early = append(m.early, func() { m.shell(command) })
		return
	}
	ctx, cancel := context.WithCancel(m.ctx)
	m.shells.started++
	m.shells.running++
	m.shells.cancels = append(m.shells.cancels, cancel)
	id := fmt.Sprint("!", m.shells.started)
	args, _ := json.Marshal(map[string]string{"command": command})
	m.log.Begin(id, args)
	vault := m.vault()
	m.spawn(func() func() {
		defer cancel()
		end := runShown(ctx, command, s.Dirs().Start, func(piece string) {
			m.box.observe(hame.Update{Session: s.ID(), Delta: &hame.Delta{Call: id, Output: piece}})
		})
		end.Call = id
		note := vault.Mask("The user ran a command themselves:\n$ " + command + "\n" + cmp.Or(llm.JoinText(end.Parts), "[no output]"))
		return func() {
			m.follow(hame.Update{Session: m.log.Session, Event: &session.Event{Data: end}})
			m.shells.untold = append(m.shells.untold, note)
			m.shells.running--
			if m.shells.running == 0 {
				m.shells.cancels = nil
			}
		}
	})
}

// tellOfCommands waits while a request may be under way: a note logged then would stand
// before a reply that never saw it.
func (m *model) tellOfCommands() {
	if len(m.shells.untold) == 0 || m.job != nil && !(m.running() && m.log.Calling()) {
		return
	}
	for _, note := range m.shells.untold {
		m.check(m.session.Note(m.ctx, session.FromTool.Named("shell"), "shell", note))
	}
	m.shells.untold = nil
}

func runShown(ctx context.Context, command, dir string, show func(string)) *session.CallEnded {
	began := time.Now()
	out := &tail{show: show}
	err := runShell(ctx, command, dir, out)
	output := out.String()
	outcome := session.CallOK
	if err != nil {
		output = strings.TrimPrefix(output+"\n["+err.Error()+"]", "\n")
		outcome = session.CallFailed
	}
	if ctx.Err() != nil {
		outcome = session.CallInterrupted
	}
	return &session.CallEnded{Outcome: outcome, Parts: []llm.Part{llm.Text(output)}, Took: time.Since(began)}
}

func runShell(ctx context.Context, command, dir string, out io.Writer) error {
	var group child.Group
	defer group.Close()
	args := []string{"sh", "-c", `exec "$0" -c "$1" 2>&1 </dev/null`, cmp.Or(os.Getenv("SHELL"), "sh"), command}
	p, err := group.Start(ctx, host.Command{Args: args, Dir: dir, Outside: true})
	if err != nil {
		return err
	}
	defer p.Close()
	go func() {
		select {
		case <-ctx.Done():
		case <-p.Done:
		}
		_ = p.Kill() // it may be over; what it left behind would hold the pipe open
		_ = p.Stdout.SetReadDeadline(time.Now().Add(time.Second))
	}()
	_, _ = io.Copy(out, p.Stdout) // ends with the pipe, or at the deadline
	<-p.Done
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if p.Code != 0 {
		return fmt.Errorf("exit status %d", p.Code)
	}
	return nil
}

// tail shows what is written to it, and keeps the end.
type tail struct {
	show  func(string)
	kept  string
	total int
}

func (t *tail) Write(p []byte) (int, error) {
	t.show(string(p))
	t.kept = text.Tail(t.kept+string(p), maxShellOutput)
	t.total += len(p)
	return len(p), nil
}

func (t *tail) String() string {
	output := strings.TrimRight(style.Clean(t.kept), "\n")
	if left := t.total - len(t.kept); left > 0 {
		output = fmt.Sprintf("[the first %d bytes are left out]\n%s", left, output)
	}
	return output
}
