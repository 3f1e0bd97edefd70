package logline

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestTheChecksumIsZlibs(t *testing.T) {
	const want = `{"seq":1,"crc32":"8c63767c"}` // From Python's zlib.crc32(b'{"seq":1').
	if got := Seal([]byte(`{"seq":1}`)); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func FuzzASealedLineIsJSONThatGivesItsBodyBack(f *testing.F) {
	f.Add("text")
	f.Add(`,"crc32":"00000000"}`)
	f.Fuzz(func(t *testing.T, value string) {
		object, _ := json.Marshal(map[string]any{"data": map[string]string{"crc32": value}})
		if err := Check(object); err != nil {
			t.Fatalf("an older line, %s: %v", object, err)
		}
		line := append(Seal(bytes.Clone(object)), '\n')
		body, _ := Body(line)
		if Check(line) != nil || !json.Valid(line) || string(body)+"}" != string(object) {
			t.Fatalf("%s became %s", object, line)
		}
	})
}

func BenchmarkSealAKilobyte(b *testing.B) {
	object := make([]byte, 1<<10, 2<<10)
	for b.Loop() {
		Seal(object)
	}
}
