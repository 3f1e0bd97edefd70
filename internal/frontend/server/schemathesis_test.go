//go:build outside

package server_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/session"
)

func TestSchemathesisFindsNothing(t *testing.T) {
	s := newSite(t)
	s.spawn(mockapi.StartFunc(t, func(*mockapi.Request) mockapi.Turn { return mockapi.Say("Done.") }), "--tools", "read")
	s.begin("known", "go")
	s.reaches("known", session.Done)
	// Half of the runs use a session that exists, to get past "not found". A stream
	// that follows its session never ends, so none does.
	for _, parameters := range []string{"", "\"path.id\" = \"known\"\n"} {
		s.must(os.WriteFile(s.top+"/schemathesis.toml", []byte("[parameters]\n\"query.follow\" = \"false\"\n"+parameters), 0o644))
		cmd := exec.CommandContext(s.ctx, "schemathesis", "run", s.URL+"/v1/openapi.json", "--header", "Authorization: Bearer "+s.Token,
			"--checks", "all", "--max-examples", "25", "--seed", "1", "--no-color")
		cmd.Dir = s.top
		out, err := cmd.CombinedOutput()
		t.Logf("%s", out)
		if err != nil {
			t.Fatal(err)
		}
	}
}
