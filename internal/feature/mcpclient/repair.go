package mcpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hame/hame/internal/text"
)

// repair rewrites the items of a message that the SDK cannot read, since for one bad
// tool or piece of content it refuses the whole list. Other messages stay as they are.
func (s *server) repair(message []byte) []byte {
	var whole, result map[string]json.RawMessage
	if json.Unmarshal(message, &whole) != nil || json.Unmarshal(whole["result"], &result) != nil {
		return message
	}
	changed := false
	for key, repairItem := range map[string]func(json.RawMessage) json.RawMessage{"tools": s.repairTool, "content": repairContent} {
		var items []json.RawMessage
		if json.Unmarshal(result[key], &items) != nil {
			continue
		}
		kept := []json.RawMessage{}
		for _, item := range items {
			repaired := repairItem(item)
			changed = changed || !bytes.Equal(repaired, item)
			if repaired != nil {
				kept = append(kept, repaired)
			}
		}
		if changed {
			result[key] = encoded(kept)
		}
	}
	if !changed {
		return message
	}
	whole["result"] = encoded(result)
	return encoded(whole)
}

func encoded(value any) json.RawMessage {
	raw, _ := json.Marshal(value) // all of it came from JSON
	return raw
}

// repairTool leaves out the fields that have the wrong type, and a tool with no name.
func (s *server) repairTool(raw json.RawMessage) json.RawMessage {
	var tool sdk.Tool
	if json.Unmarshal(raw, &tool) == nil && tool.Name != "" {
		return raw
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil || json.Unmarshal(fields["name"], &tool.Name) != nil || tool.Name == "" {
		s.pool.notice(s, "has a tool with no name, which is left out: "+text.Line(string(raw), 100))
		return nil
	}
	for key, value := range fields {
		if json.Unmarshal(encoded(map[string]any{key: value}), new(sdk.Tool)) != nil {
			delete(fields, key)
		}
	}
	return encoded(fields)
}

func repairContent(raw json.RawMessage) json.RawMessage {
	err := json.Unmarshal(fmt.Appendf(nil, `{"content":[%s]}`, raw), new(sdk.CallToolResult))
	if err == nil {
		return raw
	}
	return encoded(&sdk.TextContent{Text: "[content that cannot be passed on: " + text.Line(err.Error(), 200) + "]"})
}

// repairBody repairs the one message of a response, or each of its events.
func repairBody(response *http.Response, repair func([]byte) []byte) {
	pieces := bufio.NewScanner(response.Body)
	pieces.Buffer(nil, maxMessage)
	body := &repairedBody{Closer: response.Body, pieces: pieces, repair: repair}
	body.events = strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
	if !body.events {
		pieces.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			if !atEOF || len(data) == 0 {
				return 0, nil, nil
			}
			return len(data), data, nil
		})
	}
	response.Body = body
	response.ContentLength = -1
}

type repairedBody struct {
	io.Closer
	pieces *bufio.Scanner
	repair func([]byte) []byte
	events bool
	ready  bytes.Buffer
}

func (b *repairedBody) Read(p []byte) (int, error) {
	if b.ready.Len() == 0 {
		if !b.pieces.Scan() {
			return 0, cmp.Or(b.pieces.Err(), io.EOF)
		}
		piece := b.pieces.Bytes()
		if data, isData := bytes.CutPrefix(piece, []byte("data:")); isData || !b.events {
			b.ready.Write(piece[:len(piece)-len(data)])
			piece = b.repair(data)
		}
		b.ready.Write(piece)
		b.ready.WriteByte('\n')
	}
	return b.ready.Read(p)
}
