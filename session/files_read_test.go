package session

import (
	"reflect"
	"testing"

	"github.com/hame/hame/internal/files/logline"
)

func FuzzTheQuickWayToReadALineAgreesWithTheGeneralOne(f *testing.F) {
	const head = `{"seq":1,"time":"2026-01-02T03:04:05Z","origin":"user",`
	for _, rest := range []string{
		`"type":"noticed","data":{"text":",\"data\":"}}`,
		`"type":"noticed","data":{"text":"a"},"later":{}}`,
		`"type":"noticed","blob":"b","data":{"text":"a"}}`,
		`"type":"noticed","later":{"a":1,"data":{"text":"a"}}}`,
		`"type":"noticed","data":}`,
		`"type":"unheard_of","data":1,"later":2}`,
		`"data":{},"type":"noticed"}`,
	} {
		f.Add([]byte(head + rest + "\n"))
		f.Add(logline.Seal([]byte(head + rest)))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if logline.Check(line) != nil {
			return
		}
		quick, ok := quickEvent(line)
		var general Event
		if err := general.UnmarshalJSON(line); ok && (err != nil || !reflect.DeepEqual(quick, general)) {
			t.Errorf("%q reads as %+v, and not as %+v, %v", line, quick, general, err)
		}
	})
}
