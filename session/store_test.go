package session_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
	"github.com/hame/hame/session/storetest"
)

func TestMemory(t *testing.T) {
	storetest.Run(t, func(*testing.T) session.Store { return &session.Memory{} })
}

func TestFiles(t *testing.T) {
	storetest.Run(t, func(t *testing.T) session.Store { return session.NewFiles(t.TempDir()) })
}

// wrapper has only the two methods that a store needs.
type wrapper struct{ session.Store }

// unwrapping passes on the optional methods of the store inside it.
type unwrapping struct{ session.Store }

func (u unwrapping) Unwrap() session.Store { return u.Store }

func TestAStoreThatOnlyAppendsAndReads(t *testing.T) {
	storetest.Run(t, func(*testing.T) session.Store { return wrapper{&session.Memory{}} })
}

func TestAWrappedFileStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) session.Store { return unwrapping{unwrapping{session.NewFiles(t.TempDir())}} })
}

func TestAWrapperKeepsTheLockOrIsRefused(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	defer must(session.Open(ctx, unwrapping{session.NewFiles(dir)}, "a")).Close()
	if _, err := session.Open(ctx, unwrapping{session.NewFiles(dir)}, "a"); !errors.Is(err, session.ErrBusy) {
		t.Errorf("a second writer: %v", err)
	}
	unlocked := must(session.Open(ctx, wrapper{session.NewFiles(dir)}, "b"))
	err := unlocked.Append(ctx, session.FromHarness, &session.Created{})
	if err == nil || !strings.Contains(err.Error(), "Unwrap") {
		t.Errorf("a wrapper that hides the lock: %v", err)
	}
}

func TestAWrapperDoesNotLeakTheConversationThroughTheFoldCache(t *testing.T) {
	files := session.NewFiles(t.TempDir())
	write(t, unwrapping{files}, "a", steps(200)...)
	if fold := must(files.LoadFold(t.Context(), "a")); fold != nil {
		t.Error("the fold went around the wrapper")
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// write opens a session, creating it if need be, and adds events.
func write(t testing.TB, store session.Store, id string, data ...session.Data) {
	log := must(session.Open(t.Context(), store, id))
	defer log.Close()
	if log.State().Seq == 0 {
		check(log.Append(t.Context(), session.FromHarness, &session.Created{Format: session.Format}))
	}
	check(log.Append(t.Context(), session.FromModel, data...))
}

func note(text string) session.Data {
	return &session.Noted{Topic: "test", Parts: []llm.Part{llm.Text(text)}}
}

func texts(state *session.State) string {
	var all []string
	for _, item := range state.Items {
		all = append(all, item.Message.Text())
	}
	return strings.Join(all, " ")
}

func TestSecondWriterIsRefusedUntilTheFirstLetsGo(t *testing.T) {
	dir := t.TempDir()
	first := must(session.Open(t.Context(), session.NewFiles(dir), "a"))
	if _, err := session.Open(t.Context(), session.NewFiles(dir), "a"); !errors.Is(err, session.ErrBusy) {
		t.Fatalf("second open: %v", err)
	}
	check(first.Close())
	write(t, session.NewFiles(dir), "a", note("mine"))
}

func TestTornRecordIsTheOnlyLoss(t *testing.T) {
	for _, tail := range []string{`{"seq":3,"time":"20`, "\x00\x00\x00\x00\n", `{"seq":3,"type":"noticed"}`, strings.Repeat("x", 100_000)} {
		store := session.NewFiles(t.TempDir())
		write(t, store, "a", note("one"))
		whole := must(os.ReadFile(store.Path("a")))
		check(os.WriteFile(store.Path("a"), append(whole, tail...), 0o600))
		write(t, store, "a", note("two"))
		write(t, store, "a", note("three"))
		if got := texts(must(session.Load(t.Context(), store, "a"))); got != "one two three" {
			t.Errorf("after %.20q: %q", tail, got)
		}
	}
}

func TestDamageInTheMiddleIsNamedAndLeftAlone(t *testing.T) {
	store := session.NewFiles(t.TempDir())
	write(t, store, "a", note("one"), note("two"), note("three"))
	damaged := strings.Replace(string(must(os.ReadFile(store.Path("a")))), `"two"`, `"tw`, 1)
	check(os.WriteFile(store.Path("a"), []byte(damaged), 0o600))
	_, err := session.Open(t.Context(), store, "a")
	if err == nil || !strings.Contains(err.Error(), "damaged at event 3") || string(must(os.ReadFile(store.Path("a")))) != damaged {
		t.Fatalf("got %v", err)
	}
}

func TestLargePayloadsAndForksAreNotCopied(t *testing.T) {
	dir := t.TempDir()
	store := session.NewFiles(dir)
	write(t, store, "a", note(strings.Repeat("x", 1<<20)), note("secret"))
	check(session.Fork(t.Context(), store, "a", 2, "b"))
	for _, id := range []string{"a", "b"} {
		if info := must(os.Stat(store.Path(id))); info.Size() > 1000 || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %d bytes, mode %v", id, info.Size(), info.Mode())
		}
	}
	blobs := must(filepath.Glob(dir + "/*/blobs/*"))
	if len(blobs) != 2 || !os.SameFile(must(os.Stat(blobs[0])), must(os.Stat(blobs[1]))) {
		t.Errorf("blobs are not shared: %v", blobs)
	}
	check(store.Remove(t.Context(), "a"))
	if kept := must(os.ReadFile(dir + "/b/base-2.jsonl")); strings.Contains(string(kept), "secret") {
		t.Error("what followed the fork outlived its session")
	}
}

func TestDeadOwnerIsListedAsInterrupted(t *testing.T) {
	store := session.NewFiles(t.TempDir())
	write(t, store, "a", &session.Started{})
	if got := must(store.List(t.Context()))[0].Status; got != session.Interrupted {
		t.Errorf("without an owner: %s", got)
	}
	defer must(session.Open(t.Context(), store, "a")).Close()
	if got := must(store.List(t.Context()))[0].Status; got != session.Running {
		t.Errorf("with an owner: %s", got)
	}
}

func TestSavedFoldIsUsedAndCanBeRebuilt(t *testing.T) {
	dir := t.TempDir()
	store := session.NewFiles(dir)
	write(t, store, "a", steps(200)...)
	write(t, store, "a", note("last"))
	want := texts(must(session.LoadAt(t.Context(), store, "a", 802)))
	fold := must(os.ReadFile(dir + "/a/fold.bin"))
	log := must(os.ReadFile(store.Path("a")))

	check(os.WriteFile(store.Path("a"), []byte(strings.Replace(string(log), "output 1", "output \n", 1)), 0o600))
	if texts(must(session.Load(t.Context(), store, "a"))) != want {
		t.Error("the saved fold differs from the log")
	}
	check(os.WriteFile(store.Path("a"), log, 0o600))
	fold[len(fold)/2]++
	check(os.WriteFile(dir+"/a/fold.bin", fold, 0o600))
	if texts(must(session.Load(t.Context(), store, "a"))) != want {
		t.Error("a damaged fold was not rebuilt")
	}
}

func TestLaterFormatIsRefusedWithTheWayOut(t *testing.T) {
	store := &session.Memory{}
	check(store.Append(t.Context(), "a", 0, []session.Event{{Seq: 1, Data: &session.Created{Format: session.Format + 1}}}))
	if _, err := session.Load(t.Context(), store, "a"); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Fatal(err)
	}
}

func TestWriterTakesInMessagesButIsFencedByAnotherWorker(t *testing.T) {
	store := &session.Memory{}
	ctx := t.Context()
	write(t, store, "a")
	worker := must(session.Open(ctx, store, "a"))
	write(t, store, "a", &session.Queued{Parts: []llm.Part{llm.Text("hello")}})
	check(worker.Append(ctx, session.FromHarness, note("one")))
	if len(worker.State().Queue) != 1 {
		t.Error("the queued message was not taken in")
	}
	write(t, store, "a", note("rival"))
	if err := worker.Append(ctx, session.FromHarness, note("two")); !errors.Is(err, session.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestNamesCannotLeaveTheStore(t *testing.T) {
	for _, id := range []string{"../x", "a/b", ".", "..", "a\nb", strings.Repeat("x", 300)} {
		if _, err := session.Open(t.Context(), session.NewFiles(t.TempDir()), id); err == nil {
			t.Errorf("%q was accepted", id)
		}
	}
}

// steps returns the events of n steps of one call each.
func steps(n int) (data []session.Data) {
	for i := range n {
		id := fmt.Sprint("call_", i)
		call := llm.Part{Kind: llm.KindCall, Call: &llm.Call{ID: id, Name: "bash", Args: []byte(`{"command":"go test ./..."}`)}}
		data = append(data,
			&session.Replied{Reply: llm.Reply{Message: &llm.Message{Role: llm.RoleAssistant, Model: "a/b", Parts: []llm.Part{call}}}},
			&session.Passed{Point: session.AfterModel},
			&session.CallStarted{Call: id},
			&session.CallEnded{Call: id, Outcome: session.CallOK, Parts: []llm.Part{llm.Text(fmt.Sprint("output ", i))}})
	}
	return data
}

func FuzzLogFile(f *testing.F) {
	f.Add(`{"seq":1,"type":"created","data":{"format":1}}` + "\n" + `{"seq":2,"type":"replied"}` + "\n" + `{"seq":3,"type":"rewound","data":{"to":1}}` + "\n")
	f.Add(`{"seq":1,"type":"compacted","data":{"drop":[1],"replace":[{"seq":1}]}}` + "\n" + `{"seq":2,"type":"answered"}`)
	f.Fuzz(func(t *testing.T, content string) {
		store := session.NewFiles(t.TempDir())
		check(os.MkdirAll(filepath.Dir(store.Path("a")), 0o700))
		check(os.WriteFile(store.Path("a"), []byte(content), 0o600))
		if state, err := session.Load(t.Context(), store, "a"); err == nil {
			session.Next(state) // must not panic
			if session.Project(state, session.Edit{}).Messages[0].Role != llm.RoleUser {
				t.Fatal("the request does not begin with the user")
			}
		}
	})
}

func BenchmarkOpen10000Steps(b *testing.B) {
	store := session.NewFiles(b.TempDir())
	write(b, store, "a", steps(10_000)...)
	for b.Loop() {
		check(must(session.Open(b.Context(), store, "a")).Close())
	}
}

func BenchmarkList10000(b *testing.B) {
	store := session.NewFiles(b.TempDir())
	for i := range 10_000 {
		write(b, store, fmt.Sprint(i), &session.Started{}, &session.Ended{Status: session.Done})
	}
	for b.Loop() {
		must(store.List(b.Context()))
	}
}
