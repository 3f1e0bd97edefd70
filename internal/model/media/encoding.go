package media

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// Encoding is how a text file stores its characters.
type Encoding struct {
	Name string
	// BOM is the mark that the file starts with, if any.
	BOM string

	width     int // Bytes in a code unit.
	bigEndian bool
}

const latin1 = "Latin-1"

// Detect finds a file's encoding by its mark. Without one it is UTF-8, or
// Latin-1 if it has stray bytes and no UTF-8 beyond ASCII.
func Detect(data []byte) Encoding {
	for _, e := range [...]Encoding{
		{"UTF-8", "\xef\xbb\xbf", 1, false},
		{"UTF-32LE", "\xff\xfe\x00\x00", 4, false},
		{"UTF-32BE", "\x00\x00\xfe\xff", 4, true},
		{"UTF-16LE", "\xff\xfe", 2, false},
		{"UTF-16BE", "\xfe\xff", 2, true},
	} {
		if bytes.HasPrefix(data, []byte(e.BOM)) {
			return e
		}
	}
	if !utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }) {
		return Encoding{Name: latin1, width: 1}
	}
	return Encoding{Name: "UTF-8", width: 1}
}

// Wide reports UTF-16 and UTF-32.
func (e Encoding) Wide() bool { return e.width > 1 }

// Decode returns the text without its mark. Stray bytes in UTF-8 stay as they
// are, so that Encode gives them back.
func (e Encoding) Decode(data []byte) string {
	data = bytes.TrimPrefix(data, []byte(e.BOM))
	if !e.Wide() && e.Name != latin1 {
		return string(data)
	}
	text := make([]byte, 0, len(data))
	for len(data) >= e.width {
		r := e.unit(data)
		data = data[e.width:]
		if e.width == 2 && utf16.IsSurrogate(r) && len(data) >= 2 {
			if pair := utf16.DecodeRune(r, e.unit(data)); pair != utf8.RuneError {
				r = pair
				data = data[2:]
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text)
}

func (e Encoding) unit(data []byte) (r rune) {
	for i := range e.width {
		if !e.bigEndian {
			i = e.width - 1 - i
		}
		r = r<<8 | rune(data[i])
	}
	return r
}

// Encode returns the mark and the text, or names a character that does not fit.
func (e Encoding) Encode(text string) ([]byte, error) {
	data := []byte(e.BOM)
	if !e.Wide() && e.Name != latin1 {
		return append(data, text...), nil
	}
	put := func(r rune) {
		for i := range e.width {
			data = append(data, byte(r>>(8*i)))
		}
		if e.bigEndian {
			slices.Reverse(data[len(data)-e.width:])
		}
	}
	for _, r := range text {
		switch {
		case e.width == 1 && r > 0xff:
			return nil, fmt.Errorf("the file is in %s, which cannot hold %q; use other characters, or convert the file with iconv first", e.Name, r)
		case e.width == 2 && r > 0xffff:
			high, low := utf16.EncodeRune(r)
			put(high)
			put(low)
		default:
			put(r)
		}
	}
	return data, nil
}
