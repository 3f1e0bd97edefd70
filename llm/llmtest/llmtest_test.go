package llmtest_test

import (
	"errors"
	"io"
	"testing"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
)

func TestTurnsPlayInOrderAndThenFail(t *testing.T) {
	model := llmtest.New(llmtest.Call("add", map[string]int{"a": 1}), llmtest.Fail(io.EOF), llmtest.Say("two words"))
	model.Facts.Price = &llm.Price{Output: 1e6}
	req := &llm.Request{Messages: []*llm.Message{llm.User("hi")}}
	reply, err := llm.Complete(t.Context(), model, req)
	if err != nil {
		t.Fatal(err)
	}
	if call := reply.Message.Calls()[0]; call.ID == "" || string(call.Args) != `{"a":1}` || reply.Stop != llm.StopCalls || *reply.Cost != 2 {
		t.Errorf("got %+v with %+v", reply, call)
	}
	if _, err := llm.Complete(t.Context(), model, req); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
	var streamed string
	for chunk := range model.Stream(t.Context(), req) {
		streamed += chunk.Text + "|"
	}
	if _, err := llm.Complete(t.Context(), model, req); streamed != "two |words||" || err == nil || len(model.Requests()) != 4 {
		t.Errorf("streamed %q, then %v", streamed, err)
	}
}
