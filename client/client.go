// Package client calls the HTTP API of hame serve.
//
//	c := &client.Client{URL: "http://127.0.0.1:4263", Token: token}
//	s, err := c.Create(ctx, client.Create{Message: &client.Message{Text: "Make the tests pass."}})
//	s, err = c.Wait(ctx, s.Session)
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

// Client calls one server. It is safe for concurrent use. Every command carries an
// idempotency key, so one that the network loses is sent again safely.
type Client struct {
	// URL is the server's address, without /v1.
	URL   string
	Token string
	// HTTP is http.DefaultClient if nil. A Timeout would cut streams short.
	HTTP *http.Client
}

// Create asks for a new session. Its options can only narrow the server's.
type Create struct {
	Name string `json:"name,omitempty"`
	Dir  string `json:"dir,omitempty"`
	// Message, if set, starts the first run.
	Message *Message `json:"message,omitempty"`

	Model      string   `json:"model,omitempty"`
	Effort     string   `json:"effort,omitempty"`
	Mode       string   `json:"mode,omitempty"`
	Ask        []string `json:"ask,omitempty"`
	Deny       []string `json:"deny,omitempty"`
	Tools      []string `json:"tools,omitempty"`
	MaxSteps   int      `json:"max_steps,omitempty"`
	MaxTokens  int      `json:"max_tokens,omitempty"`
	MaxCost    float64  `json:"max_cost,omitempty"`
	MaxSeconds float64  `json:"max_seconds,omitempty"`

	// These are the flags of hame run. AttemptModels stands in for Model.
	Worktree      bool     `json:"worktree,omitempty"`
	Verify        string   `json:"verify,omitempty"`
	Attempts      int      `json:"attempts,omitempty"`
	AttemptModels []string `json:"attempt_models,omitempty"`
	Compare       bool     `json:"compare,omitempty"`
}

// Message is what a user says.
type Message struct {
	Text string `json:"text"`
	// As is "prompt", the default, "steer" or "follow_up".
	As          string          `json:"as,omitempty"`
	Attachments []File          `json:"attachments,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
}

// File is text, an image or a PDF.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Session is how a session stands: its latest run, and its place.
type Session struct {
	hame.Result
	session.Place
	Model string `json:"model"`
	// Seq is that of the last event. Queued counts the messages of Queue.
	Seq    int64     `json:"seq"`
	Queued int       `json:"queued"`
	Queue  []Waiting `json:"queue"`
}

// Waiting is a message that no model has seen yet, with the start of its text.
type Waiting struct {
	Seq  int64  `json:"seq"`
	As   string `json:"as"`
	Text string `json:"text"`
}

// Error is the server's refusal.
type Error struct {
	Status int `json:"-"`
	// Code is a word such as "full" or "not_found"; the OpenAPI document lists them.
	Code    string `json:"code"`
	Message string `json:"error"`
	// Report is that of an Apply that changed nothing.
	Report *Report `json:"report"`
	// RetryAfter is set if the same request may succeed later.
	RetryAfter time.Duration `json:"-"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status) }

type keyName struct{}

// WithKey gives the command that is sent with ctx an idempotency key of the
// caller's, so that it can be repeated even by another process.
func WithKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, keyName{}, key)
}

// List returns the sessions, the latest first.
func (c *Client) List(ctx context.Context) (all []session.Summary, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/sessions", nil, &all)
	return all, err
}

// Create makes a session.
func (c *Client) Create(ctx context.Context, create Create) (*Session, error) {
	return c.session(ctx, http.MethodPost, "/v1/sessions", create)
}

// Get returns how a session stands.
func (c *Client) Get(ctx context.Context, id string) (*Session, error) {
	return c.session(ctx, http.MethodGet, path(id, ""), nil)
}

// Send sends a message. It does not wait for the run.
func (c *Client) Send(ctx context.Context, id string, m Message) (*Session, error) {
	return c.session(ctx, http.MethodPost, path(id, "/messages"), m)
}

// Withdraw takes back a message of Session.Queue, by its Seq.
func (c *Client) Withdraw(ctx context.Context, id string, seq int64) (*Session, error) {
	return c.session(ctx, http.MethodPost, path(id, "/withdraw"), session.Withdrawn{Seq: seq})
}

// Answer answers a pending question. The last answer resumes the run.
func (c *Client) Answer(ctx context.Context, id, question string, a session.Answer) (*Session, error) {
	return c.session(ctx, http.MethodPost, path(id, "/answers"), session.Answered{ID: question, Answer: a})
}

// Resume goes on with a run that stopped short of done.
func (c *Client) Resume(ctx context.Context, id string) (*Session, error) {
	return c.session(ctx, http.MethodPost, path(id, "/resume"), nil)
}

// Cancel stops a run that works or waits.
func (c *Client) Cancel(ctx context.Context, id string) (*Session, error) {
	return c.session(ctx, http.MethodPost, path(id, "/cancel"), nil)
}

// Fork makes a session that goes on from before a step, or with 0 from the end.
func (c *Client) Fork(ctx context.Context, id string, step int) (*Session, error) {
	return c.session(ctx, http.MethodPost, path(id, "/fork"), atStep{step})
}

// Rewind puts files and conversation back to before a step, or with 0 to before
// the last prompt.
func (c *Client) Rewind(ctx context.Context, id string, step int) error {
	return c.Do(ctx, http.MethodPost, path(id, "/rewind"), atStep{step}, nil)
}

type atStep struct {
	Step int `json:"step,omitempty"`
}

func path(id, rest string) string { return "/v1/sessions/" + url.PathEscape(id) + rest }

func (c *Client) session(ctx context.Context, method, path string, body any) (*Session, error) {
	s := &Session{}
	if err := c.Do(ctx, method, path, body, s); err != nil {
		return nil, err
	}
	return s, nil
}

// attempts is how often a request is sent while the server cannot be reached.
const attempts = 4

// Do calls any route, with body and result as JSON; either may be nil.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) (err error) {
	var data []byte
	if body != nil {
		data, err = json.Marshal(body)
		if err != nil {
			return err
		}
	}
	key, _ := ctx.Value(keyName{}).(string)
	header := http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": {cmp.Or(key, rand.Text())}}
	for attempt := 1; ; attempt++ {
		reply, err := c.exchange(ctx, method, path, header, data)
		switch {
		case err == nil && result == nil:
			return nil
		case err == nil:
			return json.Unmarshal(reply, result)
		case !lost(err) || attempt == attempts || !pause(ctx, attempt):
			return err
		}
	}
}

// lost reports whether the network, or a proxy, leaves it unknown what the server did.
func lost(err error) bool {
	refusal, refused := errors.AsType[*Error](err)
	return !refused || refusal.Status == http.StatusBadGateway || refusal.Status == http.StatusGatewayTimeout
}

func (c *Client) exchange(ctx context.Context, method, path string, header http.Header, body []byte) ([]byte, error) {
	response, err := c.send(ctx, method, path, header, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// send fails with an *Error if the server refuses.
func (c *Client) send(ctx context.Context, method, path string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header.Clone()
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil || response.StatusCode < 300 {
		return response, err
	}
	defer response.Body.Close()
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	refusal := &Error{Status: response.StatusCode, Message: http.StatusText(response.StatusCode), RetryAfter: time.Duration(seconds) * time.Second}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(refusal) // a proxy's page leaves the status
	return nil, refusal
}

// pause waits longer after each attempt, and reports whether ctx still lasts.
func pause(ctx context.Context, attempt int) bool {
	select {
	case <-time.After(min(100*time.Millisecond<<attempt, 5*time.Second)):
		return true
	case <-ctx.Done():
		return false
	}
}
