package chunk

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func random(size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func pieces(t *testing.T, s *Splitter, data []byte) (all []string) {
	err := s.Split(iotest.HalfReader(bytes.NewReader(data)), func(piece []byte) error {
		all = append(all, string(piece))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestPiecesAreBoundedAndJoinToTheWhole(t *testing.T) {
	var s Splitter
	for _, data := range [][]byte{nil, {1}, random(minSize), random(minSize + 1), random(5 << 20), bytes.Repeat([]byte("ab"), maxSize)} {
		all := pieces(t, &s, data)
		for i, piece := range all {
			if piece == "" || len(piece) > maxSize || len(piece) < minSize && i < len(all)-1 {
				t.Errorf("piece %d of %d bytes has %d", i, len(data), len(piece))
			}
		}
		joined, _ := io.ReadAll(Join(len(all), func(i int) ([]byte, error) { return []byte(all[i]), nil }))
		if !bytes.Equal(joined, data) {
			t.Errorf("%d bytes came back as %d others", len(data), len(joined))
		}
	}
}

func TestAnInsertionChangesFewPieces(t *testing.T) {
	var s Splitter
	data := random(8 << 20)
	old := pieces(t, &s, data)
	changed := slices.DeleteFunc(pieces(t, &s, slices.Insert(data, 1000, 1, 2, 3)), func(piece string) bool { return slices.Contains(old, piece) })
	if len(old) < 16 || len(changed) > 2 {
		t.Errorf("%d of %d pieces are new", len(changed), len(old))
	}
}
