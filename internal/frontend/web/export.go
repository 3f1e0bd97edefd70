package web

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/internal/inspect/export"
	"github.com/hame/hame/session"
)

const exportHead = `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s; style-src %s; script-src %s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>hame</title><link rel="icon" href="data:,">
<style>%s</style></head>
<body><noscript>This page needs JavaScript.</noscript>
<script type="application/jsonl" id="data">
`

// Export writes the inspector of a session and its subagents as one file. Its data
// is one JSON value to a line: for each session an overview, and then its items.
func Export(source export.Source, ctx context.Context, w io.Writer) error {
	below, err := explain.Subagents(ctx, source.Store, source.ID)
	if err != nil {
		return err
	}
	sessions := append([]session.Summary{{ID: source.ID}}, below...)
	var ids []string
	for _, one := range sessions {
		ids = append(ids, one.ID)
	}
	store, err := source.Redacted(ctx, ids...)
	if err != nil {
		return err
	}
	style := joined("base.css", "inspector.css")
	script := joined("dom.js", "format.js", "chart.js", "items.js", "reader.js", "find.js", "step.js", "timeline.js", "totals.js", "inspector.js", "exported.js")
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	fmt.Fprintf(out, exportHead, noMarkup, hash(style), hash(script), style)
	for _, one := range sessions {
		if err := writeSession(ctx, scriptText{out}, store, one); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "</script>\n<script type=\"module\">%s</script></body></html>\n", script)
	return out.Flush()
}

func writeSession(ctx context.Context, w io.Writer, store session.Store, place session.Summary) error {
	ledger, err := explain.ReadLedger(ctx, store, place.ID)
	if err != nil {
		return err
	}
	overview := ledger.Overview(nil)
	overview.Parent = place.Parent
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string]any{"overview": overview, "call": place.Call}); err != nil {
		return err
	}
	for _, item := range ledger.Items {
		if err := encoder.Encode(item); err != nil {
			return err
		}
	}
	return nil
}

// scriptText escapes "<" in JSON, so that the data cannot end its element.
type scriptText struct{ io.Writer }

func (s scriptText) Write(p []byte) (int, error) {
	_, err := s.Writer.Write(bytes.ReplaceAll(p, []byte("<"), []byte(`\u003c`)))
	return len(p), err
}

// joined makes one file of several. Modules lose their imports, which take one line
// each, and so must not share a top-level name.
func joined(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		data, _ := files.ReadFile("assets/" + name) // embedded
		for line := range strings.Lines(strings.ReplaceAll(string(data), "\r\n", "\n")) {
			if !strings.HasPrefix(line, "import ") {
				all.WriteString(line)
			}
		}
	}
	return all.String()
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
