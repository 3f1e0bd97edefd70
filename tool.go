package hame

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Tool is something that a model can ask to have done. Make one from a typed
// function with Func or NewTool, and then set what else applies.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments. Calls that do not fit it are
	// refused before anything runs.
	Schema json.RawMessage
	// Translate may rewrite a call's arguments before they are checked, as from
	// other names that models know. An error refuses the call. It must leave its
	// own result as it is.
	Translate func(args json.RawMessage) (json.RawMessage, error)
	// Run does the work. An error goes to the model as the result, after any
	// Output that comes with it. Run must return soon after ctx ends.
	Run ToolFunc

	// ReadOnly tools change nothing. Their calls run side by side, and again
	// after a crash. Other calls run one at a time, in the order asked for.
	ReadOnly bool
	// Parallel lets calls run beside neighbouring Parallel calls.
	Parallel bool
	// Repeatable says that a call that a crash cut short is safe to run again.
	Repeatable bool
	// Hidden tools can be called, but are not offered to the model.
	Hidden bool

	// Access says what a call would touch, for gates to judge. It runs just
	// before them, and has no effect. An error fails the call.
	Access func(c *Call) ([]session.Access, error)
	// Preview returns the diff that a call would make, for an approval. If it gives
	// another once the call is approved, the person is asked again.
	Preview func(ctx context.Context, c *Call) string
	// Forward may name another tool to stand in for this one, with its
	// arguments. Gates and middleware then see only that tool.
	Forward func(c *Call) (tool string, args json.RawMessage, ok bool)
}

// ToolFunc runs a call.
type ToolFunc func(ctx context.Context, c *Call) (Output, error)

// Call is a call that is being judged or run.
type Call struct {
	ID   string
	Tool *Tool
	Args json.RawMessage
	// Access is what Tool.Access returned. Touch these targets and no others:
	// they are what the gates judged.
	Access []session.Access
	// Outside is set if the gates let the call run outside the sandbox.
	Outside bool
	// Limit is the most bytes of text that the result should have, for this
	// model's window. Longer text loses its middle.
	Limit int
	// FromProgram is set for a call of Run.CallForProgram: code reads its result.
	FromProgram bool
	// Questions holds what the call has asked before, with the answers.
	Questions []session.Question
	// Run reaches the session. Its Get and Set keep a tool's state there.
	Run *Run
}

// Progress shows people a piece of the call's output as it comes. It is not
// stored, and the model does not see it.
func (c *Call) Progress(text string) { c.Run.emit(Delta{Call: c.ID, Output: text}) }

// Output is the result of a call.
type Output struct {
	// Text, and then Media, is what the model sees.
	Text  string
	Media []llm.Part
	// Failed marks a result that is no success, such as an exit status of 1.
	Failed bool
	// Clipped says that the tool left part of its output out.
	Clipped bool
	// Origin says who wrote the text, if not the tool: a web site, a server.
	Origin session.Origin
	// Details is stored as JSON for people and programs. Front ends show its
	// "diff" field as a unified diff, and its "summary" field as one line.
	Details any
}

// Wait is the error with which a tool puts questions to a person. The run
// pauses, and once they are answered the call runs again with Call.Questions.
type Wait struct{ Questions []session.Question }

func (*Wait) Error() string { return "waiting for an answer" }

// Func makes a tool from a typed function. The schema comes from In, a struct:
// fields are required unless tagged omitempty, and a `jsonschema:"…"` tag
// describes them. A string result goes to the model as it is, others as JSON.
func Func[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) Tool {
	return NewTool(name, description, func(ctx context.Context, _ *Call, in In) (Output, error) {
		out, err := fn(ctx, in)
		if err != nil {
			return Output{}, err
		}
		text, err := asText(out)
		return Output{Text: text}, err
	})
}

// asText gives a string as it is, and any other value as JSON.
func asText(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	encoded, err := json.Marshal(value)
	return string(encoded), err
}

// NewTool is like Func, for a function that needs the Call or a whole Output.
// It panics if In has no JSON Schema.
func NewTool[In any](name, description string, fn func(context.Context, *Call, In) (Output, error)) Tool {
	described, err := schema.For[In]()
	if err != nil {
		panic(fmt.Sprintf("hame: tool %s: %v", name, err))
	}
	run := func(ctx context.Context, c *Call) (Output, error) {
		in, err := Args[In](c)
		if err != nil {
			return Output{}, err
		}
		return fn(ctx, c, in)
	}
	return Tool{Name: name, Description: description, Schema: described, Run: run}
}

// Args decodes a call's arguments.
func Args[In any](c *Call) (In, error) {
	var in In
	if err := json.Unmarshal(c.Args, &in); err != nil {
		return in, fmt.Errorf("the arguments do not fit: %w", err)
	}
	return in, nil
}
