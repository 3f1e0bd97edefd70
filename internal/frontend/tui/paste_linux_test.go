//go:build stress

package tui_test

import (
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

func TestAHugePasteIsTakenOrRefusedWithinCaps(t *testing.T) {
	p := newProject(t, mockapi.Start(t, mockapi.Say("Still here.")))
	// 2 GB of data, and two minutes of processor time.
	term := p.launch(80, 24, "/bin/sh", "-c", `ulimit -d 2000000; ulimit -t 120; exec "$0"`, binary)
	term.see("context ")
	megabyte := strings.Repeat(strings.Repeat("a", 1023)+"\r", 1024)
	paste := func(megabytes int) {
		written := make(chan struct{})
		go func() {
			term.pty.WriteString(pasted(strings.Repeat(megabyte, megabytes)))
			close(written)
		}()
		select {
		case <-written:
		case <-term.exited:
			t.Fatalf("%v:\n%.2000s", term.cmd.ProcessState, term.output())
		}
	}
	paste(400)
	term.see("That paste is over 32 MiB")
	paste(32)
	term.see("[paste 1: 32768 lines]")
	term.press("\x7fhello\r")
	term.idle("Still here.")
	contains(t, p.said()[0], "hello")
}
