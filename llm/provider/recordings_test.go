//go:build shared

package provider_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hame/hame/llm"
)

type recordedCall struct {
	ID, Name string
	Args     any
}

type outcome struct {
	Text          string
	Calls         []recordedCall `json:"tool_calls"`
	Cut           int            `json:"cut_tool_calls"`
	Reasoning     bool
	ReasoningText bool `json:"reasoning_text"`
	Signed        bool `json:"reasoning_signed"`
	Stop          llm.Stop
	StopRaw       string `json:"stop_raw"`
	Usage         llm.Usage
	Error         struct{ Message string }
}

func outcomeOf(t *testing.T, reply *llm.Reply) outcome {
	got := outcome{Text: reply.Message.Text(), Calls: []recordedCall{}, Stop: reply.Stop, StopRaw: reply.StopRaw, Usage: reply.Usage}
	for _, part := range reply.Message.Parts {
		switch {
		case part.Kind == llm.KindReasoning:
			got.Reasoning, got.ReasoningText = true, got.ReasoningText || part.Text != ""
			for _, key := range []string{`"signature":"`, `"redacted":"`, `"encrypted_content":"`} {
				got.Signed = got.Signed || strings.Contains(string(part.Opaque), key)
			}
		case part.Call != nil && part.Call.Problem != "":
			got.Cut++
		case part.Call != nil:
			call := recordedCall{ID: part.Call.ID, Name: part.Call.Name}
			if err := json.Unmarshal(part.Call.Args, &call.Args); err != nil {
				t.Fatal(err)
			}
			got.Calls = append(got.Calls, call)
		}
	}
	return got
}

func TestRecordings(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/recordings/*/*.sse")
	if len(files) == 0 {
		t.Fatal("no recordings in ../shared")
	}
	for _, file := range files {
		wire := filepath.Base(filepath.Dir(file))
		t.Run(wire+"/"+filepath.Base(file), func(t *testing.T) {
			var want outcome
			stream, err1 := os.ReadFile(file)
			expected, err2 := os.ReadFile(strings.TrimSuffix(file, ".sse") + ".json")
			if err := errors.Join(err1, err2, json.Unmarshal(expected, &want)); err != nil {
				t.Fatal(err)
			}
			reply, err := llm.Complete(t.Context(), (&replay{streams: []string{string(stream)}}).model(wire), ask())
			if want.Stop == "error" {
				if err == nil || llm.ClassOf(err) != llm.Final || !strings.Contains(err.Error(), want.Error.Message) {
					t.Fatalf("got %v, want %q", err, want.Error.Message)
				}
			} else if err != nil {
				t.Fatal(err)
			} else if got := outcomeOf(t, reply); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}
