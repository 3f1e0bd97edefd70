package screen

import (
	"bytes"
	"os"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// PasteGap is less than anyone takes to type a line.
const PasteGap = 15 * time.Millisecond

// Keyboard is the terminal's input, with the marks of a paste put around lines that arrive
// together. Without them, each line of such a paste would be sent, run, or taken as an answer.
type Keyboard struct {
	*os.File
	unread func() int
	// typedAhead counts the bytes left of those typed before the terminal was ours.
	typedAhead int
	// marked says that the terminal's own paste is open, and marking that ours is.
	marked, marking bool
	// tail is the end of the last read, since a mark can be split between two.
	tail []byte
}

// Keyboard returns the input. Its first typedAhead bytes are keys, however they arrive.
func (s *Screen) Keyboard(typedAhead int) *Keyboard {
	return &Keyboard{File: s.in, unread: s.Unread, typedAhead: typedAhead}
}

// Read keeps nothing back, as its caller waits on the file itself for more.
func (k *Keyboard) Read(p []byte) (int, error) {
	const start, end = ansi.BracketedPasteStart, ansi.BracketedPasteEnd
	room := len(p) - len(start) - len(end)
	if room <= 0 {
		return k.File.Read(p)
	}
	n, err := k.File.Read(p[:room])
	chunk := bytes.Clone(p[:n])
	typed := k.typedAhead > 0 || k.marked
	k.typedAhead -= n
	k.followMarks(chunk)
	if !k.marking && (typed || !startsPaste(chunk)) {
		return n, err
	}
	out := p[:0]
	if !k.marking {
		out = append(out, start...)
	}
	out = append(out, chunk...)
	k.marking = err == nil && k.moreComes()
	if !k.marking {
		out = append(out, end...)
	}
	return len(out), err
}

func (k *Keyboard) followMarks(chunk []byte) {
	seen := append(k.tail, chunk...)
	start := bytes.LastIndex(seen, []byte(ansi.BracketedPasteStart))
	end := bytes.LastIndex(seen, []byte(ansi.BracketedPasteEnd))
	if start != end {
		k.marked = start > end
	}
	k.tail = bytes.Clone(seen[max(0, len(seen)-len(ansi.BracketedPasteStart)+1):])
}

// startsPaste reports whether a chunk is text with an Enter that has more right behind it.
func startsPaste(chunk []byte) bool {
	isKey := func(r rune) bool { return r == 0x7f || r < ' ' && r != '\t' && r != '\r' && r != '\n' }
	_, rest, _ := bytes.Cut(chunk, []byte("\r"))
	return len(bytes.TrimSpace(rest)) > 0 && !bytes.ContainsFunc(chunk, isKey)
}

func (k *Keyboard) moreComes() bool {
	if k.unread() == 0 {
		time.Sleep(PasteGap)
	}
	return k.unread() > 0
}
