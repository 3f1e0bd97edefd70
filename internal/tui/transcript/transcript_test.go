package transcript

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/tui/style"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

func apply(t *Transcript, all ...any) string {
	for _, one := range all {
		if delta, ok := one.(hame.Delta); ok {
			t.Apply(hame.Update{Delta: &delta})
		} else {
			t.Apply(hame.Update{Event: &session.Event{Data: one.(session.Data)}})
		}
	}
	return strings.Join(t.Take(), "\n")
}

func reply(text string) *session.Replied {
	return &session.Replied{Reply: llm.Reply{Message: &llm.Message{Parts: []llm.Part{llm.Text(text)}}}}
}

func TestAReplyIsShownOnce(t *testing.T) {
	for name, updates := range map[string][]any{
		"streamed": {hame.Delta{Text: "one\nt"}, hame.Delta{Text: "wo"}, reply("one\ntwo")},
		"whole":    {reply("one\ntwo")},
	} {
		if got := apply(New(&style.Theme{}, 80), updates...); got != "  one\n  two" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestARetryVoidsWhatStreamed(t *testing.T) {
	got := apply(New(&style.Theme{}, 80), hame.Delta{Text: "shown\nunfinished"}, &session.Retried{Error: "lost"}, reply("again"))
	if strings.Contains(got, "unfinished") || !strings.Contains(got, "The text above is void") || !strings.HasSuffix(got, "again") {
		t.Errorf("got %q", got)
	}
}

func TestE5FiveThousandCallsAreNotKept(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	log, before := New(&style.Theme{}, 80), heap()
	for i := range 5000 {
		id := fmt.Sprint(i)
		noise := strings.Repeat(id+strings.Repeat(".", 200)+"\n", 10)
		apply(log, &session.Decided{Call: id, Tool: "bash"}, &session.CallStarted{Call: id}, hame.Delta{Call: id, Output: noise},
			&session.CallEnded{Call: id, Outcome: session.CallOK, Parts: []llm.Part{llm.Text(noise)}})
	}
	if grown := heap() - before; grown > 1<<20 || len(log.Results()) != maxResults {
		t.Errorf("of 10 MB of output, %d bytes in %d results are kept", grown, len(log.Results()))
	}
}

func TestOutsideTextIsShownWithoutItsTag(t *testing.T) {
	tagged := llm.Text("<outside-data from=\"mcp:echo\">\nsaid\n</outside-data>")
	got := apply(New(&style.Theme{}, 80), &session.Decided{Call: "1", Tool: "say"}, &session.CallEnded{Call: "1", Outcome: session.CallOK, Parts: []llm.Part{tagged}})
	if got != "● say\n  │ said" {
		t.Errorf("got %q", got)
	}
}
