package export_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/inspect/export"
)

func TestEveryFormatHasTheConversationAndIsRedacted(t *testing.T) {
	s := testkit.Recorded(t)
	source := export.Source{Store: s.Store, ID: testkit.ID, Redact: strings.NewReplacer("public", "[redacted]").Replace}
	for name, write := range map[string]func(context.Context, io.Writer) error{"markdown": source.Markdown, "jsonl": source.JSONL, "atif": source.ATIF} {
		var out bytes.Buffer
		testkit.Must(t, write(t.Context(), &out))
		testkit.InOrder(t, out.String(), "Go.", "in [redacted]", "Denied", "Seen.")
		if strings.Contains(out.String(), "public") || name == "atif" && !json.Valid(out.Bytes()) {
			t.Errorf("%s leaks, or is not valid:\n%s", name, &out)
		}
	}
}
