package session_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/hame/hame/session"
)

func parse(kind string, origin session.Origin, data string) session.Data {
	var e session.Event
	check(json.Unmarshal(fmt.Appendf(nil, `{"seq":1,"type":%q,"origin":%q,"data":{%s}}`, kind, origin, data), &e))
	return e.Data
}

func TestRunsOfTheFirstReleaseGetTheirCause(t *testing.T) {
	for _, c := range []struct {
		status, reason string
		want           session.Cause
	}{
		{"done", "", ""},
		{"paused", "waiting for approval of bash ls", session.CauseQuestion},
		{"paused", "waiting for an answer: Which?", session.CauseQuestion},
		{"paused", "waiting for the night shift", session.CauseStop},
		{"halted", "the monitor stopped the run: why", session.CauseStop},
		{"limit", "the budget of steps (3) is used up", session.CauseSteps},
		{"limit", "the budget of tokens (3) is used up, at 9", session.CauseTokens},
		{"limit", "the cost budget ($1) is used up, at $1.0200", session.CauseCost},
		{"limit", "the time budget (1s) is used up", session.CauseTime},
		{"limit", "the model's output limit cut its answer 4 times", session.CauseOutput},
		{"limit", "going in circles: the same calls gave the same results 8 times (a loop)", session.CauseLoop},
		{"limit", "middleware:m is going in circles without asking the model", session.CauseLoop},
		{"limit", "too many tokens for my taste", session.CauseStop},
		{"failed", "the model refused to answer (refusal); reword the request", session.CauseRefusal},
		{"failed", "the answer did not fit the schema in 4 tries: no", session.CauseSchema},
		{"failed", "gave up after 6 tries", session.CauseError},
		{"cancelled", "context canceled", session.CauseCancel},
	} {
		ended := parse("ended", session.FromHarness, fmt.Sprintf(`"status":%q,"reason":%q`, c.status, c.reason)).(*session.Ended)
		if ended.Cause != c.want {
			t.Errorf("%s, %s: got %q, want %q", c.status, c.reason, ended.Cause, c.want)
		}
	}
}

func TestDecisionsOfTheFirstReleaseGetTheirBasis(t *testing.T) {
	for data, want := range map[string]session.Basis{
		`"reason":"no gate objected"`:                                 session.ByDefault,
		`"rule":"mode ask","source":"built in"`:                       session.ByMode,
		`"rule":"Bash(ls:*)","source":"settings.json"`:                session.ByRule,
		`"rule":"hook check.sh","source":"settings.json"`:             session.ByHook,
		`"rule":"permissionMode: plan","source":"a.md"`:               session.ByGate,
		`"rule":"provenance.askAfterOutsideText","source":"settings"`: session.ByGate,
		`"rule":"mode of mine"`:                                       session.ByGate,
		`"basis":"rule","rule":"mode ask","source":"built in"`:        session.ByRule,
	} {
		if got := parse("decided", session.FromHarness, data).(*session.Decided).Basis; got != want {
			t.Errorf("%s: got %q, want %q", data, got, want)
		}
	}
	if got := parse("decided", session.FromUser, `"rule":"mode ask","source":"built in"`).(*session.Decided).Basis; got != session.ByAnswer {
		t.Errorf("an approval: got %q", got)
	}
}
