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

// shell runs the user's own command, shows it like a call, and tells the model.
func (m *model) shell(command string) {
	if command == "" {
		m.note("Put a command after the !, as in !git status.")
		return
	}
	const id = "!"
	s := m.session
	show := func(d session.Data) { m.box.observe(hame.Update{Session: s.ID(), Event: &session.Event{Data: d}}) }
	args, _ := json.Marshal(map[string]string{"command": command})
	show(&session.Decided{Call: id, Tool: id, Args: args})
	show(&session.CallStarted{Call: id})
	m.begin("Running", func(ctx context.Context) func() {
		began := time.Now()
		out := &tail{show: func(piece string) {
			m.box.observe(hame.Update{Session: s.ID(), Delta: &hame.Delta{Call: id, Output: piece}})
		}}
		err := runShell(ctx, command, s.Dirs().Start, out)
		output := out.String()
		outcome := session.CallOK
		if err != nil {
			output = strings.TrimPrefix(output+"\n["+err.Error()+"]", "\n")
			outcome = session.CallFailed
		}
		if ctx.Err() != nil {
			outcome = session.CallInterrupted
		}
		show(&session.CallEnded{Call: id, Outcome: outcome, Parts: []llm.Part{llm.Text(output)}, Took: time.Since(began)})
		note := m.vault().Mask("The user ran a command themselves:\n$ " + command + "\n" + cmp.Or(output, "[no output]"))
		err = s.Note(m.ctx, session.FromTool.Named("shell"), "shell", note)
		return func() { m.check(err) }
	})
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
