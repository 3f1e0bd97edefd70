// Package screen owns the terminal: its modes, the finished lines that go to its
// scrollback, and the live lines below them.
//
// Bubble Tea's own renderer inserts lines and redraws in separate writes, and
// loses its place when more is inserted than the window has room for. Here a
// frame is one write, which never moves above the live part.
package screen

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	// The saved window title, bracketed paste, focus reports, and keys that tell Shift-Enter from Enter.
	modesOn  = "\x1b[22;2t\x1b[?2004h\x1b[?1004h\x1b[>1u"
	modesOff = "\x1b[<u\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[m\x1b[23;2t"
	// tmux copies the screen to its history if it is erased from the very corner.
	eraseDown = "\x1b[K\x1b[C\x1b[J\r"
)

// Frame is the live part, and where in it the cursor stands.
type Frame struct {
	Lines    []string
	Row, Col int
	NoCursor bool
	// Title is the window's, and holds no control code.
	Title string
}

// Screen is a terminal. Only one goroutine may use it.
type Screen struct {
	in, out        *os.File
	saved          *term.State
	plain, reflows bool
	raw            bool
	last           Frame
	width          int
}

// Open takes the terminal over. A plain one gets lines and nothing else.
func Open(in, out *os.File, plain bool) (*Screen, error) {
	saved, err := term.GetState(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	s := &Screen{in: in, out: out, saved: saved, plain: plain, reflows: reflows()}
	return s, s.Resume()
}

// reflows reports whether the terminal is known to wrap its lines again when it
// narrows. A wrong no leaves a stale line behind; a wrong yes would erase one.
func reflows() bool {
	set := func(name string) bool { return os.Getenv(name) != "" }
	named := func(name string) bool { return strings.Contains(os.Getenv("TERM"), name) }
	return slices.ContainsFunc([]string{"TMUX", "TERM_PROGRAM", "LC_TERMINAL", "VTE_VERSION", "KONSOLE_VERSION", "WT_SESSION"}, set) ||
		slices.ContainsFunc([]string{"tmux", "screen", "kitty", "alacritty", "foot", "ghostty", "wezterm"}, named)
}

// Resume takes the terminal over again after Release.
func (s *Screen) Resume() error {
	if s.plain || s.raw {
		return nil
	}
	if _, err := term.MakeRaw(int(s.in.Fd())); err != nil {
		return err
	}
	s.raw = true
	s.Send(modesOn)
	return nil
}

// Unread returns how many bytes have been typed and not yet read.
func (s *Screen) Unread() int {
	request := uint(0x4004667f) // FIONREAD, which package unix does not name on both systems
	if runtime.GOOS == "linux" {
		request = 0x541b
	}
	n, _ := unix.IoctlGetInt(int(s.in.Fd()), request) // none, if it cannot be told
	return n
}

// PushLine has a plain terminal hand over a half-typed line now, with no newline, so that
// its reader can tell that it was begun before this moment.
func (s *Screen) PushLine() {
	if now, err := term.MakeRaw(int(s.in.Fd())); err == nil {
		_ = term.Restore(int(s.in.Fd()), now) // fails only if the terminal is gone
	}
}

// Release removes the live part, and leaves the terminal as it was found.
func (s *Screen) Release() {
	if s.raw {
		s.Send(s.toTop() + eraseDown + modesOff)
		s.raw = false
		s.last = Frame{}
	}
	_ = term.Restore(int(s.in.Fd()), s.saved) // fails only if the terminal is gone
}

// Send writes a control sequence. A terminal that is gone ends the input too,
// so errors are left to the reader.
func (s *Screen) Send(sequence string) { _, _ = s.out.WriteString(sequence) }

// Clear blanks the window. The next frame starts at its top.
func (s *Screen) Clear() {
	s.Send(s.toTop() + eraseDown + "\x1b[H\x1b[2J")
	s.last = Frame{}
}

// Size returns the window's columns and rows.
func (s *Screen) Size() (width, height int) {
	width, height, _ = term.GetSize(int(s.out.Fd())) // zeros get the defaults
	return cmp.Or(width, 80), cmp.Or(height, 24)
}

// toTop moves from the cursor to the start of the live part.
func (s *Screen) toTop() string {
	up := s.last.Row
	if width, _ := s.Size(); s.reflows && width < s.width && len(s.last.Lines) > 0 {
		for _, line := range s.last.Lines[:s.last.Row] {
			up += strings.Count(ansi.Hardwrap(line, width, true), "\n")
		}
		up += s.last.Col / width
	}
	if up == 0 {
		return "\r"
	}
	return "\r" + ansi.CursorUp(up)
}

// Draw adds finished lines to the scrollback, and shows f below them.
func (s *Screen) Draw(finished []string, f Frame) {
	if !s.raw {
		if len(finished) > 0 {
			s.Send(strings.Join(finished, "\n") + "\n")
		}
		return
	}
	width, height := s.Size()
	f = f.within(width, height)
	if f.Title != s.last.Title {
		s.Send("\x1b]2;" + f.Title + "\x1b\\")
		s.last.Title = f.Title
	}
	whole := len(finished) > 0 || width != s.width || len(f.Lines) != len(s.last.Lines)
	if !whole && slices.Equal(f.Lines, s.last.Lines) && f.Row == s.last.Row && f.Col == s.last.Col && f.NoCursor == s.last.NoCursor {
		return
	}
	var b strings.Builder
	b.WriteString("\x1b[?2026h\x1b[?25l" + s.toTop())
	if whole {
		b.WriteString(eraseDown)
	}
	for _, line := range finished {
		b.WriteString(line + "\r\n")
	}
	// Without wrapping, a character wider than we think cannot add a row.
	b.WriteString("\x1b[?7l")
	for i, line := range f.Lines {
		if i > 0 {
			b.WriteString("\r\n")
		}
		if whole || line != s.last.Lines[i] {
			b.WriteString("\x1b[K" + line)
		}
	}
	b.WriteString("\x1b[?7h\r")
	if up := len(f.Lines) - 1 - f.Row; up > 0 {
		b.WriteString(ansi.CursorUp(up))
	}
	if f.Col > 0 {
		b.WriteString(ansi.CursorForward(f.Col))
	}
	if !f.NoCursor {
		b.WriteString("\x1b[?25h")
	}
	s.Send(b.String() + "\x1b[?2026l")
	s.last = f
	s.width = width
}

// within cuts the frame to a window, keeping the cursor's line.
func (f Frame) within(width, height int) Frame {
	first := min(max(0, len(f.Lines)-height), f.Row)
	f.Lines = slices.Clone(f.Lines[first:min(len(f.Lines), first+height)])
	f.Row = f.Row - first
	for i, line := range f.Lines {
		f.Lines[i] = ansi.Truncate(line, width, "")
	}
	f.Col = min(f.Col, width-1)
	return f
}
