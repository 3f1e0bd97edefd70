package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"testing"

	"github.com/tmaxmax/go-sse"

	"github.com/hame/hame"
	"github.com/hame/hame/client"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

type update struct {
	Session string
	Event   *session.Event
	Delta   *hame.Delta
	SoFar   bool `json:"so_far"`
	Problem *client.Error
}

func (s *site) updates(query string) iter.Seq[update] {
	return func(yield func(update) bool) {
		r, err := http.NewRequestWithContext(s.ctx, http.MethodGet, s.URL+"/v1/events?"+query, nil)
		s.must(err)
		r.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(r)
		s.must(err)
		defer response.Body.Close()
		for message, err := range sse.Read(response.Body, nil) {
			s.must(err)
			var u update
			s.must(json.Unmarshal([]byte(message.Data), &u))
			if !yield(u) {
				return
			}
		}
		s.Fatal("the stream ended")
	}
}

func TestOneStreamFollowsManySessionsAndOutlastsAMissingOne(t *testing.T) {
	s := newSite(t, llmtest.Say("One."), llmtest.Say("Two.")).start()
	s.begin("a", "go")
	a := s.reaches("a", session.Done)
	s.ok(s.Create(s.ctx, client.Create{Name: "b"}))
	last := map[string]int64{"a": a.Seq - 1}
	ends := 0
	for u := range s.updates(fmt.Sprintf("session=a:%d&session=b:0&session=none:0", a.Seq-1)) {
		if u.Problem != nil {
			testkit.Equal(t, []string{u.Session, u.Problem.Code}, "[none not_found]")
			s.ok(s.Send(s.ctx, "b", client.Message{Text: "go"}))
		}
		if u.Event == nil {
			continue
		}
		last[u.Session]++
		testkit.Equal(t, u.Event.Seq, last[u.Session])
		if _, ended := u.Event.Data.(*session.Ended); ended {
			ends++
		}
		if ends == 2 {
			break
		}
	}
	for _, query := range []string{"", "?session=a", "?session=a:-1"} {
		response, _ := s.raw("GET", "/v1/events"+query, "")
		testkit.Equal(t, response.StatusCode, http.StatusBadRequest)
	}
}

func TestALateReaderGetsTheOutputSoFar(t *testing.T) {
	g := newGate()
	s := newSite(t, llmtest.Call("talk", args{}), llmtest.Say("Done."))
	s.tools = append(s.tools, hame.NewTool("talk", "For tests.", func(ctx context.Context, c *hame.Call, _ struct{}) (hame.Output, error) {
		c.Progress("one ")
		c.Progress("two")
		return hame.Output{Text: "over"}, g.pass(ctx)
	}))
	s.config.Options.Allow = []string{"talk"}
	s.start().begin("a", "go")
	<-g.reached
	for u := range s.updates("session=a:0") {
		if u.SoFar {
			testkit.Equal(t, u.Delta.Output, "one two")
			break
		}
	}
	close(g.open)
	s.reaches("a", session.Done)
	deltas, stop := s.local.Subscribe("a")
	defer stop()
	testkit.Equal(t, len(deltas), 0)
}

func TestChangesAreListedByFile(t *testing.T) {
	s := newSite(t, write("b.txt"), write("a.txt"), llmtest.Say("Done.")).start()
	s.begin("a", "go")
	s.reaches("a", session.Done)
	var files []undo.FileDiff
	s.must(s.Do(s.ctx, http.MethodGet, "/v1/sessions/a/changes", nil, &files))
	testkit.Equal(t, []any{len(files), files[0].Path, files[0].Status}, "[2 a.txt added]")
}
