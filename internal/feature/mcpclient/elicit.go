package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const (
	maxFields = 50
	maxTries  = 3
)

var errDeclined = errors.New("the user declined")

// elicit puts a server's form to the user, one field at a time.
func (s *server) elicit(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	r, _ := ctx.Value(runningKey{}).(*running)
	s.mu.Lock()
	if r == nil && len(s.calls) > 0 { // The older protocol does not say which call asks.
		r = s.calls[len(s.calls)-1]
	}
	s.mu.Unlock()
	if r == nil {
		return &sdk.ElicitResult{Action: "cancel"}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	r.asking.Store(true)
	r.idleTimer.Stop()
	defer r.idleTimer.Reset(r.limit)
	defer r.asking.Store(false)

	heading := fmt.Sprintf("The MCP server %s asks: %s", s.Name, text.Head(req.Params.Message, 2000))
	content, err := fillForm(req.Params, func(question string, choices ...string) (string, error) {
		answer, err := s.ask(ctx, r, session.Question{Tool: s.prefix, Text: strings.TrimSpace(heading + "\n" + question), Choices: choices})
		if err == nil && !answer.Allow {
			err = errDeclined
		}
		return strings.TrimSpace(answer.Text), err
	})
	switch {
	case errors.Is(err, errDeclined):
		return &sdk.ElicitResult{Action: "decline"}, nil
	case err != nil:
		r.unanswered.Store(new(text.Line(req.Params.Message+" "+req.Params.URL, 500)))
		return &sdk.ElicitResult{Action: "cancel"}, nil
	}
	return &sdk.ElicitResult{Action: "accept", Content: content}, nil
}

func (s *server) ask(ctx context.Context, r *running, q session.Question) (session.Answer, error) {
	if r.run != nil {
		return r.run.Session().Ask(ctx, q)
	}
	if s.pool.options.Ask != nil {
		return s.pool.options.Ask(ctx, q)
	}
	return session.Answer{}, hame.ErrUnattended
}

type asker func(question string, choices ...string) (string, error)

func fillForm(params *sdk.ElicitParams, ask asker) (map[string]any, error) {
	var form struct {
		Properties map[string]json.RawMessage
		Required   []string
	}
	raw, _ := json.Marshal(params.RequestedSchema) // it came from JSON, and the SDK has checked it
	if err := json.Unmarshal(raw, &form); err != nil || len(form.Properties) > maxFields {
		return nil, errDeclined
	}
	if params.URL != "" {
		return nil, confirm(ask, "If you trust it, open this address yourself: "+params.URL+"\nGo on?")
	}
	if len(form.Properties) == 0 {
		return map[string]any{}, confirm(ask, "")
	}
	content := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(form.Properties)) {
		value, err := fillField(name, form.Properties[name], slices.Contains(form.Required, name), ask)
		if err != nil {
			return nil, err
		}
		if value != nil {
			content[name] = value
		}
	}
	return content, nil
}

func confirm(ask asker, question string) error {
	answer, err := ask(question, "yes", "no")
	if err == nil && answer != "" && yesOrNo(answer) != true {
		return errDeclined
	}
	return err
}

// yesOrNo returns a bool, or the answer itself if it is neither.
func yesOrNo(answer string) any {
	switch strings.ToLower(answer) {
	case "y", "yes", "true":
		return true
	case "n", "no", "false":
		return false
	}
	return answer
}

type field struct {
	Type, Title, Description string
	Default                  any
	Enum                     []any
	OneOf, AnyOf             []struct{ Const any }
	Items                    *field
}

func (f field) choices() (all []string) {
	if f.Type == "boolean" {
		return []string{"yes", "no"}
	}
	if f.Items != nil {
		return f.Items.choices()
	}
	for _, value := range f.Enum {
		all = append(all, fmt.Sprint(value))
	}
	for _, option := range slices.Concat(f.OneOf, f.AnyOf) {
		all = append(all, fmt.Sprint(option.Const))
	}
	return all
}

func (f field) parse(answer string) any {
	switch f.Type {
	case "boolean":
		return yesOrNo(answer)
	case "integer", "number":
		if number, err := strconv.ParseFloat(answer, 64); err == nil {
			return number
		}
	case "array":
		var items []any
		for item := range strings.SplitSeq(answer, ",") {
			items = append(items, strings.TrimSpace(item))
		}
		return items
	}
	return answer
}

// fillField asks until the answer fits. It returns nil for one that is left out.
func fillField(name string, raw json.RawMessage, required bool, ask asker) (any, error) {
	var f field
	_ = json.Unmarshal(raw, &f) // what is not understood is asked for as text
	question := strings.TrimSuffix(text.Line(cmp.Or(f.Title, name), 100)+": "+text.Line(f.Description, 300), ": ")
	if f.Default != nil {
		question += fmt.Sprintf(" (- for %v)", f.Default)
	} else if !required {
		question += " (- to skip)"
	}
	checker, unreadable := schema.Compile(raw)
	complaint := ""
	for range maxTries {
		answer, err := ask(question+complaint, f.choices()...)
		if err != nil {
			return nil, err
		}
		if (answer == "" || answer == "-") && (f.Default != nil || !required) {
			return f.Default, nil
		}
		value := f.parse(answer)
		encoded, err := json.Marshal(value)
		if err == nil && unreadable == nil {
			err = checker.Check(encoded)
		}
		if err == nil {
			return value, nil
		}
		complaint = "\nThat does not fit: " + text.Line(err.Error(), 200)
	}
	return nil, errDeclined
}
