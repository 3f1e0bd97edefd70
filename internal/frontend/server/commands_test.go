package server_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/client"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestTheDocumentListsWhatIsServed(t *testing.T) {
	s := newSite(t).start()
	if served, documented := s.server.Operations(), s.server.Documented(); !slices.Equal(served, documented) {
		t.Errorf("served:\n%s\ndocumented:\n%s", strings.Join(served, "\n"), strings.Join(documented, "\n"))
	}
}

func TestApproveInspectForkAndRewind(t *testing.T) {
	s := newSite(t, write("a.txt"), llmtest.Say("Written.")).start()
	first := &client.Message{Text: "write it", Attachments: []client.File{{Name: "note.txt", Data: []byte("attached words")}}}
	s.ok(s.Create(s.ctx, client.Create{Name: "a", Mode: "ask", Message: first}))
	q := s.reaches("a", session.Paused).Pending[0]
	if !strings.Contains(q.Preview, "+hello") || exists(s.root+"/a.txt") || !strings.Contains(said(s.model.Requests()[0]), "attached words") {
		t.Fatalf("the question is %+v", q)
	}
	s.refused("not_pending")(s.Answer(s.ctx, "a", "other", session.Answer{Allow: true}))
	s.refused("forbidden")(s.Answer(s.ctx, "a", q.ID, session.Answer{Allow: true, Always: true}))
	s.ok(s.Answer(s.ctx, "a", q.ID, session.Answer{Allow: true}))
	if got := s.reaches("a", session.Done); got.Text != "Written." || !exists(s.root+"/a.txt") {
		t.Fatalf("got %+v", got)
	}
	for path, want := range map[string]string{
		"/healthz": "ok", "/v1/server": s.root, "/v1/openapi.json": "3.1.0", "/v1/sessions": `"status":"done"`, "/v1/sessions/a/steps": `"tool":"write"`,
		"/v1/sessions/a/steps/2": "write it", "/v1/sessions/a/steps/9": "not_found", "/v1/sessions/a/subagents": "[]", "/v1/sessions/a/why?call=" + q.ID: "write",
		"/v1/sessions/a/overview": `"args_item"`, "/v1/sessions/a/items?find=WRITE+IT": `"came":1`, "/v1/sessions/a/items?at=x": "invalid", "/v1/sessions/a/items/x": "not_found",
	} {
		if _, body := s.raw("GET", path, ""); !strings.Contains(body, want) {
			t.Errorf("%s gave %s, without %s", path, body, want)
		}
	}
	ctx := client.WithKey(s.ctx, "once")
	if one, two := s.ok(s.Fork(ctx, "a", 2)), s.ok(s.Fork(ctx, "a", 2)); one.Session != two.Session || one.Steps != 1 {
		t.Errorf("the forks are %+v and %+v", one, two)
	}
	s.must(s.Rewind(ctx, "a", 0))
	seq := s.ok(s.Get(s.ctx, "a")).Seq
	s.must(s.Rewind(ctx, "a", 0))
	if exists(s.root+"/a.txt") || s.ok(s.Get(s.ctx, "a")).Seq != seq {
		t.Error("the rewind did not happen exactly once")
	}
}

func TestSteerFollowUpAndCancel(t *testing.T) {
	g := newGate()
	stuck := newGate()
	s := newSite(t, g.before(llmtest.Say("one")), llmtest.Say("two"), stuck.before(llmtest.Say("never")), llmtest.Say("three")).start()
	s.begin("a", "go")
	<-g.reached
	s.refused("running")(s.Send(s.ctx, "a", client.Message{Text: "again"}))
	s.ok(s.Send(s.ctx, "a", client.Message{Text: "and later", As: "follow_up"}))
	s.ok(s.Send(s.ctx, "a", client.Message{Text: "turn left", As: "steer"}))
	close(g.open)
	<-stuck.reached
	if r := s.model.Requests(); !strings.Contains(said(r[1]), "turn left") || strings.Contains(said(r[1]), "and later") || !strings.Contains(said(r[2]), "and later") {
		t.Errorf("the model saw %q, then %q", said(r[1]), said(r[2]))
	}
	if got := s.ok(s.Cancel(s.ctx, "a")); got.Status != session.Cancelled {
		t.Fatalf("after a cancel it is %s", got.Status)
	}
	s.ok(s.Resume(s.ctx, "a"))
	s.reaches("a", session.Done)
	s.refused("unusable")(s.Resume(s.ctx, "a"))
}

func TestAPausedSessionHoldsNoLockAndCanBeCancelled(t *testing.T) {
	s := newSite(t, write("a.txt"))
	s.config.Options.Mode = "ask"
	s.config.MaxRunning = 1
	s.start().begin("a", "go")
	s.reaches("a", session.Paused)
	s.ok(s.Send(s.ctx, "a", client.Message{Text: "waits too", As: "steer"}))
	log, err := session.Open(s.ctx, s.harness.Store(), "a")
	s.must(err)
	s.must(log.Close())
	if got := s.ok(s.Cancel(s.ctx, "a")); got.Status != session.Cancelled || len(got.Pending) != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestNoMessageIsStranded(t *testing.T) {
	s := newSite(t)
	s.model = llmtest.Func(llmtest.Say("ok"))
	s.unchecked = true
	s.start().begin("a", "go")
	for i := range 40 {
		text := fmt.Sprintf("message %d.", i)
		s.ok(s.Send(s.ctx, "a", client.Message{Text: text, As: []string{"steer", "follow_up"}[i/2%2]}))
		if i%2 == 1 {
			got := s.reaches("a", session.Done)
			requests := s.model.Requests()
			if got.Queued > 0 || !strings.Contains(said(requests[len(requests)-1]), text) {
				t.Fatalf("%s was not read", text)
			}
		}
	}
}

func TestAMessageOutlivesAFailedRunAndWaitsForAPerson(t *testing.T) {
	g := newGate()
	s := newSite(t, g.before(llmtest.Fail(errors.New("broken"))), llmtest.Say("mended"), llmtest.Say("read")).start()
	s.begin("a", "go")
	<-g.reached
	s.ok(s.Send(s.ctx, "a", client.Message{Text: "just in time", As: "follow_up"}))
	close(g.open)
	if got := s.reaches("a", session.Failed); got.Cause != session.CauseError || got.Queue[0].Text != "just in time" {
		t.Errorf("got %+v", got)
	}
	s.ok(s.Resume(s.ctx, "a"))
	if got := s.reaches("a", session.Done); got.Text != "read" {
		t.Errorf("got %+v", got)
	}
}

func TestKeysHoldAcrossARestart(t *testing.T) {
	s := newSite(t, llmtest.Say("one"), llmtest.Say("two")).start()
	create := client.WithKey(s.ctx, "k1")
	send := client.WithKey(s.ctx, "k2")
	first := client.Create{Message: &client.Message{Text: "go"}}
	id := s.ok(s.Create(create, first)).Session
	s.reaches(id, session.Done)
	s.ok(s.Send(send, id, client.Message{Text: "more"}))
	seq := s.reaches(id, session.Done).Seq
	s.local.Drain(s.ctx)
	s.start()
	if again := s.ok(s.Create(create, first)); again.Session != id || s.ok(s.Send(send, id, client.Message{Text: "more"})).Seq != seq {
		t.Error("a repeat did something")
	}
	s.refused("key_reused")(s.Send(send, id, client.Message{Text: "other"}))
	s.refused("key_reused")(s.Create(create, client.Create{}))
	s.refused("exists")(s.Create(s.ctx, client.Create{Name: id}))
}

func TestRunningSessionsAreBounded(t *testing.T) {
	g := newGate()
	s := newSite(t, g.before(llmtest.Say("one")), llmtest.Say("two"))
	s.config.MaxRunning = 1
	s.start().begin("a", "go")
	<-g.reached
	refusal := s.refused("full")(s.Create(s.ctx, client.Create{Name: "b", Message: &client.Message{Text: "go"}}))
	if refusal.Status != 429 || refusal.RetryAfter == 0 {
		t.Errorf("got %+v", refusal)
	}
	s.ok(s.Cancel(s.ctx, "a"))
	s.begin("b", "go")
}

func TestStreamsHaveDeltasInPlaceAndResumeExactly(t *testing.T) {
	s := newSite(t, llmtest.Say("three small words")).start()
	s.ok(s.Create(s.ctx, client.Create{Name: "a"}))
	var seq int64
	var streamed string
	for u, err := range s.Watch(s.ctx, "a", 0) {
		s.must(err)
		if u.Delta != nil {
			streamed += u.Delta.Text
			continue
		}
		seq++
		if u.Event.Seq != seq {
			t.Fatalf("event %d came in place of %d", u.Event.Seq, seq)
		}
		if seq == 1 {
			s.ok(s.Send(s.ctx, "a", client.Message{Text: "go"}))
		}
		if kind := u.Event.Data.Type(); kind == "replied" && streamed != "three small words" {
			t.Errorf("the deltas before the reply were %q", streamed)
		} else if kind == "ended" {
			break
		}
	}
	_, body := s.raw("GET", "/v1/sessions/a/events?follow=false&after=1", "", "Last-Event-ID", "4")
	if !strings.HasPrefix(body, "id: 5\n") || strings.Count(body, "\ndata: ") != int(seq-4) {
		t.Errorf("the stream after event 4 of %d is %.200s", seq, body)
	}
}

func TestASlowReaderHoldsUpNothing(t *testing.T) {
	s := newSite(t)
	s.model = llmtest.Func(llmtest.Say(strings.Repeat("word ", 2000)))
	s.start().ok(s.Create(s.ctx, client.Create{Name: "a"}))
	_, stop := s.local.Subscribe("a") // and never reads
	defer stop()
	s.ok(s.Send(s.ctx, "a", client.Message{Text: "go"}))
	s.reaches("a", session.Done)
}

func TestBackgroundJobsKeepTheSessionOpenUntilADrain(t *testing.T) {
	s := newSite(t, llmtest.Call("bash", args{"command": "sleep 60", "background": true}), llmtest.Say("started"))
	s.config.Options.Mode = "full"
	s.start().begin("a", "go")
	s.reaches("a", session.Done)
	s.ok(s.Cancel(s.ctx, "a")) // returns only once the run has been put to rest
	if _, err := session.Open(s.ctx, s.harness.Store(), "a"); !errors.Is(err, session.ErrBusy) {
		t.Fatalf("the session was closed under its job: %v", err)
	}
	s.local.Drain(s.ctx)
	log, err := session.Open(s.ctx, s.harness.Store(), "a")
	s.must(err)
	log.Close()
}

func TestADrainFinishesCallsAndTheNextServerGoesOn(t *testing.T) {
	g := newGate()
	s := newSite(t, llmtest.Call("slow", nil), llmtest.Say("finished"))
	s.tools = append(s.tools, tool("slow", g.pass))
	s.config.Options.Allow = []string{"slow"}
	s.start().begin("ours", "go")
	<-g.reached
	theirs, err := s.harness.Open(s.ctx, "theirs", harness.Options{Dir: s.root})
	s.must(err)
	s.must(errors.Join(theirs.Start(s.ctx, hame.Input{Text: "from a terminal"}), theirs.Close()))
	drained := make(chan struct{})
	go func() {
		s.local.Drain(s.ctx)
		close(drained)
	}()
	for err == nil {
		_, err = s.Create(s.ctx, client.Create{})
	}
	s.refused("draining")(nil, err)
	close(g.open)
	<-drained
	if got := s.ok(s.Get(s.ctx, "ours")); got.Status != session.Running || got.Steps != 1 {
		t.Fatalf("after the drain: %+v", got)
	}
	seq := s.ok(s.Get(s.ctx, "theirs")).Seq
	s.must(s.start().local.Recover(context.Background()))
	s.reaches("ours", session.Done)
	if len(g.reached) > 0 || !strings.Contains(said(s.model.Requests()[1]), "slow finished") || s.ok(s.Get(s.ctx, "theirs")).Seq != seq {
		t.Error("the call ran twice or was cut short, or a terminal's run was taken over")
	}
}

func hasTool(req *llm.Request, name string) bool {
	return slices.ContainsFunc(req.Tools, func(t llm.Tool) bool { return t.Name == name })
}
