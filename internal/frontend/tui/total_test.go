package tui_test

import (
	"regexp"
	"testing"

	"github.com/hame/hame/dev/spending"
	"github.com/hame/hame/internal/model/mockapi"
)

func TestTheStatusLineAndCostShowTheProvidersTotal(t *testing.T) {
	status := regexp.MustCompile(`context .*?(\S*\$[\d.]+)`)
	for seed := range uint64(3) {
		p := newProject(t, mockapi.Start(t, mockapi.Say("Unused.")))
		for _, s := range spending.Play(t, spending.Place{Program: binary, Dir: p.dir, Home: p.home + "/hame"}, seed) {
			term := p.launch(160, 40, binary, "--session", s.ID)
			term.until("a price in the status line", func() bool { return status.MatchString(term.text()) })
			if shown := status.FindStringSubmatch(term.text())[1]; !s.Bill.Sum().Shows(shown) {
				t.Errorf("%s: the status line has %s, and the provider %+v", s.ID, shown, s.Bill.Sum())
			}
			term.press("/cost\r")
			term.see("What filled the context most")
			s.Bill.CheckWords(t, term.text())
			term.stop()
		}
	}
}
