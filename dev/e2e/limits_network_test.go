package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

// endless reads as its text, over and over.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), max(len(p)/len(e), 1))), nil
}

func TestNoBodyExhaustsTheServer(t *testing.T) {
	u := newUser(t)
	c := u.serveCommand()
	url := u.listening(withCaps(c))
	post := func(path string, body io.Reader) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+path, body)
		u.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := (&http.Client{Timeout: capClock}).Do(request)
		if err != nil {
			t.Fatalf("%s: %v\n%.2000s", path, err, &c.errs)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		u.equal(len(answer) < 10_000, true)
		return response.Status + string(answer)
	}
	withSchema := func(schema string) io.Reader {
		return strings.NewReader(`{"message":{"text":"Go.","schema":` + schema + `}}`)
	}
	many := func(n int) string { return strings.Repeat("{},", n) + "{}" }

	u.contains(post("/v1/sessions", endless(" ")), "413", "at most 16 MiB")
	u.contains(post("/a2a", endless(" ")), "too large")
	u.contains(post("/v1/sessions", strings.NewReader(strings.Repeat("[", 15<<20))), "400")
	u.contains(post("/v1/sessions", withSchema(`{"anyOf":[`+many(5e6)+`]}`)), "400", "250000 values")
	u.contains(post("/v1/sessions", withSchema(strings.Repeat(`{"not":`, 9000)+"{}"+strings.Repeat("}", 9000))), "200 deep")
	u.contains(post("/v1/sessions", withSchema(`{"$ref":"#"}`)), "409", "refers to itself")
	withParts := func(n int, text string) io.Reader {
		part := `{"text":"` + text + `"}`
		return strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"configuration":{"returnImmediately":true},` +
			`"message":{"messageId":"m","role":"ROLE_USER","parts":[` + strings.Repeat(part+",", n) + part + `]}}}`)
	}
	u.contains(post("/a2a", withParts(1e6, "a")), "250000 values")
	u.contains(post("/a2a", withParts(100_000, "some words of a part")), `"result"`)
	u.contains(post("/v1/sessions", withSchema(`{"anyOf":[`+many(120_000)+`]}`)), "201")
}

func TestNoPageExhaustsAFetch(t *testing.T) {
	const megabyte = 1 << 20
	many := strings.Repeat
	var unclosed, attributes strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	for i := range 100_000 {
		fmt.Fprintf(&attributes, " a%d", i)
	}
	page := func(html string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "<p>Begun.</p>"+html) }
	}
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		want  string
	}{
		"endless": {func(w http.ResponseWriter, _ *http.Request) { io.Copy(w, endless("<p>text")) }, "only its first 10 MB"},
		"endless and packed": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			io.Copy(gzip.NewWriter(w), endless("text "))
		}, "only its first 10 MB"},
		"huge headers":      {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Big", many("a", 11*megabyte)) }, "headers exceeded"},
		"endless redirects": {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) }, "10 redirects"},
		"deep":              {page(many("<div>", 50_000)), "Begun."},
		"deep quotes":       {page(many("<blockquote>", 400) + "<pre>" + many("a\n", megabyte)), "Begun."},
		"deep lists":        {page(many("<ul><li>", 200) + many("a<br>", 50_000)), "Begun."},
		"a long base":       {page(`<base href="/` + many("a", megabyte) + `/">` + many("<a href=b>c</a>", 20_000)), "Begun."},
		"a ragged table":    {page("<table><tr>" + many("<th>a", 25_000) + many("<tr><td>b", 15_000)), "Begun."},
		"unclosed tags":     {page("<p>" + unclosed.String() + many("<p>a", 50_000)), "Begun."},
		"an unclosed link":  {page("<p><a" + attributes.String() + ">" + many("<p>a", 50_000)), "Begun."},
	} {
		t.Run(name, func(t *testing.T) {
			site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "text/html")
				c.serve(w, r)
			}))
			t.Cleanup(site.Close)
			args, _ := json.Marshal(map[string]string{"url": site.URL})
			u := newUser(t, mockapi.Use("fetch", string(args)))
			u.capped(u.command(u.runArgs("--allow", "WebFetch(domain:127.0.0.1)", "Go.")...), 0)
			u.contains(u.lastRequest().Last().Text, c.want)
			u.equal(len(u.lastRequest().Body) < 200_000, true)
		})
	}
}
