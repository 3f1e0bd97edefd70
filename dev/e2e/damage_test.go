package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestAChangedLogIsRefusedReadUpToThereAndRepaired(t *testing.T) {
	u := newUser(t, bash("echo fir''st"), bash("echo sec''ond"))
	u.run(0, "--session", "s", "Go.")
	path := u.home + "/.hame/sessions/s/log.jsonl"
	log, err := os.ReadFile(path)
	u.must(err)
	u.must(os.WriteFile(path, []byte(strings.Replace(string(log), `"second`, `"secund`, 1)), 0o600))

	sent := len(u.api.Requests())
	u.contains(u.wait(u.command("run", "--session", "s", "More."), 2).errs.String(), path, "on line", "hame sessions repair")
	u.equal(len(u.api.Requests()), sent)
	for _, reader := range []string{"sessions show s --json", "sessions export s", "sessions export s --format jsonl", "context s --raw"} {
		c := u.wait(u.command(strings.Fields(reader)...), 1)
		u.contains(c.out.String(), "first")
		u.contains(c.errs.String(), "checksum does not match")
	}
	u.hame(0, "sessions", "fork", "s", "before", "--step", "2")

	u.contains(u.hame(0, "sessions", "repair", "s"), "(call_ended) has changed", "log.jsonl.damaged-")
	u.contains(u.hame(0, "sessions", "repair", "s"), "sound")
	u.run(0, "--session", "s", "More.")
	u.contains(string(u.lastRequest().Body), "secund", "More.")
}
