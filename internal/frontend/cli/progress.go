package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// progress shows a headless run as it goes, and then its result.
type progress struct {
	*app
	output  string
	session string
	// live is set where a person watches both outputs, so text can stream.
	live bool

	mu       sync.Mutex
	midLine  bool
	streamed string // of the latest reply
	fresh    bool   // the next text begins a new reply
	calls    narrate.Calls
	// margins number the lines of attempts, by session.
	margins map[string]string
}

func (a *app) newProgress(output string) *progress {
	return &progress{app: a, output: output, margins: map[string]string{}, live: output == "text" && a.stdout.terminal() && a.stderr.terminal()}
}

func (p *progress) observe(u hame.Update) {
	p.mu.Lock()
	defer p.mu.Unlock()
	own := u.Session == p.session
	if u.Delta != nil {
		if p.live && own && u.Delta.Text != "" {
			p.stream(u.Delta.Text)
		}
		return
	}
	if p.output == "jsonl" {
		_ = writeWith(p.stdout, "session", u.Session, u.Event) // stream remembers the failure
	}
	line := p.calls.Line(u.Session, *u.Event)
	switch d := u.Event.Data.(type) {
	case *session.Stored:
		for _, a := range session.AttemptsIn(d) {
			p.margins[a.Session] = fmt.Sprintf("%2d│ ", a.Number)
		}
	case *session.Retried:
		p.fresh = true
	case *session.Replied:
		p.fresh = true
		if own && !p.live && len(d.Message.Calls()) > 0 {
			line = strings.TrimSpace(d.Message.Text())
		}
	}
	if line == "" {
		return
	}
	if !own {
		margin := cmp.Or(p.margins[u.Session], "  │ ")
		line = margin + strings.ReplaceAll(line, "\n", "\n"+margin)
	}
	p.endLine()
	fmt.Fprintln(p.stderr, text.Safe(line))
}

func (p *progress) stream(piece string) {
	if p.fresh {
		p.endLine()
		p.streamed = ""
		p.fresh = false
	}
	p.streamed += piece
	p.midLine = !strings.HasSuffix(piece, "\n")
	fmt.Fprint(p.stdout, text.Safe(piece))
}

func (p *progress) endLine() {
	if p.midLine {
		fmt.Fprintln(p.stdout)
		p.midLine = false
	}
}

// writeWith writes a JSON object as one line, with one more field in front.
func writeWith(w io.Writer, name, value string, object any) error {
	var head, rest strings.Builder
	if err := writeJSON(&rest, object); err != nil {
		return err
	}
	_ = writeJSON(&head, map[string]string{name: value}) // strings always encode
	_, err := io.WriteString(w, strings.TrimSuffix(head.String(), "}\n")+","+rest.String()[1:])
	return err
}

// finish prints the result, and returns the error that gives it its exit code.
func (p *progress) finish(result *hame.Result) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endLine()
	switch answer := result.Text; {
	case p.output == "json":
		err = writeJSON(p.stdout, result)
	case p.output == "jsonl":
		err = writeWith(p.stdout, "type", "result", result)
	case result.Status == session.Done && answer != p.streamed:
		if p.stdout.terminal() {
			answer = text.Safe(answer)
		}
		_, err = fmt.Fprintln(p.stdout, strings.TrimSuffix(answer, "\n"))
	}
	p.say(narrate.Result(result))
	return cmp.Or(err, exitFor(result.Status))
}

// downloadProgress redraws one line on a terminal, and else prints every tenth.
func (a *app) downloadProgress() func(file string, done, total int64) {
	var shown time.Time
	tenth := int64(-1)
	return func(file string, done, total int64) {
		line := fmt.Sprintf("hame: downloading %s: %d of %d MB", text.Line(file, 60), done>>20, total>>20)
		switch now := done * 10 / max(total, 1); {
		case !a.stderr.terminal():
			if now != tenth {
				tenth = now
				fmt.Fprintln(a.stderr, line)
			}
		case done == total:
			fmt.Fprintln(a.stderr, "\r"+line)
		case time.Since(shown) > 200*time.Millisecond:
			shown = time.Now()
			fmt.Fprint(a.stderr, "\r"+line)
		}
	}
}
