package session_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame/session"
)

// testdata/mixed.jsonl has three lines as the first release wrote them, and then two with
// checksums. It never changes.
func mixedLog() []byte { return must(os.ReadFile("testdata/mixed.jsonl")) }

// storeOf returns a store whose session "a" has that log.
func storeOf(t testing.TB, log []byte) *session.Files {
	store := session.NewFiles(t.TempDir())
	check(os.MkdirAll(filepath.Dir(store.Path("a")), 0o700))
	check(os.WriteFile(store.Path("a"), log, 0o600))
	return store
}

// soundLog returns a log whose notes are "one two three four".
func soundLog(t testing.TB) []byte {
	store := session.NewFiles(t.TempDir())
	write(t, store, "a", note("one"), note("two"), note("three"), note("four"))
	return must(os.ReadFile(store.Path("a")))
}

// events returns a session's events as JSON, up to the first error.
func events(t testing.TB, store session.Store, id string) (all []string, _ error) {
	for e, err := range store.Read(t.Context(), id, 0) {
		if err != nil {
			return all, err
		}
		all = append(all, string(must(json.Marshal(e))))
	}
	return all, nil
}

func stripped(line []byte) []byte {
	return regexp.MustCompile(`,"crc32":"\w+"`).ReplaceAll(line, nil)
}

func TestReleasesMayTakeTurnsAtALog(t *testing.T) {
	older := `{"seq":6,"time":"2026-01-02T03:04:05Z","type":"noted","origin":"model","data":{"parts":[{"kind":"text","text":"five"}]}}` + "\n"
	store := storeOf(t, append(mixedLog(), older...))
	write(t, store, "a", note("six"), note("seven"))
	check(session.Fork(t.Context(), store, "a", 6, "b"))
	write(t, store, "b", note("other"))
	for id, want := range map[string]string{"a": "one two three four five six seven", "b": "one two three four five other"} {
		if got := texts(must(session.Load(t.Context(), store, id))); got != want {
			t.Errorf("%s: %q", id, got)
		}
	}
}

func TestDamageThatStillParsesIsNamedAndRepaired(t *testing.T) {
	replace := func(i int, old, new string) func([][]byte) [][]byte {
		return func(lines [][]byte) [][]byte {
			lines[i] = bytes.Replace(lines[i], []byte(old), []byte(new), 1)
			return lines
		}
	}
	for name, c := range map[string]struct {
		damage         func(lines [][]byte) [][]byte
		line           int
		cause, remains string
	}{
		"a word":           {replace(2, "two", "too"), 3, "checksum does not match", "one too three four"},
		"the last line":    {replace(4, "four", "for"), 5, "checksum does not match", "one two three for"},
		"its syntax":       {replace(4, `"four"`, `"four`), 5, "checksum does not match", "one two three"},
		"a number":         {replace(4, `"seq":5`, `"seq":2`), 5, "checksum does not match", "one two three four"},
		"the checksum":     {replace(2, `"crc32":"`, `"crc32":"0`), 3, "checksum does not match", "one two three four"},
		"its name":         {replace(2, "crc32", "crc33"), 3, "lost its checksum", "one two three four"},
		"by a script":      {replace(4, `"crc32":`, `"crc32": `), 5, "checksum does not match", "one two three four"},
		"stripped":         {func(l [][]byte) [][]byte { return slices.Replace(l, 2, 3, stripped(l[2])) }, 3, "lost its checksum", "one two three four"},
		"a line removed":   {func(l [][]byte) [][]byte { return slices.Delete(l, 2, 3) }, 3, "found event 4", "one three four"},
		"a line repeated":  {func(l [][]byte) [][]byte { return slices.Insert(l, 2, l[2]) }, 4, "found event 3", "one two three four"},
		"the last twice":   {func(l [][]byte) [][]byte { return slices.Insert(l, 4, l[4]) }, 6, "found event 5", "one two three four"},
		"two lines traded": {func(l [][]byte) [][]byte { return slices.Replace(l, 3, 5, l[4], l[3]) }, 4, "found event 5", "one two three four"},
	} {
		t.Run(name, func(t *testing.T) {
			damaged := bytes.Join(c.damage(slices.Collect(bytes.Lines(soundLog(t)))), nil)
			store := storeOf(t, damaged)
			_, err := session.Open(t.Context(), store, "a")
			for _, want := range []string{store.Path("a"), fmt.Sprintf("on line %d:", c.line), c.cause, "`hame sessions repair a`"} {
				if !strings.Contains(fmt.Sprint(err), want) {
					t.Errorf("%q is not in: %v", want, err)
				}
			}
			must(store.Repair(t.Context(), "a"))
			kept := must(filepath.Glob(store.Path("a") + ".damaged-*"))
			if !bytes.Equal(must(os.ReadFile(kept[0])), damaged) {
				t.Error("the damaged file was not kept as it was")
			}
			write(t, store, "a", note("more"))
			if got := texts(must(session.Load(t.Context(), store, "a"))); got != c.remains+" more" {
				t.Errorf("repaired: %q", got)
			}
		})
	}
}

func TestAForkIsRepairedApartFromItsSource(t *testing.T) {
	log := soundLog(t)
	store := storeOf(t, log)
	check(session.Fork(t.Context(), store, "a", 2, "before"))
	check(session.Fork(t.Context(), store, "a", 3, "after"))
	write(t, store, "after", note("own"))
	check(os.WriteFile(store.Path("a"), bytes.Replace(log, []byte("two"), []byte("too"), 1), 0o600))
	if report := must(store.Repair(t.Context(), "before")); report != nil {
		t.Errorf("a fork from before the damage: %q", report)
	}
	if _, err := session.Load(t.Context(), store, "after"); !strings.Contains(fmt.Sprint(err), "base-3.jsonl is damaged at event 3") {
		t.Errorf("a fork from after it: %v", err)
	}
	check(store.Remove(t.Context(), "a"))
	must(store.Repair(t.Context(), "after"))
	if got := texts(must(session.Load(t.Context(), store, "after"))); got != "one too own" {
		t.Errorf("repaired: %q", got)
	}
}

func TestARepairLeavesNoCallOpenToRunAgain(t *testing.T) {
	whole := session.NewFiles(t.TempDir())
	write(t, whole, "a", append(steps(3), &session.Noticed{})...)
	lines := slices.Collect(bytes.Lines(must(os.ReadFile(whole.Path("a")))))
	for lost := 1; lost < len(lines)-1; lost++ {
		store := storeOf(t, bytes.Join(slices.Delete(slices.Clone(lines), lost, lost+1), nil))
		must(store.Repair(t.Context(), "a"))
		open := 0
		for _, item := range must(session.Load(t.Context(), store, "a")).Items {
			open += len(item.Message.Calls())
			if item.Message.CallID != "" {
				open--
			}
		}
		if open != 0 {
			t.Errorf("without line %d, %d calls have no result", lost+1, open)
		}
	}
}

// checkOneChangedByte holds that the reader gives the events that were written, or an error.
// Only the last line may go unseen, and only if a crash could have left it so.
func checkOneChangedByte(t *testing.T, store *session.Files, log []byte, want []string, at int, to byte) {
	changed := slices.Clone(log)
	changed[at] = to
	check(os.WriteFile(store.Path("a"), changed, 0o600))
	got, err := events(t, store, "a")
	if len(got) > len(want) || !slices.Equal(got, want[:len(got)]) {
		t.Fatalf("byte %d as %q reads as %q, %v", at, to, got, err)
	}
	inLast := at >= bytes.LastIndexByte(log[:len(log)-1], '\n')
	torn := inLast && (to == 0 || to == '\n' || at >= len(log)-len(`,"crc32":"01234567"}`+"\n"))
	if err == nil && len(got) < len(want) && !torn {
		t.Fatalf("byte %d as %q drops %d events unseen", at, to, len(want)-len(got))
	}
}

func TestNoChangedByteGivesAWrongEvent(t *testing.T) {
	log := soundLog(t)
	store := storeOf(t, log)
	want := must(events(t, store, "a"))
	random := rand.New(rand.NewPCG(1, 2))
	for at := range log {
		checkOneChangedByte(t, store, log, want, at, log[at]^1<<random.IntN(8))
		checkOneChangedByte(t, store, log, want, at, "\x00\n\"}1"[random.IntN(5)])
	}
}

func FuzzNoChangedByteGivesAWrongEvent(f *testing.F) {
	log := soundLog(f)
	store := storeOf(f, log)
	want := must(events(f, store, "a"))
	f.Add(uint(30), byte('1'))
	f.Fuzz(func(t *testing.T, at uint, to byte) {
		checkOneChangedByte(t, store, log, want, int(at%uint(len(log))), to)
	})
}

func FuzzARepairedLogOpens(f *testing.F) {
	f.Add(mixedLog())
	f.Add(bytes.Replace(mixedLog(), []byte("three"), []byte("\n"), 1))
	f.Add([]byte(`{"seq":2,"type":"rewound","data":{"to":7}}` + "\n" + `{"seq":1,"type":"replied"}` + "\n"))
	f.Fuzz(func(t *testing.T, log []byte) {
		store := storeOf(t, log)
		if _, err := store.Repair(t.Context(), "a"); err != nil {
			return
		}
		if _, err := events(t, store, "a"); err != nil {
			t.Fatal(err)
		}
	})
}
