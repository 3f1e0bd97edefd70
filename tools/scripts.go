package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/internal/process/callpipe"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// A turn's inner calls stay in the session's state until it ends, so they have bounds.
const (
	maxScriptCalls = 2000
	maxScriptBytes = 256 << 20
	maxScriptDepth = 3
)

// scriptCalls is what a command has done with `hame call` since it was last reported.
type scriptCalls struct {
	mu                 sync.Mutex
	count, failed, cut int
	bytes              int
	masked             bool
	firstFailure       string
	// origin is that of the first result that a stranger wrote. It stays, since the
	// command may print that at any time.
	origin session.Origin
}

// offerCalls lets a command use `hame call`. One that is let out of a sandbox cannot:
// its PATH would have a folder that confined commands write.
func (s *Shell) offerCalls(c *hame.Call, j *job, cmd *host.Command) {
	sandbox, ok := s.host.(interface{ Lifted() bool })
	if c.Run == nil || s.letOut(c) && !(ok && sandbox.Lifted()) {
		return
	}
	caller, err := s.calls.Caller()
	if err != nil {
		return // Most commands do without, and the others say that hame is not found.
	}
	j.caller = caller
	path := os.Getenv("PATH")
	for _, pair := range cmd.Env {
		if given, ok := strings.CutPrefix(pair, "PATH="); ok {
			path = given
		}
	}
	cmd.Env = append(append(cmd.Env, caller.Env...), "PATH="+caller.Bin+":"+path)
}

// serve carries out one call of the job's. An error stops the run.
func (j *job) serve(ctx context.Context, c *hame.Call, request *callpipe.Request) error {
	call, err := request.Call()
	if err == nil {
		err = j.calls.admit(c)
	}
	if err != nil {
		request.Answer("hame call: "+err.Error(), true)
		return nil
	}
	ctx, args := secrets.Conceal(ctx, fromFolder(j.host, c.Run, call))
	out, err := c.Run.CallForProgram(ctx, call.Tool, args)
	if err != nil {
		request.Answer("hame call: "+err.Error(), true)
		return err
	}
	j.calls.record(call.Tool, out)
	request.Answer(out.Text, out.Failed)
	return nil
}

// fromFolder returns a call's arguments with its path starting in the script's folder,
// as that of any other program would.
func fromFolder(h host.Host, run *hame.Run, call callpipe.Call) json.RawMessage {
	name := map[string]string{"read": "path", "write": "path", "edit": "path", "search": "path", "symbol": "path", patchName: "dir", "bash": "workdir"}[call.Tool]
	tools := run.Setup().Tools
	i := slices.IndexFunc(tools, func(t hame.Tool) bool { return t.Name == call.Tool })
	if dir, _ := h.Resolve(call.Dir); name == "" || i < 0 || tools[i].Translate == nil || dir == h.Dirs().Start {
		return call.Args
	}
	args, err := tools[i].Translate(call.Args)
	var fields map[string]json.RawMessage
	if err != nil || json.Unmarshal(args, &fields) != nil || fields == nil || fields["job"] != nil {
		return call.Args // The call itself says what is wrong.
	}
	var path string
	if fields[name] != nil && json.Unmarshal(fields[name], &path) != nil || filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return call.Args
	}
	fields[name], _ = json.Marshal(strings.TrimSuffix(call.Dir+"/"+path, "/"))
	args, _ = json.Marshal(fields)
	return args
}

func (s *scriptCalls) admit(c *hame.Call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	side := c.Run.State().Side
	switch {
	case len(side) >= maxScriptCalls || s.bytes > maxScriptBytes:
		return fmt.Errorf("one step may make %d calls, with %d MB of results; do the rest in another", maxScriptCalls, maxScriptBytes>>20)
	case depth(side, c.ID) >= maxScriptDepth:
		return fmt.Errorf("calls may nest only %d deep", maxScriptDepth)
	}
	return nil
}

// depth counts the calls around an inner one.
func depth(side []session.CallState, id string) int {
	i := slices.IndexFunc(side, func(c session.CallState) bool { return c.ID == id })
	if i < 0 {
		return 0
	}
	return 1 + depth(side, side[i].Caller)
}

func (s *scriptCalls) record(tool string, out hame.Output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	s.bytes += len(out.Text)
	if s.origin == "" && out.Origin.Outside() {
		s.origin = out.Origin
	}
	s.masked = s.masked || len(secrets.StandIns(out.Text)) > 0
	if out.Clipped {
		s.cut++
	}
	if out.Failed {
		s.failed++
	}
	if out.Failed && s.failed == 1 {
		s.firstFailure = text.Line(tool+": "+out.Text, 300)
	}
}

func (s *scriptCalls) made() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count > 0
}

// take names what a pipe in the script may have hidden, and starts afresh. Of a script
// that has not come to its end, it also says how far it got.
func (s *scriptCalls) take(ended bool) (notes []string, origin session.Origin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed > 0 {
		notes = append(notes, fmt.Sprintf("hame call failed %d of %s. The first was %s", s.failed, text.Count(s.count, "time"), s.firstFailure))
	} else if !ended && s.count > 0 {
		notes = append(notes, fmt.Sprintf("hame call has run %s.", text.Count(s.count, "time")))
	}
	if s.cut > 0 {
		notes = append(notes, fmt.Sprintf("hame call gave %s that the tool had cut.", text.Count(s.cut, "result")))
	}
	if s.masked {
		notes = append(notes, "hame call gave stand-ins for secrets. Only the file tools turn those back, so do not save that output with the shell.")
	}
	s.masked = false
	s.count = 0
	s.failed = 0
	s.cut = 0
	s.bytes = 0
	return notes, s.origin
}
