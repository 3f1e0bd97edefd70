package texttools

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
)

func tools() []llm.Tool {
	return []llm.Tool{{Name: "bash", Schema: []byte(`{"properties":{"command":{"type":"string"},"n":{"type":"integer"}}}`)}}
}

const (
	ls     = `{"name": "bash", "arguments": {"command": "ls"}}`
	tagged = "<tool_call>" + ls + "</tool_call>"
	ran    = `bash{"command":"ls"}`
)

// calls shows each call, or "!" for one with a Problem.
func calls(msg *llm.Message) (text string) {
	for _, call := range msg.Calls() {
		if call.Problem != "" {
			text += "!"
		} else {
			text += call.Name + string(call.Args)
		}
	}
	return text
}

func TestN2CallsInTextAreRecovered(t *testing.T) {
	for text, want := range map[string]string{
		tagged:                                                   ran,
		"I will look. " + tagged:                                 ran,
		"Let me run the example.\n" + tagged:                     ran,
		"See `a`:\n```\nx\n```\n" + tagged + tagged:              ran + ran,
		"<tool_call>[" + ls + "," + ls + "]</tool_call>":         ran + ran,
		"<tool_call>\n" + ls:                                     ran,
		tagged + "\n<tool_response>a</tool_response>\n" + tagged: ran,
		`<function=bash>{"command":"ls"}</function>`:             ran,
		`<tool_call>{"name":"bash","arguments":{"command":"</tool_call>"}}</tool_call>`:                                              `bash{"command":"</tool_call>"}`,
		"<tool_call>\n<function=bash>\n<parameter=command>\n12\n</parameter>\n<parameter=n>3</parameter>\n</function>\n</tool_call>": `bash{"command":"12","n":3}`,
		`<tool_call>{"name":"bash","arguments":{"command":"l`:                                                                        "!",
		`<tool_call>{"name":"nope"}</tool_call>`:                                                                                     "!",
		"<function=bash><parameter=command>l":                                                                                        "!",
	} {
		if got := calls(Recover(llm.User(text), tools())); got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func TestN2QuotedExamplesNeverRun(t *testing.T) {
	for _, text := range []string{
		"```xml\n" + tagged + "\n```", "````\n```\n" + tagged + "\n```\n````", "Write `" + tagged + "`", "> " + tagged, "Then:\n\n    " + tagged,
		"For example:\n" + tagged, "A call looks like this: " + tagged, "Models write " + tagged + " to call.", `It printed "` + tagged + `"`,
		"<think>\n" + tagged + "\n</think>No.", "Calls go in <tool_call> tags.", "Put it between <tool_call> and </tool_call>",
		"Here is an example:\n" + tagged + "\n" + tagged, "- item\n  ```\n  " + tagged + "\n  ```",
	} {
		if msg := llm.User(text); Recover(msg, tools()) != msg {
			t.Errorf("%q became a call", text)
		}
	}
}

func FuzzRecover(f *testing.F) {
	f.Add("a\n" + tagged + "<function=bash><parameter=n>1</parameter></function>")
	f.Fuzz(func(t *testing.T, text string) {
		for _, call := range Recover(llm.User(text), tools()).Calls() {
			if !json.Valid(call.Args) || call.Args[0] != '{' || call.Name != "bash" && call.Problem == "" {
				t.Errorf("got %+v", call)
			}
		}
		if quoted := llm.User("~~~\n" + strings.ReplaceAll(text, "~", "") + "\n~~~"); Recover(quoted, tools()) != quoted {
			t.Error("a call in a code block was recovered")
		}
	})
}

func TestWrapRunsTheLoopInText(t *testing.T) {
	for dialect, said := range map[string][2]string{
		"":         {"Looking.\n" + tagged, "Done."},
		"llamacpp": {`{"thought": "Looking.", "tool": "bash", "arguments": {"command": "ls"}}`, `{"thought": "So.", "answer": "Done."}`},
	} {
		inner := llmtest.New(llmtest.Say(said[0]), llmtest.Say(said[1]))
		inner.Facts.Dialect = dialect
		req := &llm.Request{Tools: tools(), Messages: []*llm.Message{llm.User("go")}}
		var shown string
		for range 2 {
			for chunk, err := range Wrap(inner).Stream(t.Context(), req) {
				if err != nil {
					t.Fatal(err)
				}
				if shown += chunk.Text; chunk.Reply != nil {
					req.Messages = append(req.Messages, chunk.Reply.Message, &llm.Message{Role: llm.RoleTool, Parts: []llm.Part{llm.Text("a.go")}})
				}
			}
		}
		if strings.ReplaceAll(shown, "\n", "") != "Looking.Done." || calls(req.Messages[1]) != ran {
			t.Errorf("%s: showed %q and called %s", dialect, shown, calls(req.Messages[1]))
		}
		sent := inner.Requests()[1]
		if sent.Tools != nil || !strings.Contains(sent.System, "## bash") || json.Valid(sent.Schema) != (dialect != "") ||
			!strings.Contains(sent.Messages[1].Text(), `"ls"`) || sent.Messages[2].Role != llm.RoleUser || !strings.Contains(sent.Messages[2].Text(), "a.go") {
			t.Errorf("%s: sent %+v", dialect, sent)
		}
	}
}

func TestAStepWithABlankAnswerGivesItsThought(t *testing.T) {
	if got := readStep(llm.User(`{"thought": "It is renamed.", "answer": " "}`), tools()).Text(); got != "It is renamed." {
		t.Errorf("got %q", got)
	}
}

func TestAToolRestsAfterTheSameCallTwiceGaveTheSame(t *testing.T) {
	for steps, offered := range map[string]bool{
		"ls:a": true, "ls:a ls:a": false, "ls:a ls:b": true, "ls:a pwd:a": true, "ls:a ls:a user": true, "pwd:b ls:a ls:a": false,
	} {
		inner := llmtest.New(llmtest.Say(`{"thought": "", "answer": "Done."}`))
		inner.Facts.Dialect = "llamacpp"
		req := &llm.Request{Tools: append(tools(), llm.Tool{Name: "read"}), Messages: []*llm.Message{llm.User("go")}}
		for step := range strings.FieldsSeq(steps) {
			command, result, isCall := strings.Cut(step, ":")
			if !isCall {
				req.Messages = append(req.Messages, llm.User("again"))
				continue
			}
			call := llm.ParseCall("", "bash", `{"command":"`+command+`"}`, false)
			req.Messages = append(req.Messages, &llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.KindCall, Call: &call}}},
				&llm.Message{Role: llm.RoleTool, Parts: []llm.Part{llm.Text(result)}})
		}
		if _, err := llm.Complete(t.Context(), Wrap(inner), req); err != nil {
			t.Fatal(err)
		}
		if schema := string(inner.Requests()[0].Schema); strings.Contains(schema, `"bash"`) != offered || !strings.Contains(schema, `"read"`) {
			t.Errorf("after %s the schema is %s", steps, schema)
		}
	}
}
