package mcpclient

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestNamesAreLegalUniqueAndTheSameInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	valid := regexp.MustCompile(`^mcp__[\w-]{1,59}$`)
	pieces := []string{"a", "A", ".", "_", "__", "-", "é", " ", strings.Repeat("n", 30)}
	for range 300 {
		names := make([]string, 8)
		for i := range names {
			for range random.IntN(4) {
				names[i] += pieces[random.IntN(len(pieces))]
			}
		}
		backwards := slices.Clone(names)
		seen := map[string]bool{}
		slices.Reverse(backwards)
		for _, prefix := range serverNames(names) {
			tools := toolNames(prefix, names)
			if strings.Contains(prefix[5:]+"_", "__") || !maps.Equal(tools, toolNames(prefix, backwards)) {
				t.Fatal(prefix, tools)
			}
			for _, name := range tools {
				if !valid.MatchString(name) || seen[strings.ToLower(name)] {
					t.Fatalf("%q among %q", name, names)
				}
				seen[strings.ToLower(name)] = true
			}
		}
	}
}

func TestASchemaAlwaysDescribesAnObject(t *testing.T) {
	for want, given := range map[string]any{
		`{"type":"object"}`:            nil,
		`{"oneOf":[],"type":"object"}`: map[string]any{"oneOf": []any{}, "required": nil},
	} {
		if got := string(objectSchema(given)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
