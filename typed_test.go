package hame_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestRunAsAsksAgainUntilTheAnswerFits(t *testing.T) {
	f := setUp(t, llmtest.Say(`{"times":2}`), llmtest.Say("```json\n{\"word\":\"hi\",\"times\":2}\n```"))
	got, result, err := hame.RunAs[word](t.Context(), f.agent, "Pick.")
	f.must(err)
	f.equal([]any{got, result.Steps}, "[{hi 2} 2]")
	f.inOrder(f.sent(), "Pick.", `"required":["word"]`, "does not fit")
}

func TestRunAsTakesTypesThatAreNoObjects(t *testing.T) {
	f := setUp(t, llmtest.Say(`{"value":[1,2]}`), llmtest.Say("plain"))
	list, _, err := hame.RunAs[[]int](t.Context(), f.agent, "Count.")
	f.must(err)
	text, _, err := hame.RunAs[string](t.Context(), f.agent, "Talk.")
	f.must(err)
	f.equal([]any{list, text}, "[[1 2] plain]")
	_, _, err = hame.RunAs[chan int](t.Context(), f.agent, "Go.")
	f.failsWith(err, "chan int has no JSON Schema")
}

func TestAnAnswerThatNeverFitsFailsAndResumingAsksAgain(t *testing.T) {
	no := llmtest.Say("no")
	f := setUp(t, no, no, no, no, llmtest.Say(`{"word":"yes"}`))
	_, result, _ := hame.RunSessionAs[word](t.Context(), f.open(), hame.Input{Text: "Pick."})
	f.equal([]any{result.Status, result.Cause}, "[failed schema]")
	got, _, err := hame.RunSessionAs[word](t.Context(), f.open(), hame.Input{})
	f.must(err)
	f.equal(got.Word, "yes")
}

func TestAnAgentToolTakesAndGivesTypes(t *testing.T) {
	type length struct {
		Letters int `json:"letters"`
	}
	inner := llmtest.New(llmtest.Say("two"), llmtest.Say(`Here: {"letters": 2}`))
	f := setUp(t, llmtest.Call("count", `{}`), llmtest.Call("count", word{Word: "hi"}), llmtest.Say("Done."))
	f.agent.Tools = []hame.Tool{hame.AgentTool[word, length](&hame.Agent{Model: inner}, "count", "")}
	f.run("Go.", session.Done)
	f.inOrder(inner.Requests()[0].Messages[0].Text(), `{"word":"hi"}`)
	f.inOrder(f.sent(), "do not fit the schema of count", `tool:{"letters":2}`)
}

func TestAnAnswerThatFitsTheSchemaButNotTheTypeIsAskedForAgain(t *testing.T) {
	type meeting struct {
		At    time.Time       `json:"at"`
		Extra json.RawMessage `json:"extra"`
	}
	agent := &hame.Agent{Model: llmtest.New(llmtest.Say(`{"at":"tomorrow","extra":{}}`), llmtest.Say(`{"at":"2031-01-02T03:04:05Z","extra":{}}`))}
	got, _, err := hame.RunAs[meeting](t.Context(), agent, "When?")
	if err != nil || got.At.Year() != 2031 {
		t.Errorf("got %v, %v", got, err)
	}
}
