// Package storetest checks that a session.Store keeps its promises.
package storetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Run runs the suite. open returns an empty store for each test. The tests of
// optional methods that the store lacks are skipped.
func Run(t *testing.T, open func(t *testing.T) session.Store) {
	for name, test := range map[string]func(subject){
		"reads back from any place": readsBack,
		"appends on a known head":   knownHead,
		"lets one racer win":        oneWinner,
		"keeps bytes":               keepsBytes,
		"names what is missing":     missing,
		"lists":                     lists,
		"forks outlive the source":  forks,
		"watches with no gap":       watches,
		"keeps a fold":              keepsFold,
	} {
		t.Run(name, func(t *testing.T) { test(subject{t, t.Context(), open(t)}) })
	}
}

type subject struct {
	*testing.T
	ctx   context.Context
	store session.Store
}

func events(head int64, data ...session.Data) []session.Event {
	all := make([]session.Event, len(data))
	for i, d := range data {
		all[i] = session.Event{Seq: head + int64(i) + 1, Time: time.Now().UTC().Truncate(time.Microsecond), Origin: session.FromUser, Data: d}
	}
	return all
}

func notice(text string) session.Data { return &session.Noticed{Text: text} }

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) fails(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func (s subject) add(id string, head int64, data ...session.Data) {
	s.Helper()
	s.must(s.append(id, head, events(head, data...)))
}

// append holds the lock meanwhile, as a session.Log does.
func (s subject) append(id string, head int64, events []session.Event) error {
	unlock, err := session.Lock(s.ctx, s.store, id)
	if err != nil {
		return err
	}
	defer unlock()
	return s.store.Append(s.ctx, id, head, events)
}

// needs skips the rest of a test if err says that the store lacks a method.
func (s subject) needs(err error) {
	s.Helper()
	if errors.Is(err, errors.ErrUnsupported) {
		s.Skip(err)
	}
	s.must(err)
}

func (s subject) create(id string, data ...session.Data) {
	s.Helper()
	s.add(id, 0, append([]session.Data{&session.Created{Format: session.Format}}, data...)...)
}

func (s subject) read(id string, after int64) (all []session.Event) {
	s.Helper()
	for e, err := range s.store.Read(s.ctx, id, after) {
		s.must(err)
		all = append(all, e)
	}
	return all
}

// has checks the session's notices, each by its first letter.
func (s subject) has(id, want string) {
	s.Helper()
	got := ""
	for _, e := range s.read(id, 0) {
		if n, ok := e.Data.(*session.Noticed); ok {
			got += n.Text[:1]
		}
	}
	if got != want {
		s.Fatalf("%s has %q, want %q", id, got, want)
	}
}

func readsBack(s subject) {
	var data []session.Data
	for i := range 999 {
		data = append(data, notice(strings.Repeat("x", i+1)))
	}
	s.create("a", data...)
	for _, after := range []int64{0, 1, 317, 500, 998, 999, 1000, 5000} {
		got := s.read("a", after)
		if len(got) != int(max(1000-after, 0)) || (len(got) > 0 && got[0].Seq != after+1) {
			s.Fatalf("after %d: got %d events", after, len(got))
		}
	}
}

func knownHead(s subject) {
	s.fails(s.append("a", 1, events(1, notice("x"))), session.ErrConflict)
	s.create("a", notice("a"))
	for _, head := range []int64{0, 1, 3} {
		s.fails(s.append("a", head, events(head, notice("x"))), session.ErrConflict)
	}
	s.has("a", "a")
}

func oneWinner(s subject) {
	s.create("a")
	unlock, err := session.Lock(s.ctx, s.store, "a")
	s.must(err)
	defer unlock()
	var won atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if s.store.Append(s.ctx, "a", 1, events(1, notice("x"), notice("y"))) == nil {
				won.Add(1)
			}
		})
	}
	racers.Wait()
	if won.Load() != 1 {
		s.Fatalf("%d appends won", won.Load())
	}
	s.has("a", "xy")
}

// keepsBytes matters because requests are rebuilt from what is read back.
func keepsBytes(s subject) {
	written := events(0,
		&session.Created{Format: session.Format},
		&session.Proposed{Call: llm.Call{ID: "c", Args: json.RawMessage(`{"z":"<&>\u0000","a":1.50}`)}},
		&session.Queued{Parts: []llm.Part{llm.Text("\x00 é\n"), llm.Image("image/png", make([]byte, 1<<20))}},
		&session.Unknown{Name: "from_the_future", Raw: json.RawMessage(`{"b":2,"a":[1]}`)},
	)
	s.must(s.append("a", 0, written))
	read := s.read("a", 0)
	for i, e := range written {
		want, _ := e.MarshalJSON()
		got, _ := read[i].MarshalJSON()
		if string(got) != string(want) {
			s.Fatalf("got %.300s\nwant %.300s", got, want)
		}
	}
}

func missing(s subject) {
	_, err := session.Load(s.ctx, s.store, "none")
	s.fails(err, session.ErrNotFound)
	s.fails(session.Fork(s.ctx, s.store, "none", 1, "b"), session.ErrNotFound)
	s.fails(session.Wait(s.ctx, s.store, "none", 0), session.ErrNotFound)
	if err := session.Remove(s.ctx, s.store, "none"); !errors.Is(err, errors.ErrUnsupported) {
		s.fails(err, session.ErrNotFound)
	}
}

func lists(s subject) {
	s.create("a", &session.Queued{Parts: []llm.Part{llm.Text("Fix\nit")}}, &session.Started{})
	s.create("b")
	last := events(3, &session.Ended{Status: session.Paused})
	last[0].Time = last[0].Time.Add(time.Hour)
	s.must(s.append("a", 3, last))
	all, err := session.List(s.ctx, s.store)
	s.needs(err)
	got := ""
	for _, one := range all {
		got += fmt.Sprintf("%s %s %q %d;", one.ID, one.Status, one.Title, one.Seq)
	}
	if want := `a paused "Fix it" 4;b idle "" 1;`; got != want {
		s.Fatalf("got %s, want %s", got, want)
	}
}

func forks(s subject) {
	s.create("a", notice(strings.Repeat("a", 1<<20)), notice("b"), notice("c"))
	s.must(session.Fork(s.ctx, s.store, "a", 3, "b"))
	s.add("b", 4, notice("d"))
	s.add("a", 4, notice("e"))
	s.must(session.Fork(s.ctx, s.store, "b", 5, "c"))
	s.must(session.Fork(s.ctx, s.store, "b", 2, "d"))
	s.fails(session.Fork(s.ctx, s.store, "a", 2, "b"), session.ErrExists)
	if session.Fork(s.ctx, s.store, "a", 99, "e") == nil {
		s.Fatal("forked from beyond the end")
	}
	s.has("a", "abce")
	s.has("c", "abd")
	s.needs(session.Remove(s.ctx, s.store, "a"))
	s.has("b", "abd")
	s.must(session.Remove(s.ctx, s.store, "b"))
	s.create("a", notice("z"))
	s.has("c", "abd")
	s.has("d", "a")
	s.has("a", "z")
}

func watches(s subject) {
	s.create("a")
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for head := int64(1); head < 50; head++ {
			if err := s.append("a", head, events(head, notice("x"))); err != nil {
				s.Error(err)
			}
		}
	})
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	next := int64(1)
	for e, err := range session.Watch(ctx, s.store, "a", 0) {
		if next > 50 {
			s.fails(err, context.Canceled)
			return
		}
		s.must(err)
		if e.Seq != next {
			s.Fatalf("got event %d, want %d", e.Seq, next)
		}
		next++
		if next > 50 {
			cancel()
		}
	}
}

func keepsFold(s subject) {
	cache, ok := s.store.(session.FoldCache)
	if !ok {
		s.Skip("the store is no session.FoldCache")
	}
	s.create("a")
	for _, want := range []string{"", "one", "two"} {
		if want != "" {
			s.must(cache.SaveFold(s.ctx, "a", []byte(want)))
		}
		got, err := cache.LoadFold(s.ctx, "a")
		s.must(err)
		if string(got) != want {
			s.Fatalf("got %q, want %q", got, want)
		}
	}
}
