package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hame/hame/client"
	"github.com/hame/hame/dev/testkit"
)

func TestALostCommandIsRepeatedWithItsKeyAndARefusalIsNot(t *testing.T) {
	var keys []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		keys = append(keys, r.Header.Get("Idempotency-Key"))
		if len(keys) == 1 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprintf(w, `{"code": "full", "error": %q}`, r.URL.EscapedPath())
	}))
	defer server.Close()
	_, err := (&client.Client{URL: server.URL + "/"}).Withdraw(t.Context(), "a/b", 7)
	refusal, _ := errors.AsType[*client.Error](err)
	testkit.Equal(t, []any{refusal.Code, refusal.RetryAfter, refusal.Message}, "[full 2s /v1/sessions/a%2Fb/withdraw]")
	testkit.Equal(t, []any{len(keys), keys[0] != "", keys[0] == keys[1]}, "[2 true true]")
}

func TestAReplyThatIsCutShortOrLostByAProxyIsAskedForAgain(t *testing.T) {
	keys := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("Idempotency-Key")
		keys[key]++
		switch keys[key] {
		case 1:
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, `{"sess`)
		case 2:
			w.WriteHeader(http.StatusGatewayTimeout)
		default:
			fmt.Fprint(w, `{"session": "a"}`)
		}
	}))
	defer server.Close()
	s, err := (&client.Client{URL: server.URL}).Send(t.Context(), "a", client.Message{Text: "Once."})
	testkit.Equal(t, []any{err, len(keys)}, "[<nil> 1]")
	testkit.Equal(t, s.Session, "a")
}
