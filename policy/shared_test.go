//go:build shared

package policy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hame/hame/session"
)

func TestRealSettingsParse(t *testing.T) {
	files, _ := filepath.Glob("../../shared/samples/settings/*.json")
	w, count := newWorld(t).confine(Auto), 0
	for _, file := range files {
		var settings struct {
			Permissions struct{ Allow, Ask, Deny []string }
		}
		data, _ := os.ReadFile(file)
		if err := json.Unmarshal(data, &settings); err != nil {
			t.Fatal(file, err)
		}
		p := settings.Permissions
		for verdict, texts := range map[session.Verdict][]string{allow: p.Allow, ask: p.Ask, deny: p.Deny} {
			for _, text := range texts {
				count++
				misspelt := strings.HasSuffix(text, ":*")
				if warnings := w.Add(Rule{Verdict: verdict, Text: text, Source: file}); misspelt != (warnings != nil) {
					t.Errorf("%s: %q", text, warnings)
				}
			}
		}
	}
	if count == 0 {
		t.Fatal("no rules were found")
	}
	t.Log(count, "rules")
}
