package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hame/hame/internal/files/rebuildable"
)

// database is Objects that counts what it is sent and asked.
type database struct {
	mu          sync.Mutex
	objects     map[ID][]byte
	sent, calls int
	// away, if set, fails the next Put.
	away error
}

func (d *database) Get(_ context.Context, id ID) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls++
	if data, ok := d.objects[id]; ok {
		return data, nil
	}
	return nil, ErrGone
}

func (d *database) Has(ctx context.Context, id ID) (bool, error) {
	_, err := d.Get(ctx, id)
	return err == nil, nil
}

func (d *database) Put(_ context.Context, id ID, data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.away; err != nil {
		d.away = nil
		return err
	}
	d.calls++
	d.sent += len(data)
	d.objects[id] = bytes.Clone(data)
	return nil
}

type mirrored struct {
	*testing.T
	*Mirror
	db       *database
	optional []string
}

func newMirrored(t *testing.T) *mirrored {
	db := &database{objects: map[ID][]byte{}}
	return &mirrored{T: t, db: db, Mirror: NewMirror(NewRemote(db), t.TempDir(), ID{})}
}

func (m *mirrored) write(path string, content []byte) {
	path = filepath.Join(m.dir, path)
	must(m.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(m.T, os.WriteFile(path, content, 0o600))
}

func (m *mirrored) take() (ID, error) {
	return m.Take(m.Context(), Choice{
		Rebuildable: func(path string) bool { return rebuildable.Folder(filepath.Join(m.dir, path)) },
		Optional:    func() ([]string, error) { return m.optional, nil },
	})
}

// move goes on in a restored folder, as another machine would, and returns what was left out.
func (m *mirrored) move() string {
	m.Helper()
	tree, err := m.take()
	must(m.T, err)
	m.Mirror = NewMirror(NewRemote(m.db), m.TempDir(), tree)
	omissions, err := Restore(m.Context(), m.to, tree, m.dir)
	must(m.T, err)
	var left string
	for _, c := range omissions {
		left += fmt.Sprintf("%c:%s ", c.After.Kind, c.Path)
	}
	return left
}

func (m *mirrored) holds(path string, want []byte) {
	m.Helper()
	if got, err := os.ReadFile(filepath.Join(m.dir, path)); err != nil || !bytes.Equal(got, want) {
		m.Errorf("%s has %d bytes (%v), want %d", path, len(got), err, len(want))
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestAMirrorCarriesIgnoredFilesGitAndTimes(t *testing.T) {
	m := newMirrored(t)
	files := map[string][]byte{
		".gitignore": []byte("*\n"), ".env": []byte("A=1\n"), "medium": noise(300 << 10), "large": noise(MaxSourceBytes + 1),
		".git/HEAD": []byte("ref"), ".git/refs/heads/node_modules/x": []byte("1"), "yarn.lock": nil,
	}
	for path, content := range files {
		m.write(path, content)
	}
	m.write(".git/index.lock", nil)
	m.write("web/node_modules/a/index.js", nil)
	built := time.Unix(1_700_000_000, 0)
	must(t, os.Chtimes(m.dir+"/large", built, built))
	if left := m.move(); left != "r:web/node_modules " {
		t.Errorf("left out: %s", left)
	}
	for path, content := range files {
		m.holds(path, content)
	}
	if info, err := os.Stat(m.dir + "/large"); err != nil || !info.ModTime().Equal(built) || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	if _, err := os.Stat(m.dir + "/.git/index.lock"); err == nil {
		t.Error("a lock came without its process")
	}
}

func TestAMirrorSendsOnlyWhatChanged(t *testing.T) {
	m := newMirrored(t)
	large := noise(12 << 20)
	m.write("data.db", large)
	for i := range 200 {
		m.write(fmt.Sprint("src/", i), fmt.Append(nil, i))
	}
	m.move()
	_, err := m.take()
	must(t, err)
	copy(large[6<<20:], "a changed page")
	m.write("data.db", large)
	m.db.sent = 0
	m.db.calls = 0
	_, err = m.take()
	if err != nil || m.db.sent > 3<<20 || m.db.calls > 8 {
		t.Errorf("%d bytes in %d calls: %v", m.db.sent, m.db.calls, err)
	}
	m.move()
	m.holds("data.db", large)
}

func TestPastTheLimitsOnlyTheLargestOptionalPathsGo(t *testing.T) {
	m := newMirrored(t)
	m.limits = extent{bytes: 10_000, entries: 50}
	m.optional = []string{".env", "many", "out"}
	m.write(".env", []byte("A=1\n"))
	m.write("source", noise(5000))
	m.write("out/large", noise(6000))
	for i := range 60 {
		m.write(fmt.Sprint("many/", i), nil)
	}
	if left := m.move(); left != "b:many b:out " {
		t.Errorf("left out: %s", left)
	}
	m.holds(".env", []byte("A=1\n"))
	m.limits.bytes = 4000
	if _, err := m.take(); !errors.Is(err, ErrHuge) {
		t.Errorf("with sources past the limit: %v", err)
	}
}

func TestAFolderThatWasMarkedLateSurvivesEveryMove(t *testing.T) {
	m := newMirrored(t)
	m.write("work/notes", []byte("mine"))
	m.move()
	m.write("work/CACHEDIR.TAG", nil)
	if left := m.move() + m.move(); left != "" {
		t.Errorf("left out: %s", left)
	}
	m.holds("work/notes", []byte("mine"))
}

func TestAFailedUploadLeavesNoSnapshotWithAHole(t *testing.T) {
	m := newMirrored(t)
	m.write("d/file", []byte("content"))
	away := errors.New("away")
	m.db.away = away
	if _, err := m.take(); !errors.Is(err, away) || len(m.db.objects) > 0 {
		t.Errorf("%v, with %d objects", err, len(m.db.objects))
	}
	m.move()
	m.holds("d/file", []byte("content"))
}
