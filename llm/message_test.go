package llm_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/hame/hame/llm"
)

func TestBrokenOrCutArgumentsAreAProblemAndStayValidJSON(t *testing.T) {
	for args, cut := range map[string]bool{`{"a": `: true, `not json`: false, `[1]`: false} {
		if call := llm.ParseCall("1", "t", args, cut); call.Problem == "" || !json.Valid(call.Args) {
			t.Errorf("%s: %+v", args, call)
		}
	}
	if call := llm.ParseCall("1", "t", `{"a":1}`, false); call.Problem != "" || string(call.Args) != `{"a":1}` {
		t.Errorf("got %+v", call)
	}
}

func TestAnErrorsClassSurvivesWrapping(t *testing.T) {
	if class := llm.ClassOf(fmt.Errorf("asking: %w", &llm.Error{Class: llm.Overflow})); class != llm.Overflow {
		t.Errorf("got %v", class)
	}
}
