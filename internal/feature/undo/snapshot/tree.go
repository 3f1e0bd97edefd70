// Package snapshot keeps states of a folder in a content-addressed store.
//
// Version 1 of the format: an object's id is the first 20 bytes of its
// SHA-256. A file is its content and a link its target. A folder is a list,
// sorted by name, of: kind (1 byte), permissions (2, big-endian), id (20),
// name, and a zero byte. A large file is described in large.go.
//
// Where the top bit of the permissions is set, the zero byte is followed by the inode, the
// time of birth and the length of the attributes (a uvarint each), and then those as
// package journal has them. The next bit marks a file with hard links. The third is set
// in a Mirror's snapshots, where the zero byte is followed by a file's time of modification, in
// nanoseconds (8 bytes).
package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/hame/hame/internal/files/journal"
)

// ID names an object by its content.
type ID [20]byte

func idOf(data []byte) ID {
	sum := sha256.Sum256(data)
	return ID(sum[:])
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText gives the id in hexadecimal.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != 2*len(id) {
		return fmt.Errorf("%q is not a snapshot id", text)
	}
	_, err := hex.Decode(id[:], text)
	return err
}

// Kind says what an entry is. The zero Kind is an entry that does not exist.
type Kind byte

// The kinds from Ignored on have no content. They are recorded so that a file which
// stops being left out is never taken for a new one, and removed by an undo.
const (
	File        Kind = 'f'
	Link        Kind = 'l'
	Folder      Kind = 'd'
	Large       Kind = 'L'
	Ignored     Kind = 'i'
	Rebuildable Kind = 'r'
	TooLarge    Kind = 'b'
	Unreadable  Kind = 'u'
)

// Entry is the state of one path.
type Entry struct {
	Kind Kind
	Perm uint16
	ID   ID
	// Modified is in nanoseconds. Only the files of a Mirror have it.
	Modified int64
	// Only whole snapshots have the rest. Shared is set for a file with hard links.
	Attributes journal.Attributes
	Identity   journal.Identity
	Shared     bool
}

// LeftOut reports that something is there whose content was not kept.
func (e Entry) LeftOut() bool {
	return e.Kind == Ignored || e.Kind == Rebuildable || e.Kind == TooLarge || e.Kind == Unreadable
}

// Source gives objects by id.
type Source interface {
	Get(ctx context.Context, id ID) ([]byte, error)
}

// Read gets an object and checks it against its id.
func Read(ctx context.Context, from Source, id ID) ([]byte, error) {
	data, err := from.Get(ctx, id)
	if err == nil && idOf(data) != id {
		return nil, fmt.Errorf("snapshot object %s is damaged", id)
	}
	return data, err
}

type named struct {
	name string
	Entry
}

const entryHead = 3 + len(ID{})

// The flags among the stored permissions.
const (
	hasAttributes = 1 << 15
	shared        = 1 << 14
	hasTime       = 1 << 13
)

func appendEntry(data []byte, e named) []byte {
	perm := e.Perm
	if e.Attributes != "" {
		perm |= hasAttributes
	}
	if e.Shared {
		perm |= shared
	}
	if e.Modified != 0 {
		perm |= hasTime
	}
	data = binary.BigEndian.AppendUint16(append(data, byte(e.Kind)), perm)
	data = append(append(append(data, e.ID[:]...), e.name...), 0)
	if e.Modified != 0 {
		data = binary.BigEndian.AppendUint64(data, uint64(e.Modified))
	}
	if e.Attributes == "" {
		return data
	}
	for _, n := range []uint64{e.Identity.Number, uint64(e.Identity.Birth), uint64(len(e.Attributes))} {
		data = binary.AppendUvarint(data, n)
	}
	return append(data, e.Attributes...)
}

func (e *Entry) cutAttributes(data []byte) (rest []byte, ok bool) {
	var numbers [3]uint64
	for i := range numbers {
		value, size := binary.Uvarint(data)
		if size <= 0 {
			return nil, false
		}
		numbers[i] = value
		data = data[size:]
	}
	length := numbers[2]
	if length == 0 || length > uint64(len(data)) {
		return nil, false
	}
	e.Shared = e.Perm&shared != 0
	e.Perm &^= hasAttributes | shared
	e.Identity = journal.Identity{Number: numbers[0], Birth: int64(numbers[1])}
	e.Attributes = journal.Attributes(data[:length])
	return data[length:], true
}

func (e *Entry) cutTime(data []byte) (rest []byte, ok bool) {
	if len(data) < 8 {
		return nil, false
	}
	e.Perm &^= hasTime
	e.Modified = int64(binary.BigEndian.Uint64(data))
	return data[8:], true
}

func cutEntry(data []byte) (e named, rest []byte, ok bool) {
	if len(data) <= entryHead {
		return e, nil, false
	}
	name, rest, ok := bytes.Cut(data[entryHead:], []byte{0})
	e = named{string(name), Entry{Kind: Kind(data[0]), Perm: binary.BigEndian.Uint16(data[1:]), ID: ID(data[3:])}}
	if ok && e.Perm&hasTime != 0 {
		rest, ok = e.cutTime(rest)
	}
	if ok && e.Perm&hasAttributes != 0 {
		rest, ok = e.cutAttributes(rest)
	}
	// A store elsewhere must not be able to aim a restore out of its folder.
	return e, rest, ok && e.name != "" && e.name != "." && e.name != ".." && !strings.Contains(e.name, "/")
}

func readFolder(ctx context.Context, from Source, folder Entry) ([]named, error) {
	if folder.Kind != Folder {
		return nil, nil
	}
	data, err := Read(ctx, from, folder.ID)
	var entries []named
	for len(data) > 0 {
		e, rest, ok := cutEntry(data)
		if !ok {
			return nil, fmt.Errorf("snapshot object %s is not a folder", folder.ID)
		}
		entries = append(entries, e)
		data = rest
	}
	return entries, err
}

// Change is a path whose state differs. A folder's own entry has no ID here.
type Change struct {
	Path          string
	Before, After Entry
}

// Diff lists the changes between two snapshots, each folder before its content.
// The zero ID stands for an empty folder.
func Diff(ctx context.Context, from Source, before, after ID) ([]Change, error) {
	var changes []Change
	err := diff(ctx, from, "", top(before), top(after), &changes)
	return changes, err
}

func top(id ID) Entry {
	if id == (ID{}) {
		return Entry{}
	}
	return Entry{Kind: Folder, ID: id}
}

func diff(ctx context.Context, from Source, path string, before, after Entry, changes *[]Change) error {
	if before == after {
		return ctx.Err()
	}
	own := (Change{path, before.own(), after.own()})
	if path != "" {
		if own.Before != own.After {
			*changes = append(*changes, own)
		}
		path += "/"
	}
	if before.LeftOut() || after.LeftOut() {
		return nil
	}
	old, err := readFolder(ctx, from, before)
	if err != nil {
		return err
	}
	now, err := readFolder(ctx, from, after)
	for err == nil && len(old)+len(now) > 0 {
		var a, b named
		switch {
		case len(now) == 0 || len(old) > 0 && old[0].name < now[0].name:
			a = old[0]
			old = old[1:]
		case len(old) == 0 || now[0].name < old[0].name:
			b = now[0]
			now = now[1:]
		default:
			a = old[0]
			b = now[0]
			old = old[1:]
			now = now[1:]
		}
		if a.Entry != b.Entry {
			err = diff(ctx, from, path+max(a.name, b.name), a.Entry, b.Entry, changes)
		}
	}
	return err
}

func (e Entry) own() Entry {
	if e.Kind == Folder {
		e.ID = ID{}
	}
	return e
}

// visit calls after on every object of a snapshot, content before its folder,
// and passes over whatever skip picks.
func visit(ctx context.Context, from Source, e Entry, skip func(Entry) (bool, error), after func(ID) error) error {
	if e.LeftOut() || ctx.Err() != nil {
		return ctx.Err()
	}
	if skipped, err := skip(e); skipped || err != nil {
		return err
	}
	entries, err := readFolder(ctx, from, e)
	for i := 0; err == nil && i < len(entries); i++ {
		err = visit(ctx, from, entries[i].Entry, skip, after)
	}
	if err != nil {
		return err
	}
	return after(e.ID)
}

// Objects is a store elsewhere, such as a database, through which a workspace
// can move to another machine. Put of an object that is there does nothing.
type Objects interface {
	Source
	Has(ctx context.Context, id ID) (bool, error)
	Put(ctx context.Context, id ID, data []byte) error
}

// Export copies a snapshot. A folder goes after its content, so one that is
// there already is complete, and costs a single question.
func Export(ctx context.Context, from Source, tree ID, to Objects) error {
	return visit(ctx, from, top(tree), func(e Entry) (bool, error) { return to.Has(ctx, e.ID) }, func(id ID) error {
		data, err := Read(ctx, from, id)
		if err != nil {
			return err
		}
		return to.Put(ctx, id, data)
	})
}
