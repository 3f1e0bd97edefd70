// Package remote has an agent elsewhere do a task, over A2A.
package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

const (
	taskTimeout    = time.Hour
	requestTimeout = 10 * time.Minute
	maxResponse    = 16 << 20
)

// Agent is an agent elsewhere.
type Agent struct {
	Name string
	// URL is where its card is published, and Token its bearer token, if any.
	URL   *url.URL
	Token string
}

// RoundTrip keeps to the origin that the user named, whatever the card or a
// redirect says: that is what the gates judged, and whom the token is for.
func (a Agent) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != a.URL.Scheme || !strings.EqualFold(req.URL.Host, a.URL.Host) {
		return nil, fmt.Errorf("the agent points to %s, but the settings name %s", req.URL.Host, a.URL.Host)
	}
	req = req.Clone(req.Context())
	if a.Token != "" {
		req.Header.Set("Authorization", "Bearer "+a.Token)
	}
	response, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	}
	return response, err
}

// progress is kept in the session, so that a pause or a crash repeats no task.
type progress struct {
	Task    a2a.TaskID
	Context string
	// Sent counts the answers that were passed on.
	Sent int
}

// Run sends the prompt, or goes on with the call's task, and waits for its end.
// What the agent asks goes to the user.
func (a Agent) Run(ctx context.Context, c *hame.Call, prompt string) (hame.Output, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, taskTimeout, fmt.Errorf("the agent %s did not finish within %v", a.Name, taskTimeout))
	defer cancel()
	httpClient := &http.Client{Transport: a, Timeout: requestTimeout}
	card, err := agentcard.NewResolver(httpClient).Resolve(ctx, a.URL.String())
	if err != nil {
		return hame.Output{}, fmt.Errorf("the card of the agent %s: %w", a.Name, err)
	}
	client, err := a2aclient.NewFromCard(ctx, card, a2aclient.WithJSONRPCTransport(httpClient), a2aclient.WithRESTTransport(httpClient))
	if err != nil {
		return hame.Output{}, err
	}
	defer client.Destroy()
	task, err := advance(ctx, client, c, prompt)
	if err == nil {
		task, err = await(ctx, client, task)
	}
	if err != nil {
		return hame.Output{Origin: session.FromRemote.Named(a.Name)}, err
	}
	return a.report(task)
}

// advance sends what the agent has not had yet, and returns the task.
func advance(ctx context.Context, client *a2aclient.Client, c *hame.Call, prompt string) (*a2a.Task, error) {
	var p progress
	var answers []string
	for _, q := range c.Questions {
		if q.Text != "" && q.Answer != nil && q.Answer.Allow {
			answers = append(answers, q.Answer.Text)
		} else if q.Text != "" && q.Answer != nil {
			answers = append(answers, "No. "+q.Answer.Text)
		}
	}
	key := "remote/" + c.ID
	if c.Run.Get(key, &p) && p.Sent == len(answers) {
		return client.GetTask(ctx, &a2a.GetTaskRequest{ID: p.Task})
	}
	if len(answers) > 0 {
		prompt = answers[len(answers)-1]
	}
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(prompt))
	// The message keeps its id after a crash, so that the agent can recognise a
	// repeat.
	message.ID = fmt.Sprintf("%s-%s-%d", c.Run.State().Created.Key, c.ID, len(answers))
	message.TaskID = p.Task
	message.ContextID = p.Context
	result, err := client.SendMessage(ctx, &a2a.SendMessageRequest{Message: message, Config: &a2a.SendMessageConfig{ReturnImmediately: true}})
	if reply, ok := result.(*a2a.Message); ok && err == nil {
		return &a2a.Task{Status: a2a.TaskStatus{State: a2a.TaskStateCompleted, Message: reply}}, nil
	}
	task, ok := result.(*a2a.Task)
	if err != nil || !ok {
		return nil, cmp.Or(err, errors.New("the agent answered with neither a task nor a message"))
	}
	return task, c.Run.Set(key, progress{task.ID, task.ContextID, len(answers)})
}

// await polls, which every agent supports. A cancelled call cancels the task.
func await(ctx context.Context, client *a2aclient.Client, task *a2a.Task) (_ *a2a.Task, err error) {
	id := task.ID
	wait := 20 * time.Millisecond
	for err == nil && (task.Status.State == a2a.TaskStateSubmitted || task.Status.State == a2a.TaskStateWorking) {
		select {
		case <-time.After(wait):
			task, err = client.GetTask(ctx, &a2a.GetTaskRequest{ID: id})
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		wait = min(2*wait, 2*time.Second)
	}
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), hame.ErrDetach) {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_, _ = client.CancelTask(last, &a2a.CancelTaskRequest{ID: id}) // best effort: the call has been cancelled already
	}
	return task, err
}

func (a Agent) report(task *a2a.Task) (hame.Output, error) {
	var said, made string
	if task.Status.Message != nil {
		said = Text(task.Status.Message.Parts)
	}
	for _, artifact := range task.Artifacts {
		made += Text(artifact.Parts) + "\n"
	}
	out := hame.Output{Text: strings.TrimSpace(cmp.Or(made, said)), Origin: session.FromRemote.Named(a.Name)}
	switch task.Status.State {
	case a2a.TaskStateCompleted:
	case a2a.TaskStateInputRequired:
		return hame.Output{}, &hame.Wait{Questions: []session.Question{{Text: "The agent " + a.Name + " asks: " + cmp.Or(said, "for more input")}}}
	default:
		out.Failed = true
		out.Text = fmt.Sprintf("The task ended as %s: %s\n%s", task.Status.State, said, made)
	}
	return out, nil
}

// Text returns the words among parts or, if there are none, their data as JSON.
func Text(parts a2a.ContentParts) string {
	var words, others []string
	for _, p := range parts {
		switch {
		case p == nil:
		case p.Text() != "":
			words = append(words, p.Text())
		case p.URL() != "":
			words = append(words, string(p.URL()))
		case p.Data() != nil:
			data, _ := json.Marshal(p.Data()) // it came as JSON
			others = append(others, string(data))
		}
	}
	return cmp.Or(strings.Join(words, "\n"), strings.Join(others, "\n"))
}
