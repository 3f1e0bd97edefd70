package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hame/hame/internal/inspect/explain"
	"github.com/hame/hame/internal/inspect/export"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// A manifest is as long as the history, so an export has those of a session's last
// steps, and of so many earlier compactions.
const (
	lastManifests      = 150
	compactedManifests = 50
)

// record is one session of an export.
type record struct {
	Summary  session.Summary          `json:"summary"`
	Why      *explain.Answer          `json:"why"`
	Steps    []explain.Step           `json:"steps"`
	Contexts map[int]*explain.Context `json:"contexts"`
}

// Export writes the inspector of a session and its subagents as one file.
func Export(source export.Source, ctx context.Context, w io.Writer) error {
	below, err := service.Subagents(ctx, source.Store, source.ID)
	if err != nil {
		return err
	}
	var records []record
	for _, one := range append([]session.Summary{{ID: source.ID}}, below...) {
		r, err := recordOf(ctx, source, one.ID)
		if err != nil {
			return err
		}
		records = append(records, r)
	}
	data, err := json.Marshal(records) // escapes "<", so the data cannot end its element
	if err != nil {
		return err
	}
	style := joined("base.css", "inspector.css")
	script := joined("dom.js", "format.js", "chart.js", "step.js", "inspector.js", "exported.js")
	_, err = fmt.Fprintf(w, `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s; style-src %s; script-src %s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>hame</title><link rel="icon" href="data:,">
<style>%s</style></head>
<body><noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">%s</script>
<script type="module">%s</script></body></html>
`, noMarkup, hash(style), hash(script), style, data, script)
	return err
}

func recordOf(ctx context.Context, source export.Source, id string) (r record, err error) {
	store := &session.Memory{}
	r.Summary, err = redacted(ctx, source, id, store)
	if err != nil {
		return r, err
	}
	r.Why, err = explain.WhyStopped(ctx, store, id)
	if err != nil {
		return r, err
	}
	r.Steps, err = explain.Timeline(ctx, store, id)
	if err != nil {
		return r, err
	}
	r.Contexts = map[int]*explain.Context{}
	for i, step := range slices.Backward(r.Steps) {
		if step.Workflow {
			continue
		}
		if len(r.Steps)-i <= lastManifests || step.Compacted && len(r.Contexts) < lastManifests+compactedManifests {
			r.Contexts[step.Step], err = explain.ContextAt(ctx, store, id, step.Step)
			if err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

// redacted copies a log without its secrets. That comes before any text is cut to a
// preview, since half a secret would not be recognised.
func redacted(ctx context.Context, source export.Source, id string, to session.Store) (session.Summary, error) {
	summary := session.Summary{ID: id}
	var lines bytes.Buffer
	source.ID = id
	if err := source.JSONL(ctx, &lines); err != nil {
		return summary, err
	}
	var events []session.Event
	for decoder := json.NewDecoder(&lines); decoder.More(); {
		var e session.Event
		if err := decoder.Decode(&e); err != nil {
			return summary, err
		}
		events = append(events, e)
		summary.Apply(e)
	}
	return summary, to.Append(ctx, id, 0, events)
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
