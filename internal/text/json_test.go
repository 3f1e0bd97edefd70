package text

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzTheDepthOfJSONIsWhatAParserMeets(f *testing.F) {
	f.Add(`{"a\"[":[[1,"]]//"],{"b":"\\"},"/*"]}`)
	f.Fuzz(func(t *testing.T, source string) {
		got, _ := measure([]byte(source))
		if !json.Valid([]byte(source)) {
			return
		}
		var depth, want int
		tokens := json.NewDecoder(strings.NewReader(source))
		tokens.UseNumber()
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			want = max(want, depth)
		}
		if got != want {
			t.Errorf("%s: got %d, want %d", source, got, want)
		}
	})
}
