package charset_test

import (
	"testing"

	"github.com/hame/hame/internal/text/charset"
)

func FuzzWhatAMarkDecodesComesBackTheSame(f *testing.F) {
	for _, seed := range []string{"\xff\xfea\x00\x00\xd8", "\xfe\xff\x00", "\x00\x00\xfe\xff\x00\x11\x00\x00", "\xef\xbb\xbf\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		encoding, _ := charset.Marked(data)
		text := charset.Decode(data)
		again, err := encoding.Encode(text)
		if err != nil || encoding.Decode(again) != text {
			t.Errorf("%q became %q, and then %q: %v", data, text, again, err)
		}
	})
}
