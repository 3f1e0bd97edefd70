// Package recall searches past sessions. It scans the logs, and keeps no index.
package recall

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	maxMatches = 3
	maxLine    = 4 << 20
)

// Query says what to look for.
type Query struct {
	// Text holds words that must all be in one message, in any case.
	Text string
	// Results has the output of tools searched too.
	Results bool
	// Among chooses the sessions.
	Among func(session.Summary) bool
	// Limit is the most sessions to return, and Context the bytes of a match to show.
	Limit, Context int
}

// Hit is a session with its first matches.
type Hit struct {
	session.Summary
	Matches []Match `json:"matches"`
}

// Match is the part of a message around the words.
type Match struct {
	Seq  int64          `json:"seq"`
	From session.Origin `json:"from"`
	Text string         `json:"text"`
}

// Search returns the latest sessions that match. A damaged log counts as far as it can be read.
func Search(ctx context.Context, store session.Store, q Query) ([]Hit, error) {
	words := strings.Fields(strings.ToLower(q.Text))
	if len(words) == 0 {
		return nil, errors.New("there are no words to search for")
	}
	all, err := session.List(ctx, store)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s session.Summary) bool { return !q.Among(s) })
	matches := make([][]Match, len(all))
	var next, found atomic.Int64
	var scanning sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		scanning.Go(func() {
			s := &scanner{Query: q, store: store, words: words, needle: needle(words), foldedNeedle: fold(needle(words)), buffer: make([]byte, 128<<10)}
			for found.Load() < int64(q.Limit) && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(all) {
					return
				}
				matches[i] = s.scan(ctx, all[i].ID)
				if matches[i] != nil {
					found.Add(1)
				}
			}
		})
	}
	scanning.Wait()
	hits := []Hit{}
	for i, s := range all {
		if matches[i] != nil && len(hits) < q.Limit {
			hits = append(hits, Hit{s, matches[i]})
		}
	}
	return hits, ctx.Err()
}

// needle returns the longest piece of the words that JSON writes as it is.
func needle(words []string) (longest []byte) {
	escaped := func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"\\<>&\u2028\u2029", r) }
	for _, piece := range strings.FieldsFunc(strings.Join(words, " "), escaped) {
		if len(piece) > len(longest) {
			longest = []byte(piece)
		}
	}
	return longest
}

type scanner struct {
	Query
	store                session.Store
	words                []string
	needle, foldedNeedle []byte
	buffer, folded       []byte
}

// scan decodes only the lines of a file that could match.
func (s *scanner) scan(ctx context.Context, id string) (matches []Match) {
	files, ok := s.store.(*session.Files)
	if !ok {
		for e, err := range s.store.Read(ctx, id, 0) {
			matches = s.match(matches, e)
			if err != nil || len(matches) == maxMatches {
				break
			}
		}
		return matches
	}
	file, err := os.Open(files.Path(id))
	if err != nil {
		return nil
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(s.buffer, maxLine)
	for len(matches) < maxMatches && lines.Scan() {
		var e session.Event
		line := lines.Bytes()
		head := line[:min(len(line), 160)]
		if !s.searched(head) {
			continue
		}
		// A large event's text is in a blob, so its line cannot rule it out.
		inBlob := bytes.Contains(head, []byte(`,"blob":"`)) && !bytes.Contains(head, []byte(`,"data":`))
		if !inBlob && !s.holdsNeedle(line) {
			continue
		}
		if e.UnmarshalJSON(line) != nil {
			continue
		}
		if inBlob {
			for e = range s.store.Read(ctx, id, e.Seq-1) {
				break
			}
		}
		matches = s.match(matches, e)
	}
	return matches
}

// searched reports whether the start of a line names an event that holds text to search.
func (s *scanner) searched(head []byte) bool {
	_, kind, _ := bytes.Cut(head, []byte(`"type":"`))
	return bytes.HasPrefix(kind, []byte("queued")) || bytes.HasPrefix(kind, []byte("replied")) || s.Results && bytes.HasPrefix(kind, []byte("call_ended"))
}

func (s *scanner) holdsNeedle(line []byte) bool {
	if utf8.RuneCount(s.needle) != len(s.needle) {
		return bytes.Contains(bytes.ToLower(line), s.needle)
	}
	s.folded = fold(append(s.folded[:0], line...))
	return bytes.Contains(s.folded, s.foldedNeedle)
}

// fold sets the bit that tells ASCII's cases apart, eight bytes at a time. It
// makes some other bytes alike too, which costs only a closer look.
func fold(data []byte) []byte {
	rest := data
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)|0x2020202020202020)
	}
	for i := range rest {
		rest[i] |= 0x20
	}
	return data
}

func (s *scanner) match(matches []Match, e session.Event) []Match {
	var said string
	switch d := e.Data.(type) {
	case *session.Queued:
		said = llm.JoinText(d.Parts)
	case *session.CallEnded:
		if s.Results {
			said = llm.JoinText(d.Parts)
		}
	case *session.Replied:
		if d.Message != nil {
			said = d.Message.Text() + arguments(d.Message.Calls())
		}
	}
	lower := strings.ToLower(said)
	if slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(lower, word) }) {
		return matches
	}
	start := len(text.Head(said, strings.Index(lower, s.words[0])-s.Context/3))
	shown := text.Line(said[start:], s.Context)
	if start > 0 {
		shown = "…" + shown
	}
	return append(matches, Match{e.Seq, e.Origin, shown})
}

func arguments(calls []llm.Call) (all string) {
	for _, call := range calls {
		var args any
		_ = json.Unmarshal(call.Args, &args) // they are always an object
		all += " " + call.Name + values(args)
	}
	return all
}

// values gives the strings and numbers in decoded JSON, each after a space.
func values(value any) (all string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			all += values(value[key])
		}
	case []any:
		for _, item := range value {
			all += values(item)
		}
	case string, float64:
		all = fmt.Sprint(" ", value)
	}
	return all
}
