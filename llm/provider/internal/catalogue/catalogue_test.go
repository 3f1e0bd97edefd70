package catalogue

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hame/hame/llm"
)

func FuzzEachRowOfATableCanBeRead(f *testing.F) {
	f.Add("openai", []byte(`{"id":"gpt-5.1-20260101","cost_per_1m_in":1,"cost_per_1m_out":2,"context_window":400000,"can_reason":true,"reasoning_levels":["low"]}`))
	f.Add("openrouter", []byte(`{"id":"anthropic/claude-opus-4.5","context_window":9000,"default_max_tokens":-1}`))
	f.Fuzz(func(t *testing.T, provider string, entry []byte) {
		var e Entry
		if json.Unmarshal(entry, &e) != nil {
			return
		}
		table, _ := Build([]Provider{{provider, []Entry{e}}}) // An error leaves no rows.
		for row := range strings.Lines(table.Rows) {
			_, facts, _ := strings.Cut(row, "\t")
			var info llm.Info
			if err := json.Unmarshal([]byte(facts), &info); err != nil || strings.Contains(facts, `":-`) {
				t.Errorf("%s: %v", row, err)
			}
		}
	})
}
