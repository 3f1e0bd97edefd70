package web_test

import (
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/internal/frontend/web"
	"github.com/hame/hame/internal/inspect/export"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestAnExportHoldsNoSecretAndNoMarkup(t *testing.T) {
	const secret = "swordfish-0123456789-0123456789"
	store := &session.Memory{}
	s, err := (&hame.Agent{Model: llmtest.New(llmtest.Say("</script><b>" + secret))}).Open(t.Context(), store, "a")
	if err != nil {
		t.Fatal(err)
	}
	// The secret lies across the place where titles and previews are cut.
	if _, err := s.Run(t.Context(), hame.Input{Text: strings.Repeat("x", 80) + " " + secret}); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := web.Export(export.Source{Store: store, ID: "a", Redact: secrets.New("").Add("", "", secret).Export}, t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	page := out.String()
	if strings.Contains(page, "swordfish") || !strings.Contains(page, secrets.Prefix) || strings.Count(page, "</script>") != 2 || strings.Contains(page, "\nimport ") {
		t.Errorf("the export is %s", page)
	}
}
