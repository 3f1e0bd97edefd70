// Package secrets takes secrets out of text.
package secrets

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// minLength keeps plain words, such as a key of "none", in the text.
const minLength = 8

// Known returns a function that removes these values, as they are and as they
// look inside a JSON string.
func Known(secrets []string) func(string) string {
	var forms []string
	for _, secret := range secrets {
		if len(secret) >= minLength {
			quoted, _ := json.Marshal(secret)
			forms = append(forms, secret, string(quoted[1:len(quoted)-1]))
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	forms = slices.Compact(forms)
	return func(s string) string {
		for _, form := range forms {
			s = strings.ReplaceAll(s, form, Mark)
		}
		return s
	}
}

// shapes matches what looks like a credential, in text or inside a JSON string.
// The first group of each is kept.
var shapes = sync.OnceValue(func() []*regexp.Regexp {
	const start = `(^|[^A-Za-z0-9+/\\]|\\[nrt])`
	var all []*regexp.Regexp
	for _, pattern := range []string{
		start + `(?:sk-[\w-]{16,}|[sr]k_live_\w{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|` +
			`(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|hf_[A-Za-z0-9]{30,}|npm_\w{30,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})`,
		`()-----BEGIN [A-Z ]*PRIVATE KEY-----[^"]*?-----END [A-Z ]*PRIVATE KEY-----`,
		`((?i:authorization): ?(?i:bearer|basic|token) )[\w.~+/=-]{8,}`,
		`([A-Z_]*(?:API_KEY|SECRET|TOKEN|PASSWORD|ACCESS_KEY)=(?:\\?["'])?)[\w.~+/=!@#%^&*-]{8,}`,
		// In a file of settings. A digit tells the value from a name in code.
		`((?i:api[_-]?key|secret|token|passw(?:or)?d|(?:access|secret|private)[_-]key)(?:\\?["'])? ?[:=] ?(?:\\?["'])?)` +
			`(?:[A-Za-z_+/-]{1,7}\d[\w+/=!@#%^&*-]{5,}|[A-Za-z_+/-]{8,}\d[\w+/=!@#%^&*-]*|\d+[A-Za-z][\w+/=!@#%^&*-]{6,})`,
		`(://[^\s/:@"\\]+:)[^\s/@"\\]{3,}(@)`,
	} {
		all = append(all, regexp.MustCompile(pattern))
	}
	return all
})

// All returns a function that removes the known values, and all that looks like
// a key, token or password. It suits text that leaves the machine.
func All(secrets []string) func(string) string {
	known := Known(secrets)
	return func(s string) string {
		s = known(s)
		for _, shape := range shapes() {
			s = shape.ReplaceAllString(s, "${1}"+Mark+"${2}")
		}
		return s
	}
}

// Middleware applies remove to what tools return, before it is logged or sent.
func Middleware(remove func(string) string) hame.Middleware {
	return hame.Middleware{Name: "redact", WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
		out, err := next(ctx, c)
		out.Text = remove(out.Text)
		out.Media = slices.Clone(out.Media)
		for i := range out.Media {
			out.Media[i].Text = remove(out.Media[i].Text)
		}
		if details, _ := json.Marshal(out.Details); remove(string(details)) != string(details) {
			out.Details = json.RawMessage(remove(string(details)))
		}
		if err != nil && remove(err.Error()) != err.Error() {
			err = errors.New(remove(err.Error()))
		}
		return out, err
	}}
}
