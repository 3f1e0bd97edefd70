package screen

import (
	"bytes"
	"os"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// PasteGap is less than anyone takes to type a line.
const PasteGap = 15 * time.Millisecond

const (
	pasteStart = ansi.BracketedPasteStart
	pasteEnd   = ansi.BracketedPasteEnd
)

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
	// pasted counts the bytes of the open paste. Well past maxPaste they are dropped,
	// since the reader keeps a paste whole until it ends.
	pasted, maxPaste int
}

// Keyboard returns the input. Its first typedAhead bytes are keys, however they arrive.
// A paste of over maxPaste bytes may be cut, but stays longer than that.
func (s *Screen) Keyboard(typedAhead, maxPaste int) *Keyboard {
	return &Keyboard{File: s.in, unread: s.Unread, typedAhead: typedAhead, maxPaste: maxPaste}
}

// Read keeps nothing back, as its caller waits on the file itself for more.
func (k *Keyboard) Read(p []byte) (int, error) {
	room := len(p) - len(pasteStart) - len(pasteEnd)
	if room <= 0 {
		return k.File.Read(p)
	}
	n, err := k.File.Read(p[:room])
	chunk := bytes.Clone(p[:n])
	typed := k.typedAhead > 0 || k.marked
	k.typedAhead -= n
	out := p[:0]
	if !k.marking && !typed && startsPaste(chunk) {
		k.marking = true
		out = append(out, pasteStart...)
	}
	wasMarked := k.marked
	k.followMarks(chunk)
	overlong := k.pasted > 2*k.maxPaste // The reader may shorten each CRLF.
	if !overlong {
		out = append(out, chunk...)
	} else if wasMarked && !k.marked {
		out = append(out, pasteEnd...)
	}
	if k.marking && (err != nil || !k.moreComes()) {
		k.marking = false
		out = append(out, pasteEnd...)
	}
	k.pasted += n
	if !k.marked && !k.marking {
		k.pasted = 0
	}
	return len(out), err
}

func (k *Keyboard) followMarks(chunk []byte) {
	seen := append(k.tail, chunk...)
	start := bytes.LastIndex(seen, []byte(pasteStart))
	end := bytes.LastIndex(seen, []byte(pasteEnd))
	if start != end {
		k.marked = start > end
	}
	k.tail = bytes.Clone(seen[max(0, len(seen)-len(pasteStart)+1):])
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
