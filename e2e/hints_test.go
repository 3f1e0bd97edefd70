package e2e

import "testing"

func TestAFirstMistakeNamesTheWayOut(t *testing.T) {
	u := newUser(t)
	u.contains(u.wait(u.command("approve"), 2).errs.String(), "hame approve SESSION [ID]")
	u.contains(u.wait(u.command("run", "--model", "openai-chat/m", "Go."), 2).errs.String(), "--base-url")
}
