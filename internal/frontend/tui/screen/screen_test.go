package screen_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/frontend/tui/screen"
)

func TestFinishedLinesStayAndTheLivePartIsReplaced(t *testing.T) {
	master, tty, err := pty.Open()
	testkit.Must(t, err)
	defer master.Close()
	testkit.Must(t, pty.Setsize(master, &pty.Winsize{Cols: 40, Rows: 10}))
	s, err := screen.Open(tty, tty, false)
	testkit.Must(t, err)
	s.Draw([]string{"one"}, screen.Frame{Lines: []string{"working", "on it"}})
	s.Draw([]string{"two"}, screen.Frame{Lines: []string{"prompt"}})
	s.Send("END")
	window := vt.NewEmulator(40, 10)
	go io.Copy(io.Discard, window)
	var written []byte
	for !bytes.HasSuffix(written, []byte("END")) {
		piece := make([]byte, 4096)
		n, err := master.Read(piece)
		testkit.Must(t, err)
		written = append(written, piece[:n]...)
	}
	window.Write(bytes.TrimSuffix(written, []byte("END")))
	testkit.Equal(t, strings.Fields(window.String()), "[one two prompt]")
	s.Release()
	tty.Close()
}
