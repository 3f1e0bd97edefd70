package snapshot

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame/internal/files/journal"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, base, dir string) *Store {
	store, err := Open(t.Context(), base, Scope{Root: dir})
	must(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func take(t *testing.T, s *Scanner) ID {
	t.Helper()
	id, err := s.Take(t.Context())
	must(t, err)
	return id
}

// A scanner that remembers must agree with one that reads everything, whether
// changes come within a tick of the clock or after it.
func TestPropertyTheCacheHidesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	dir := t.TempDir()
	store := open(t, t.TempDir(), dir)
	scanner := NewScanner(store, dir)
	plain := open(t, t.TempDir(), dir)
	for round := range 400 {
		path := dir
		for range 1 + random.IntN(3) {
			path += "/" + string(rune('a'+random.IntN(3)))
		}
		os.MkdirAll(filepath.Dir(path), 0o755)
		switch random.IntN(7) {
		case 0:
			os.RemoveAll(path)
		case 1:
			os.Symlink("nowhere", path)
		case 2:
			os.Chmod(path, 0o700|os.FileMode(random.IntN(64)))
		case 3:
			os.WriteFile(filepath.Dir(path)+"/.gitignore", []byte([]string{"a\n", "b/\n", "!a", "x\n"}[random.IntN(4)]), 0o644)
		default: // The same size and the same time, as cp -p may leave.
			os.WriteFile(path, []byte{byte(round)}, 0o644)
			os.Chtimes(path, time.Time{}, time.Unix(1000, 0))
		}
		scanner.tick = fineTick
		if round%2 == 0 {
			scanner.tick = 0
		}
		if got, want := take(t, scanner), take(t, NewScanner(plain, dir)); got != want {
			t.Fatalf("round %d, after %s: %s, want %s", round, path, got, want)
		}
		if scanner.tick == 0 {
			awaitTick(t, store.dir)
		}
		if round%50 == 0 {
			scanner.unsaved.Store(saveCost)
			must(t, scanner.SaveCache())
			scanner = NewScanner(store, dir)
		}
	}
}

// awaitTick returns once the file system's clock has moved on.
func awaitTick(t *testing.T, dir string) {
	for began := time.Now(); ; {
		must(t, os.WriteFile(dir+"/clock", []byte{1}, 0o600))
		if info, _ := os.Stat(dir + "/clock"); info.ModTime().After(began) {
			return
		}
	}
}

func TestVersion1IsStable(t *testing.T) {
	const folder = "f\x01\xa4" + "\x2d\x71\x16\x42\xb7\x26\xb0\x44\x01\x62\x7c\xa9\xfb\xac\x32\xf5\xc8\x53\x0f\xb1" + "a\x00"
	base := t.TempDir()
	dir := t.TempDir()
	tree := idOf([]byte(folder))
	must(t, os.MkdirAll(storeDir(base, Scope{Root: dir}), 0o700))
	index := folder[3:23] + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01" + string(tree[:]) + "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x19" + "torn"
	must(t, os.WriteFile(storeDir(base, Scope{Root: dir})+"/p.pack", []byte("x"+folder), 0o600))
	must(t, os.WriteFile(storeDir(base, Scope{Root: dir})+"/p.index", []byte(index), 0o600))
	store := open(t, base, dir)
	_, err := Restore(t.Context(), store, tree, dir)
	must(t, err)
	if got := take(t, NewScanner(store, dir)); got != tree {
		t.Errorf("got %s, want %s", got, tree)
	}
	hostile := store.put([]byte(folder[:23] + "../a\x00"))
	must(t, store.flush())
	if _, err := Restore(t.Context(), store, hostile, t.TempDir()); err == nil {
		t.Error("a name with a slash was restored")
	}
	if err := Apply(t.Context(), store, t.TempDir(), []Change{{Path: ".git", After: Entry{Kind: Folder}}}); err == nil {
		t.Error("a .git was written among the sources")
	}
}

func TestAHugeFolderIsRefusedBeforeItIsRead(t *testing.T) {
	dir := t.TempDir()
	for i := range 20 {
		must(t, os.WriteFile(fmt.Sprint(dir, "/", i), []byte{byte(i)}, 0o644))
	}
	scanner := NewScanner(open(t, t.TempDir(), dir), dir)
	scanner.maxEntries = 10
	if _, err := scanner.Take(t.Context()); !errors.Is(err, ErrHuge) || len(scanner.store.places) > 0 {
		t.Errorf("%v, with %d objects", err, len(scanner.store.places))
	}
}

func TestPruning(t *testing.T) {
	base := t.TempDir()
	dir := t.TempDir()
	later := time.Now().Add(journal.KeepFor + time.Hour)
	store := open(t, base, dir)
	scanner := NewScanner(store, dir)
	must(t, os.WriteFile(dir+"/stays", []byte("stays"), 0o644))
	must(t, os.WriteFile(dir+"/f", []byte(strings.Repeat("old", 99_999)), 0o644))
	old := take(t, scanner)
	must(t, os.WriteFile(dir+"/f", []byte("new"), 0o644))
	recent := take(t, scanner)
	must(t, store.keep(recent, later))
	check := func(tree ID, want error) {
		t.Helper()
		store := open(t, base, dir)
		defer store.Close()
		if _, err := Restore(t.Context(), store, tree, t.TempDir()); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	must(t, Prune(t.Context(), base, 1<<30, later))
	check(old, nil) // It is in use.
	store.Close()
	must(t, Prune(t.Context(), base, 1<<30, later))
	check(old, ErrGone)
	check(recent, nil)
	must(t, Prune(t.Context(), base, 1<<30, later.Add(journal.KeepFor)))
	if left, _ := os.ReadDir(base + "/v1"); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}
