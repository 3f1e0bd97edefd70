package harness_test

import (
	"os"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/inspect/replay"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// testdata/v1 was written by the first release. It never changes: a later release
// must open it whole, rebuild its requests on all four wires, and go on.
func TestVersion1KeepsOpening(t *testing.T) {
	p := newProject(t, llmtest.Say("Went on."))
	p.must(os.CopyFS(p.env["HAME_HOME"], os.DirFS("testdata/v1")))
	h := p.harness()
	all, err := session.List(t.Context(), h.Store())
	p.must(err)
	p.equal([]any{len(all), all[0].ID, all[0].Status, all[0].ForkOf}, "[3 forked paused first]")
	for id, requests := range map[string]int{"first": 6, "forked": 3} {
		report, err := replay.Run(t.Context(), h.Store(), id, replay.Rules{})
		p.must(err)
		p.equal([]any{report.Differences, report.Requests}, []any{"[]", requests})
	}
	p.options.Fresh = true
	s, err := h.Open(t.Context(), "forked", p.options)
	p.must(err)
	defer s.Close()
	p.must(s.Answer(t.Context(), s.State().Pending()[0].ID, session.Answer{Text: "not now"}))
	result, err := s.Run(t.Context(), hame.Input{})
	p.must(err)
	p.equal([]any{result.Text, s.State().Run.Budget.Steps, len(s.Rules()), p.notices}, "[Went on. 50 3 []]")
	p.contains(p.sent(0), "Start.", "Ask.", "not now")
	p.lacks(p.sent(0), "Otherwise.")
}
