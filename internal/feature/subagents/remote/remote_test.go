package remote_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/feature/subagents/remote"
)

func TestTheTokenGoesToTheNamedOriginAlone(t *testing.T) {
	var tokens []string
	record := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { tokens = append(tokens, r.Header.Get("Authorization")) })
	other := httptest.NewServer(record)
	defer other.Close()
	named := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		record(w, r)
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	}))
	defer named.Close()
	at, _ := url.Parse(named.URL)
	client := &http.Client{Transport: remote.Agent{Name: "far", URL: at, Token: "dummy"}}
	_, err := client.Get(named.URL)
	testkit.Equal(t, []any{err != nil, tokens}, "[true [Bearer dummy]]")
}
