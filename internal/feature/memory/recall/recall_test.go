package recall_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/feature/memory/recall"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func record(t testing.TB, store session.Store, id, prompt string, steps int) {
	var turns []llmtest.Turn
	for i := range steps {
		turns = append(turns, llmtest.Call("look", map[string]string{"at": fmt.Sprint(i, ` "a<b>"`)}))
	}
	look := hame.Func("look", "", func(context.Context, struct {
		At string `json:"at"`
	}) (string, error) {
		return strings.Repeat("Some output here\n", 120), nil
	})
	agent := &hame.Agent{Model: llmtest.New(append(turns, llmtest.Say("Ärger über alles"))...), System: strings.Repeat("system ", 1100), Tools: []hame.Tool{look}}
	s, err := agent.Open(t.Context(), store, id)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if _, err := s.Run(t.Context(), hame.Input{Text: prompt}); err != nil {
		t.Fatal(err)
	}
}

func query(text string) recall.Query {
	return recall.Query{Text: text, Results: true, Limit: 50, Context: 60, Among: func(session.Summary) bool { return true }}
}

func TestSearch(t *testing.T) {
	for _, store := range []session.Store{session.NewFiles(t.TempDir()), &session.Memory{}} {
		record(t, store, "old", "Fix the Parser", 1)
		record(t, store, "new", strings.Repeat("long ", 30_000)+"parser haystack", 0)
		for text, want := range map[string]string{
			"PARSER": "new old", "parser fix": "old", "haystack": "new", "ärger": "new old", `"a<b>"`: "old", "output": "old", "system": "", "seq": "",
		} {
			hits, err := recall.Search(t.Context(), store, query(text))
			var ids []string
			for _, h := range hits {
				if strings.Contains(strings.ToLower(h.Matches[0].Text), strings.ToLower(strings.Fields(text)[0])) {
					ids = append(ids, h.ID)
				}
			}
			if strings.Join(ids, " ") != want || len(ids) != len(hits) || err != nil {
				t.Errorf("%T, %s: got %+v, %v", store, text, hits, err)
			}
		}
	}
}

func TestACallIsQuotedByItsValuesAlone(t *testing.T) {
	store := &session.Memory{}
	call := llmtest.Call("edit", `{"all":true,"edits":[{"new":"needle","old":"hay"}],"line":3}`)
	s, err := (&hame.Agent{Model: llmtest.New(call, llmtest.Say("ok"))}).Open(t.Context(), store, "s")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if _, err := s.Run(t.Context(), hame.Input{Text: "Go."}); err != nil {
		t.Fatal(err)
	}
	hits, err := recall.Search(t.Context(), store, query("needle"))
	if err != nil || len(hits) != 1 || hits[0].Matches[0].Text != "edit needle hay 3" {
		t.Errorf("got %+v, %v", hits, err)
	}
}

// BenchmarkSearch looks for what is in none of 10,000 sessions of ten calls with 2 KB outputs.
func BenchmarkSearch(b *testing.B) {
	dir := b.TempDir()
	store := session.NewFiles(dir)
	record(b, store, "0", "Fix the parser", 10)
	for i := 1; i < 10_000; i++ {
		if err := os.CopyFS(filepath.Join(dir, fmt.Sprint(i)), os.DirFS(filepath.Join(dir, "0"))); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		if hits, err := recall.Search(b.Context(), store, query("walrus")); len(hits) > 0 || err != nil {
			b.Fatal(hits, err)
		}
	}
	log, _ := os.Stat(store.Path("0"))
	b.ReportMetric(float64(log.Size())/100, "MB")
}
