package hame

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

const maxPreview = 200_000

// withAnswer gives the verdict on a call in the light of what a person has answered, and
// who gave that verdict. Consent holds only for the change that was shown. If the call
// would now make another, it is asked about again, even if a rule has come to allow it.
func (j *job) withAnswer(ctx context.Context, d session.Decision) (session.Decision, session.Origin) {
	q := j.approval(d)
	switch {
	case q == nil || d.Verdict == session.Deny:
		return d, session.FromHarness
	case q.Answer.Allow && !sameChange(q.Preview, previewOf(ctx, j.Call)):
		d.Verdict = session.Ask
		d.Reason = "what this would change is no longer what you approved"
		d.Rule = cmp.Or(d.Rule, q.Rule)
		d.Source = cmp.Or(d.Source, q.Source)
		return d, session.FromHarness
	}
	return answered(d, q), session.FromUser
}

// sameChange ignores line numbers, which an earlier edit of the file shifts. A call
// that would now change nothing needs no new consent.
func sameChange(shown, now string) bool {
	lines := func(diff string) []string {
		return slices.DeleteFunc(strings.Split(diff, "\n"), func(line string) bool { return strings.HasPrefix(line, "@@ -") })
	}
	return now == "" || slices.Equal(lines(shown), lines(now))
}

func previewOf(ctx context.Context, c *Call) string {
	if c.Tool.Preview == nil {
		return ""
	}
	// The log holds only valid UTF-8, and a preview must equal its stored copy.
	return strings.ToValidUTF8(text.Clip(c.Tool.Preview(ctx, c), maxPreview, ""), "\uFFFD")
}

// approval finds the person's answer for exactly this call. A refusal always stands.
// Consent holds only for the arguments that were shown, and outside the sandbox only
// if that was shown too.
func (j *job) approval(d session.Decision) *session.Question {
	for i, q := range slices.Backward(j.Questions) {
		if q.Answer == nil || q.Text != "" || q.Session != "" {
			continue
		}
		sameCall := q.Tool == j.Tool.Name && schema.Equal(q.Args, j.Args)
		sameReach := q.Outside || !d.Outside
		if !q.Answer.Allow || sameCall && sameReach {
			return &j.Questions[i]
		}
	}
	return nil
}

func answered(d session.Decision, q *session.Question) session.Decision {
	d = session.Decision{Basis: session.ByAnswer, Rule: q.Rule, Source: q.Source, Outside: d.Outside}
	if q.Answer.Allow {
		d.Verdict = session.Allow
		d.Reason = "the user approved it"
	} else {
		d.Verdict = session.Deny
		d.Reason = "approval was refused"
	}
	if q.Answer.Text != "" {
		d.Reason += ": " + q.Answer.Text
	}
	return d
}

func approvalOf(ctx context.Context, c *Call, d session.Decision) []session.Question {
	return []session.Question{{Reason: d.Reason, Rule: d.Rule, Source: d.Source, Save: d.Save, Outside: d.Outside, Preview: previewOf(ctx, c)}}
}
