package hame_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// scripted answers by how many replies the request holds, so that it goes on
// rightly from any cut. Each call has a word of its own.
func scripted(seed uint64) *llmtest.Model {
	return llmtest.Func(func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		var step uint64
		for _, m := range req.Messages {
			if m.Role == llm.RoleAssistant {
				step++
			}
		}
		if step >= 4 {
			return llmtest.Say("Done.")(ctx, req)
		}
		random := rand.New(rand.NewPCG(seed, step))
		var calls []llm.Call
		for i := range 1 + random.IntN(3) {
			name := []string{"say", "say", "look", "helper", "nonesuch"}[random.IntN(5)]
			kind := []string{"", "", "ask", "bad"}[random.IntN(4)]
			c := call("call_0", name, fmt.Sprintf("w%d.%d%s", step, i, kind))
			if name == "helper" {
				c.Args = bytes.Replace(c.Args, []byte("word"), []byte("prompt"), 1)
			}
			calls = append(calls, c)
		}
		return llmtest.Calls(calls...)(ctx, req)
	})
}

// crashFixture calls effect whenever a command takes effect.
func crashFixture(t *testing.T, seed uint64, dir string, effect func(word string)) *fixture {
	f := setUp(t)
	f.use(scripted(seed))
	f.store = unsynced{session.NewFiles(dir)}
	change := hame.Func("say", "", func(_ context.Context, in word) (string, error) {
		effect(in.Word)
		return "said", nil
	})
	look := hame.Func("look", "", func(_ context.Context, in word) (string, error) { return in.Word, nil })
	look.ReadOnly = true
	helper := &hame.Agent{Model: llmtest.Func(llmtest.Say("Helped."))}
	f.agent.Tools = []hame.Tool{change, look, helper.Tool("helper", "")}
	f.agent.Gates = []hame.Gate{gate(session.Ask, "ask"), gate(session.Deny, "bad")}
	return f
}

// unsynced spares the test thousands of syncs.
type unsynced struct{ *session.Files }

func (unsynced) Sync(context.Context, string) error { return nil }

// finish approves everything until the run is done.
func (f *fixture) finish(prompt string) {
	s := f.open()
	defer s.Close()
	for in := (hame.Input{Text: prompt}); ; in.Text = "" {
		result, err := s.Run(f.Context(), in)
		if errors.Is(err, hame.ErrNoPrompt) {
			result, err = s.Run(f.Context(), hame.Input{Text: "Go."})
		}
		if err == nil {
			break
		} else if result == nil || len(result.Pending) == 0 {
			f.Fatalf("got %+v, %v", result, err)
		}
		if err := s.Answer(f.Context(), result.Pending[0].ID, session.Answer{Allow: true}); err != nil {
			f.Fatal(err)
		}
	}
	for _, req := range f.model.Requests() {
		checkRequest(f.T, req)
	}
}

// Cut the log after any event, or inside one: the run resumes with valid
// requests, and no command that had taken effect by then runs again.
func TestAnyCutResumesAndNoCommandRunsTwice(t *testing.T) {
	unknown := 0
	for seed := range uint64(3) {
		dir := t.TempDir()
		path := filepath.Join(dir, "test", "log.jsonl")
		ranAt := map[string]int{} // the log's size when each command took effect
		crashFixture(t, seed, dir, func(w string) {
			log, _ := os.ReadFile(path)
			ranAt[w] = len(log)
		}).finish("Go.")
		whole, _ := os.ReadFile(path)
		for cut := range whole {
			torn := cut > 20 && whole[cut-20] == '\n'
			if !torn && (cut == 0 || whole[cut-1] != '\n') {
				continue
			}
			if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, whole[:cut], 0o600)); err != nil {
				t.Fatal(err)
			}
			var again []string
			f := crashFixture(t, seed, dir, func(w string) {
				if at, ran := ranAt[w]; (ran && at <= cut) || slices.Contains(again, w) || strings.Contains(w, "bad") {
					t.Errorf("seed %d, cut %d: %s ran twice, or against a rule", seed, cut, w)
				}
				again = append(again, w)
			})
			f.finish([]string{"", "", "Go on."}[cut%3])
			if len(f.model.Requests()) > 0 && strings.Contains(f.sent(), "outcome of this call is unknown") {
				unknown++
			}
		}
	}
	if unknown == 0 {
		t.Fatal("no cut fell inside a command")
	}
}

// failing is a disk that is full from the nth append on, and that notes syncs.
type failing struct {
	session.Store
	room   int
	synced bool
}

func (s *failing) Append(ctx context.Context, id string, head int64, events []session.Event) error {
	s.room--
	if s.room < 0 {
		return errors.New("no space left on device")
	}
	s.synced = false
	return s.Store.Append(ctx, id, head, events)
}

func (s *failing) Sync(context.Context, string) error {
	s.synced = true
	return nil
}

func TestFullDiskStopsTheRunBeforeAnyUnloggedEffect(t *testing.T) {
	for room := 2; ; room++ {
		f := setUp(t)
		disk := &failing{Store: f.store, room: room}
		f.store = disk
		f.use(scripted(1))
		f.agent.Tools[0] = hame.Func("say", "", func(_ context.Context, in word) (string, error) {
			if !disk.synced || strings.Contains(f.ran.String(), in.Word) {
				t.Errorf("room %d: %s ran unsynced, or twice", room, in.Word)
			}
			f.ran.add(in.Word)
			return "said", nil
		})
		result, err := f.open().Run(t.Context(), hame.Input{Text: "Go."})
		if err == nil {
			if f.ran.String() == "" {
				t.Fatal("the script ran no command")
			}
			return
		}
		f.inOrder(string(result.Status)+result.Reason, "failed", "no space")
		disk.room = 1 << 30
		f.run("", session.Done)
	}
}
