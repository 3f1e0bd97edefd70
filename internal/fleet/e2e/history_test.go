//go:build fleet

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	temporal "go.temporal.io/sdk/client"

	"github.com/hame/hame/internal/fleet"
	"github.com/hame/hame/internal/fleet/flow"
	"github.com/hame/hame/session"
)

var record = flag.String("record", "", "write the histories into this folder, for the replay test")

func (r *rig) history(c temporal.Client, id string) *history.History {
	h := &history.History{}
	for events := c.GetWorkflowHistory(r.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		h.Events = append(h.Events, ok(events.Next())(r))
	}
	return h
}

func (r *rig) temporal() temporal.Client {
	c := ok(servers.Dial(r.Context()))(r)
	r.Cleanup(c.Close)
	return c
}

// The session has a subagent, an approval, a move, a cancel and a failure.
func TestOnlyIDsPassThroughTemporal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := r.worker()
	api, _ := r.serve()
	r.create(api, "s", "task echo secret-output", "touch approved-secret", r.hang("first"), r.hang("second"))
	ok(api.Answer(t.Context(), "s", r.reaches("s", session.Paused).Pending()[0].ID, session.Answer{Allow: true, Text: "secret-answer"}))(t)
	r.hangs("first")
	old.Stop(syscall.SIGKILL)
	r.worker()
	r.hangs("second")
	ok(api.Cancel(t.Context(), "s"))(t)
	r.reaches("s", session.Cancelled)
	wait, _ := r.submit([]fleet.Task{{ID: "lost", Source: fleet.Source{Git: r.path("secret-repository")}, Prompt: "secret-prompt"}})
	has(t, wait()["lost"].Reason, "secret-repository")

	conn := r.temporal()
	histories := map[string]*history.History{"session": r.history(conn, flow.ID(r.name, "s")), "failed": r.history(conn, flow.ID(r.name, "b-lost"))}
	for _, e := range histories["session"].Events {
		if child := e.GetChildWorkflowExecutionStartedEventAttributes(); child != nil {
			histories["subagent"] = r.history(conn, child.WorkflowExecution.WorkflowId)
		}
	}
	if len(histories) != 3 {
		t.Fatal("the subagent was no child workflow")
	}
	for name, h := range histories {
		raw := ok(h.Marshal())(t)
		if !bytes.Contains(raw, []byte(`"root":"`)) {
			t.Errorf("the payloads of %s cannot be read", name)
		}
		for _, private := range []string{"secret", "Do:", "Finally", apiKey, token, r.dir, "postgres:"} {
			if bytes.Contains(raw, []byte(private)) {
				t.Errorf("the history of %s holds %q", name, private)
			}
		}
		r.record(name, h)
	}
}

func (r *rig) record(name string, h *history.History) {
	if *record != "" {
		encoded := ok(temporalproto.CustomJSONMarshalOptions{}.Marshal(h))(r)
		encoded = regexp.MustCompile(`\{"eventId"`).ReplaceAll(encoded, []byte("\n$0"))
		must(r, os.WriteFile(filepath.Join(*record, name+".json"), append(encoded, '\n'), 0o666))
	}
}

func TestALongRunContinuesAsNew(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.worker()
	var lines []string
	for i := range 90 {
		lines = append(lines, r.note("long", fmt.Sprint(i)))
	}
	wait, _ := r.submit([]fleet.Task{{ID: "long", Prompt: do(lines...)}})
	result := wait()["long"]
	ledger := r.ledger("long")
	if result.Status != session.Done || len(ledger) != len(lines) || len(slices.Compact(ledger)) != len(lines) {
		t.Errorf("it is %s (%s), with the ledger %v", result.Status, result.Reason, ledger)
	}
	if r.history(r.temporal(), flow.ID(r.name, "b-long")).Events[0].GetWorkflowExecutionStartedEventAttributes().ContinuedExecutionRunId == "" {
		t.Error("the workflow is still in its first run")
	}
}
