//go:build shared

package sdkcheck

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/hame/hame/llm"
)

// reading is what both sides can say of a stream.
type reading struct {
	text, calls    string
	prompt, output int64
}

func (r *reading) call(id, name string, args []byte) {
	var value any
	if json.Unmarshal(args, &value) == nil {
		r.calls += fmt.Sprintln(id, name, value)
	}
}

func readAnthropic(ctx context.Context, url string) (r reading, err error) {
	service := anthropic.NewMessageService(anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey("dummy"))
	stream := service.NewStreaming(ctx, anthropic.MessageNewParams{Model: "m", MaxTokens: 1})
	var message anthropic.Message
	for stream.Next() {
		if err := message.Accumulate(stream.Current()); err != nil {
			return r, err
		}
	}
	for _, block := range message.Content {
		r.text += block.Text
		if block.Type == "tool_use" {
			r.call(block.ID, block.Name, block.Input)
		}
	}
	u := message.Usage
	r.prompt = u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens
	r.output = u.OutputTokens
	return r, stream.Err()
}

func readResponses(ctx context.Context, url string) (r reading, err error) {
	service := responses.NewResponseService(option.WithBaseURL(url))
	stream := service.NewStreaming(ctx, responses.ResponseNewParams{})
	var last responses.Response
	for stream.Next() {
		last = stream.Current().Response
	}
	for _, item := range last.Output {
		if item.Type == "function_call" {
			call := item.AsFunctionCall()
			r.call(call.CallID, call.Name, []byte(call.Arguments))
		}
	}
	r.text = last.OutputText()
	r.prompt = last.Usage.InputTokens
	r.output = last.Usage.OutputTokens
	return r, stream.Err()
}

func readChat(ctx context.Context, url string) (r reading, err error) {
	service := openai.NewChatCompletionService(option.WithBaseURL(url))
	stream := service.NewStreaming(ctx, openai.ChatCompletionNewParams{})
	var all openai.ChatCompletionAccumulator
	for stream.Next() {
		all.AddChunk(stream.Current())
	}
	for _, choice := range all.Choices {
		r.text = choice.Message.Content + choice.Message.Refusal
		for _, call := range choice.Message.ToolCalls {
			r.call(call.ID, call.Function.Name, []byte(call.Function.Arguments))
		}
	}
	r.prompt = all.Usage.PromptTokens
	r.output = all.Usage.CompletionTokens
	return r, stream.Err()
}

func readGemini(ctx context.Context, url string) (r reading, err error) {
	client, err := genai.NewClient(ctx, &genai.ClientConfig{APIKey: "dummy", Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: url}})
	if err != nil {
		return r, err
	}
	for response, err := range client.Models.GenerateContentStream(ctx, "m", genai.Text("hi"), nil) {
		if err != nil {
			return r, err
		}
		r.text += response.Text()
		for _, call := range response.FunctionCalls() {
			r.calls += fmt.Sprintln(call.ID, call.Name, call.Args)
		}
		if u := response.UsageMetadata; u != nil {
			r.prompt = int64(u.PromptTokenCount)
			r.output = int64(u.CandidatesTokenCount + u.ThoughtsTokenCount)
		}
	}
	return r, nil
}

func TestStreamsReadAsInTheSDKs(t *testing.T) {
	readers := map[string]func(context.Context, string) (reading, error){
		"anthropic": readAnthropic, "openai": readResponses, "openai-chat": readChat, "gemini": readGemini,
	}
	files, _ := filepath.Glob("../../../shared/recordings/*/*.sse")
	if len(files) == 0 {
		t.Fatal("no recordings in ../shared")
	}
	for _, file := range files {
		wire := filepath.Base(filepath.Dir(file))
		t.Run(wire+"/"+filepath.Base(file), func(t *testing.T) {
			stream, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				w.Write(stream)
			}))
			defer server.Close()
			theirs, theirErr := readers[wire](t.Context(), server.URL)
			reply, err := llm.Complete(t.Context(), open(t, wire+"/gpt-4o", server.URL), &llm.Request{Messages: []*llm.Message{llm.User("hi")}})
			if (err == nil) != (theirErr == nil) {
				t.Fatalf("our error: %v; theirs: %v", err, theirErr)
			}
			if err != nil {
				return
			}
			ours := reading{text: reply.Message.Text(), prompt: int64(reply.Usage.Prompt()), output: int64(reply.Usage.Output)}
			for _, call := range reply.Message.Calls() {
				if call.Problem == "" {
					ours.call(call.ID, call.Name, call.Args)
				}
			}
			if ours != theirs {
				t.Errorf("ours   %+v\ntheirs %+v", ours, theirs)
			}
		})
	}
}
