package mockapi

import (
	"encoding/json"
	"fmt"
)

type object = map[string]any

// answer is a Turn with its blanks filled in.
type answer struct {
	Turn
	signature string
}

func marshal(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func event(data object) string {
	if name, ok := data["type"]; ok {
		return fmt.Sprintf("event: %s\ndata: %s\n\n", name, marshal(data))
	}
	return "data: " + marshal(data) + "\n\n"
}

func errorBody(status int, message string) object {
	return object{"type": "error", "error": object{"code": status, "message": message}}
}

func overflowMessage(wire string, tokens, window int) string {
	switch wire {
	case "anthropic":
		return fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window)
	case "gemini":
		return fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", tokens, window)
	case "openai":
		return "Your input exceeds the context window of this model."
	}
	return fmt.Sprintf("This model's maximum context length is %d tokens, and you sent %d.", window, tokens)
}

func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// stop picks among a wire's words for the three reasons to stop.
func (a answer) stop(end, calls, limit string) string {
	switch {
	case a.Truncated:
		return limit
	case len(a.Calls) > 0:
		return calls
	}
	return end
}

// events returns a stream in two pieces: its content, and the events that end it.
func (a answer) events(wire string) (body, end string) {
	return map[string]func() (string, string){"anthropic": a.anthropic, "openai": a.responses, "openai-chat": a.chat, "gemini": a.gemini}[wire]()
}

func (a answer) anthropic() (body, end string) {
	u := a.Usage
	usage := object{"input_tokens": u.Input, "cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite, "output_tokens": 1}
	body = event(object{"type": "message_start", "message": object{"role": "assistant", "content": []any{}, "usage": usage}})
	body += a.anthropicSearches()
	index := 2 * a.Searches
	block := func(start object, kind, key, text string) {
		body += event(object{"type": "content_block_start", "index": index, "content_block": start})
		for _, half := range halves(text) {
			body += event(object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, key: half}})
		}
		for _, citation := range a.citations("web_search_result_location") {
			if key == "text" {
				body += event(object{"type": "content_block_delta", "index": index, "delta": object{"type": "citations_delta", "citation": citation}})
			}
		}
		if key == "thinking" {
			body += event(object{"type": "content_block_delta", "index": index, "delta": object{"type": "signature_delta", "signature": a.signature}})
		}
		body += event(object{"type": "content_block_stop", "index": index})
		index++
	}
	if a.Reasoning != "" {
		block(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", a.Reasoning)
	}
	if a.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", a.Text)
	}
	for _, call := range a.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Args)
	}
	stop := object{"stop_reason": a.stop("end_turn", "tool_use", "max_tokens")}
	usage = object{"output_tokens": u.Output, "server_tool_use": object{"web_search_requests": a.Searches}}
	return body, event(object{"type": "message_delta", "delta": stop, "usage": usage}) + event(object{"type": "message_stop"})
}

func (a answer) responses() (body, end string) {
	body = event(object{"type": "response.created", "response": object{"status": "in_progress"}})
	output := []object{}
	item := func(whole object, kind, text string) {
		index := len(output)
		whole["id"] = fmt.Sprintf("item_%.12s_%d", a.signature, index)
		begun := object{"type": whole["type"], "id": whole["id"], "name": whole["name"], "call_id": whole["call_id"]}
		body += event(object{"type": "response.output_item.added", "output_index": index, "item": begun})
		for _, half := range halves(text) {
			if kind != "" {
				body += event(object{"type": "response." + kind + ".delta", "output_index": index, "delta": half})
			}
		}
		body += event(object{"type": "response.output_item.done", "output_index": index, "item": whole})
		output = append(output, whole)
	}
	if a.Reasoning != "" {
		summary := []object{{"type": "summary_text", "text": a.Reasoning}}
		item(object{"type": "reasoning", "summary": summary, "encrypted_content": a.signature}, "reasoning_summary_text", a.Reasoning)
	}
	for _, search := range a.responsesSearches() {
		item(search, "", "")
	}
	if a.Text != "" {
		content := []object{{"type": "output_text", "text": a.Text, "annotations": a.citations("url_citation")}}
		item(object{"type": "message", "role": "assistant", "content": content}, "output_text", a.Text)
	}
	for _, call := range a.Calls {
		item(object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Args}, "function_call_arguments", call.Args)
	}
	status := a.stop("completed", "completed", "incomplete")
	response := object{"id": "resp_1", "status": status, "output": output, "usage": a.inclusiveUsage("input", "output")}
	if a.Truncated {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	return body, event(object{"type": "response." + status, "response": response})
}

func (a answer) inclusiveUsage(in, out string) object {
	u := a.Usage
	return object{
		in + "_tokens": u.Prompt(), out + "_tokens": u.Output, "total_tokens": u.Total(),
		in + "_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
	}
}

func (a answer) chat() (body, end string) {
	chunk := func(delta object, finish any) string {
		return event(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}
	body = chunk(object{"role": "assistant", "reasoning_content": a.Reasoning}, nil)
	for _, half := range halves(a.Text) {
		body += chunk(object{"content": half}, nil)
	}
	for i, call := range a.Calls {
		body += chunk(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name}}}}, nil)
		for _, half := range halves(call.Args) {
			body += chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}}, nil)
		}
	}
	counts := a.inclusiveUsage("prompt", "completion")
	if a.Charge > 0 {
		counts["cost"] = a.Charge
	}
	usage := event(object{"choices": []any{}, "usage": counts})
	return body, chunk(object{}, a.stop("stop", "tool_calls", "length")) + usage + "data: [DONE]\n\n"
}

func (a answer) gemini() (body, end string) {
	var parts []object
	for _, half := range halves(a.Text) {
		parts = append(parts, object{"text": half})
	}
	for _, call := range a.Calls {
		var args any = call.Args
		if json.Valid([]byte(call.Args)) {
			args = json.RawMessage(call.Args)
		}
		parts = append(parts, object{"functionCall": object{"id": call.ID, "name": call.Name, "args": args}})
	}
	if a.Reasoning != "" {
		parts[min(2, len(parts)-1)]["thoughtSignature"] = a.signature // The first call, or else the last text.
		parts = append([]object{{"text": a.Reasoning, "thought": true}}, parts...)
	}
	for _, part := range parts {
		body += event(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}})
	}
	usage := object{"promptTokenCount": a.Usage.Prompt(), "cachedContentTokenCount": a.Usage.CacheRead, "candidatesTokenCount": a.Usage.Output}
	last := object{"finishReason": a.stop("STOP", "STOP", "MAX_TOKENS")}
	if a.Searches > 0 {
		last["groundingMetadata"] = a.grounding()
	}
	return body, event(object{"candidates": []object{last}, "usageMetadata": usage})
}
