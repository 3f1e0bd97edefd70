package hame

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/hame/hame/internal/model/schema"
)

// RunAs is Agent.Run for an answer of type T. The model is shown the JSON Schema
// of T, and is asked again if its answer does not fit. Fields are required
// unless tagged omitempty, and a `jsonschema:"…"` tag describes them.
func RunAs[T any](ctx context.Context, agent *Agent, prompt string) (T, *Result, error) {
	s, err := agent.openInMemory(ctx)
	if err != nil {
		return *new(T), nil, err
	}
	defer s.Close()
	return RunSessionAs[T](ctx, s, Input{Text: prompt})
}

// Runner is a Session, of this package or of package harness.
type Runner interface {
	Run(ctx context.Context, in Input) (*Result, error)
}

// RunSessionAs is RunAs for a session that lasts. It sets the input's Schema.
// With no text, it goes on with the unfinished run.
func RunSessionAs[T any](ctx context.Context, s Runner, in Input) (T, *Result, error) {
	form, err := formOf[T]()
	if err != nil {
		return *new(T), nil, err
	}
	in.Schema = form.schema
	result, err := form.run(ctx, s, in)
	if err != nil {
		return *new(T), result, err
	}
	answer, err := form.decodeAnswer(result.Text)
	return answer, result, err
}

// run asks again for an answer that the loop has let through but that is no T, such as
// "tomorrow" for a time, or the answer to a follow-up.
func (f form[T]) run(ctx context.Context, s Runner, in Input) (*Result, error) {
	result, err := s.Run(ctx, in)
	for range maxReasks {
		if err != nil {
			break
		}
		_, mismatch := f.decodeAnswer(result.Text)
		// With no prompt, an answer of another form is an earlier run's, and nothing was asked.
		if mismatch == nil || in.Text == "" && f.check(result.Text) != nil {
			break
		}
		again := fmt.Sprintf("That answer cannot be used: %v. Answer the task again, with JSON alone.", mismatch)
		result, err = s.Run(ctx, Input{Text: again, Schema: f.schema})
	}
	return result, err
}

// form is how a model writes a value of type T.
type form[T any] struct {
	// schema is nil for a string, which is plain text.
	schema json.RawMessage
	// boxed says that the value stands in a box, since providers take only
	// schemas of objects.
	boxed bool
}

type box[T any] struct {
	Value T `json:"value"`
}

func formOf[T any]() (form[T], error) {
	if _, isText := any(new(T)).(*string); isText {
		return form[T]{}, nil
	}
	if described, err := schema.For[T](); err == nil {
		return form[T]{schema: described}, nil
	}
	described, err := schema.For[box[T]]()
	if err != nil {
		return form[T]{}, fmt.Errorf("%T has no JSON Schema: %w", *new(T), err)
	}
	return form[T]{schema: described, boxed: true}, nil
}

func (f form[T]) decode(encoded []byte) (T, error) {
	var b box[T]
	var target any = &b.Value
	if f.boxed {
		target = &b
	}
	if err := json.Unmarshal(encoded, target); err != nil {
		return *new(T), fmt.Errorf("the JSON does not fit %T: %w", b.Value, err)
	}
	return b.Value, nil
}

// decodeToText checks that JSON is a T, and writes that T as asText does.
func (f form[T]) decodeToText(encoded []byte) (string, error) {
	value, err := f.decode(encoded)
	if err != nil {
		return "", err
	}
	return asText(value)
}

// decodeAnswer checks the schema itself, since the last answer of a session may
// be that of a follow-up or an earlier run, which had another.
func (f form[T]) decodeAnswer(answer string) (T, error) {
	if f.schema == nil {
		return any(answer).(T), nil
	}
	if err := f.check(answer); err != nil {
		return *new(T), fmt.Errorf("the answer does not fit %T: %w", *new(T), err)
	}
	return f.decode([]byte(answer))
}

func (f form[T]) check(answer string) error {
	checker, err := schema.Compile(f.schema)
	if err != nil {
		return err
	}
	return checker.Check([]byte(answer))
}
