package mcpclient

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzARepairedMessageNeedsNoMoreRepair(f *testing.F) {
	f.Add([]byte(`{"id":1,"result":{"tools":[{"name":"a","title":1},{"name":2},null]}}`))
	f.Add([]byte(`{"id":1,"result":{"content":[{"type":"text","text":1},{"type":"new"},{"type":"image","data":"*"}]}}`))
	s := &server{pool: &Pool{}}
	f.Fuzz(func(t *testing.T, message []byte) {
		once := s.repair(message)
		if json.Valid(once) != json.Valid(message) || !bytes.Equal(s.repair(once), once) {
			t.Errorf("%s became %s, and then %s", message, once, s.repair(once))
		}
	})
}
