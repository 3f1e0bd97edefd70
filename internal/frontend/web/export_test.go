package web_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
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

type said struct{ Text string }

// exported runs an agent whose tool repeats each text, and returns every form of its export.
func exported(t *testing.T, prompt string, texts ...string) map[string]string {
	repeat := hame.NewTool("repeat", "", func(_ context.Context, _ *hame.Call, in said) (hame.Output, error) {
		return hame.Output{Text: in.Text, Details: "for programs only"}, nil
	})
	var turns []llmtest.Turn
	for _, text := range texts {
		turns = append(turns, llmtest.Call("repeat", said{text}))
	}
	agent := &hame.Agent{Tools: []hame.Tool{repeat}, Place: session.Place{Dir: "/home/private-name"}, Budget: session.Budget{Steps: len(texts) + 1}}
	s := testkit.Open(t, agent, append(turns, llmtest.Say("Done."))...)
	s.Prompt(prompt, session.Done)
	forms := map[string]string{}
	for name, write := range map[string]func(export.Source, context.Context, io.Writer) error{
		"html": web.Export, "markdown": export.Source.Markdown, "atif": export.Source.ATIF, "jsonl": export.Source.JSONL,
	} {
		var out strings.Builder
		testkit.Must(t, write(export.Source{Store: s.Store, ID: testkit.ID, Redact: secrets.New("").Export}, t.Context(), &out))
		forms[name] = out.String()
	}
	return forms
}

func TestNoFormOfExportHoldsACredential(t *testing.T) {
	for secret, text := range map[string]string{
		"tr0ub4dor-horse":     "DB_PASS=tr0ub4dor-horse",
		"w0rd$Zq81":           "password: pa$$w0rd$Zq81",
		"f3Kq9ZxW7pLm2Vb8Rt5": `{"headers": {"Authorization": "Bearer f3Kq9ZxW7pLm2Vb8Rt5Yc"}}`,
		"r3d1sPw77":           "redis://:r3d1sPw77@cache.internal:6379",
		"curlPw4417":          "curl -u alice:curlPw4417 https://api.internal/v1",
		"MIIEowIBAAKCAQEA7x":  "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA7xQk3mZp0vT9cYw2LrB8sNfJ4hUeD6aGiK1oXt5qWz7yVbC3\nnR0dF2",
	} {
		for form, out := range exported(t, "Go.", text) {
			if strings.Contains(out, secret) || !strings.Contains(out, secrets.Prefix) {
				t.Errorf("the %s export keeps the secret of %q", form, text)
			}
		}
	}
}

func TestASecretThatIsNamedLateIsAlsoHiddenWhereItStoodBare(t *testing.T) {
	for form, out := range exported(t, "Try tr0ub4dor-horse for it.", "DB_PASS=tr0ub4dor-horse") {
		if strings.Contains(out, "tr0ub4dor") {
			t.Errorf("the %s export keeps it", form)
		}
	}
}

func TestThePageHoldsALongTextOnceForEachPlaceThatShowsIt(t *testing.T) {
	page := exported(t, "Go.", strings.Repeat("A line.\n", 100)+"the last line", "b", "c", "d")["html"]
	const asArgument, asResult = 1, 1
	testkit.Equal(t, strings.Count(page, "the last line"), asArgument+asResult)
	for _, unshown := range []string{"for programs only", "private-name"} {
		if strings.Contains(page, unshown) {
			t.Errorf("it holds %q, which it never shows", unshown)
		}
	}
}

func TestThePageGrowsWithTheLogAndNoFaster(t *testing.T) {
	size := func(steps int) int {
		var texts []string
		for i := range steps {
			texts = append(texts, fmt.Sprint("text ", i))
		}
		return len(exported(t, "Go.", texts...)["html"])
	}
	empty := size(0)
	if short, long := size(25)-empty, size(100)-empty; long > short*9/2 {
		t.Errorf("25 steps take %d bytes, and 100 take %d", short, long)
	}
}
