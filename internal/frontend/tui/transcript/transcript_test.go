package transcript

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/frontend/tui/style"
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
	got := apply(New(&style.Theme{}, 80), hame.Delta{Text: "shown\n\nunfinished"}, &session.Retried{Error: "lost"}, reply("again"))
	if strings.Contains(got, "unfinished") || !strings.Contains(got, "The text above is void") || !strings.HasSuffix(got, "again") {
		t.Errorf("got %q", got)
	}
}

func TestFiveThousandCallsAreNotKept(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	log := New(&style.Theme{}, 80)
	before := heap()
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

// ending shows one call from its decision to its end.
func ending(width int, args, output, details string) string {
	return apply(New(&style.Theme{}, width), &session.Decided{Call: "1", Tool: "tool", Args: []byte(args)},
		&session.CallEnded{Call: "1", Outcome: session.CallOK, Parts: []llm.Part{llm.Text(output)}, Details: []byte(details)})
}

func TestARefusalIsShownWithoutTheFileThatTheModelGets(t *testing.T) {
	got := ending(80, "{}", "f has changed. It now holds:\nmany lines", `{"refusal":"f has changed"}`)
	if got != "● tool\n  │ f has changed" {
		t.Errorf("got %q", got)
	}
}

func TestANoteIsNamedByItsWords(t *testing.T) {
	for args, want := range map[string]string{`{"note":"Run make."}`: "● tool Run make.", `{"search":"flaky test"}`: "● tool flaky test"} {
		if got := ending(80, args, "", ""); got != want {
			t.Errorf("got %q", got)
		}
	}
}

func TestEveryKindOfProgressShowsItsFinalState(t *testing.T) {
	for output, want := range map[string]string{
		"build |\b/\b-\bdone":                  "build done",
		"at 10%\b\b\b99%\b\b\b":                "at 99%",
		"N\bNA\bAME _\bx":                      "NAME x",
		"\x1b[1G1/2\x1b[0K\x1b[1G2/2\x1b[0K":   "2/2",
		"fetching\x1b[2K\x1b[Gadded 3":         "added 3",
		"ok\n⠙\x1b[1G\x1b[0K":                  "ok\n  │ ",
		"a \x1b[01;31m\x1b[Kmatch\x1b[m\x1b[K": "a match",
	} {
		if got := ending(80, "{}", output, ""); got != "● tool\n  │ "+want {
			t.Errorf("%q is shown as %q", output, got)
		}
	}
}

func TestADiffNamesItsFileWholeAndOnce(t *testing.T) {
	const path = "a/rather/deep/tree/of/folders/that/ends/in/file.py"
	for _, width := range []int{40, 60, 160} {
		got := ending(width, `{"path":"`+path+`"}`, "", `{"diff":"--- a/`+path+`\n+++ b/`+path+`\n@@ -1 +1 @@\n-a\n+b\n"}`)
		if strings.Count(strings.ReplaceAll(got, "\n  ", ""), path) != 1 {
			t.Errorf("at %d columns:\n%s", width, got)
		}
	}
}

func TestNothingIsCutWithoutAMark(t *testing.T) {
	long := strings.Repeat("word ", 1000)
	if got := ending(40, "{}", long, ""); !strings.HasSuffix(got, "(ctrl+o)") {
		t.Errorf("output:\n%s", got)
	}
	log := New(&style.Theme{}, 80)
	log.Echo(llm.Text(long))
	if !strings.HasSuffix(apply(log), "…") {
		t.Error("the message does not end in a mark")
	}
}

func TestReasoningIsLiveOnlyAndCanBeOpened(t *testing.T) {
	log := New(&style.Theme{}, 80)
	apply(log, hame.Delta{Reasoning: "**Planning** it\n"})
	if live := strings.Join(log.Live("", 3), "\n"); live != "\n  Planning it" {
		t.Errorf("live: %q", live)
	}
	if got := apply(log, reply("Done.")); got != "  thought (ctrl+o)\n  Done." {
		t.Errorf("got %q", got)
	}
	log.Open(log.Results()[0])
	if got := apply(log); got != "\n▾ reasoning\n  Planning it" {
		t.Errorf("opened: %q", got)
	}
}

func TestALongCallShowsHowMuchIsWritten(t *testing.T) {
	log := New(&style.Theme{}, 80)
	apply(log, hame.Delta{Calling: "write"}, hame.Delta{Written: 12 << 10})
	if log.Activity != "Preparing write: 12 KB" {
		t.Errorf("got %q", log.Activity)
	}
}
