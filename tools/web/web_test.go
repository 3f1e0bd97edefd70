package web_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools/web"
)

type args = map[string]any

// serve starts a site, and gives the judge that allows it and nothing else.
func serve(t *testing.T, handler http.HandlerFunc) (string, web.Hosts) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL, func(host string, port int) (bool, bool, string) {
		if fmt.Sprintf("http://%s:%d", host, port) != server.URL {
			return false, false, "denied by the test"
		}
		return true, true, ""
	}
}

// decoy is a site that nothing may reach.
func decoy(t *testing.T) string {
	url, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the decoy got %s", r.URL) })
	return url
}

func try(t *testing.T, tool hame.Tool, a args, questions ...session.Question) hame.Output {
	c := &hame.Call{Limit: 2000, Questions: questions}
	c.Args, _ = json.Marshal(a)
	var out hame.Output
	var err error
	if c.Access, err = tool.Access(c); err == nil {
		out, err = tool.Run(t.Context(), c)
	}
	if err != nil {
		out.Failed, out.Text = true, out.Text+err.Error()
	}
	return out
}

func expect(t *testing.T, out hame.Output, failed bool, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if out.Failed != failed || !strings.Contains(out.Text, text) || len(out.Text) > 2000 {
			t.Fatalf("want %q and failed %v, got failed %v and\n%.2500s", text, failed, out.Failed, out.Text)
		}
	}
}

func TestFetch(t *testing.T) {
	other := decoy(t)
	url, hosts := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/docs/page":
			w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
			io.WriteString(w, "<title>T</title><script>code()</script><h1>caf\xe9</h1><a href=next>on</a><img src='data:image/png;base64,AAAA'>")
		case "/deep":
			io.WriteString(w, "<html>"+strings.Repeat("<div>", 50_000)+"bottom")
		case "/endless":
			w.Header().Set("Content-Encoding", "gzip")
			for zip, err := gzip.NewWriter(w), error(nil); err == nil; zip.Flush() {
				_, err = io.WriteString(zip, strings.Repeat("é", 1<<20))
			}
		case "/api":
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader(http.StatusTeapot)
			fmt.Fprint(w, r.Method, " ", r.Header.Get("X-Key"), " ", r.Header.Get("Content-Type"), " ", string(body))
		default:
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		}
	})
	fetch := web.Fetch(hosts)
	page := try(t, fetch, args{"url": url + "/go?to=/docs/page"})
	expect(t, page, false, "Title: T\n\n# café\n\n[on]("+url+"/docs/next)")
	if page.Origin != "web:127.0.0.1" || strings.Contains(page.Text, "code()") || strings.Contains(page.Text, "AAAA") {
		t.Errorf("%+v", page)
	}
	expect(t, try(t, fetch, args{"url": url + "/deep"}), false, "bottom")
	expect(t, try(t, fetch, args{"url": url + "/endless", "offset": 5001}), false, "first 10 MB", "]\néé", "Go on with offset 6")
	expect(t, try(t, fetch, args{"url": url + "/api", "body": "{}", "headers": []string{"X-Key: k"}}), true, "418", "POST k application/json {}")
	expect(t, try(t, fetch, args{"url": url + "/go?to=" + other}), true, "denied by the test")
	expect(t, try(t, fetch, args{"url": url + "/go?to=file:///none"}), true, "not a URL")
	expect(t, try(t, fetch, args{"url": "file:///none"}), true, "not a URL")

	expect(t, try(t, web.Fetch(nil), args{"url": other}), true, "private")
	approved := session.Question{Answer: &session.Answer{Allow: true}}
	expect(t, try(t, web.Fetch(nil), args{"url": url + "/docs/page"}, approved), false, "café")
	if size := len(fetch.Name + fetch.Description + string(fetch.Schema) + `{"name":"","description":"","parameters":}`); size > 500 {
		t.Errorf("the definition takes %d bytes", size)
	}
}

func TestHeadersStayWithTheirSite(t *testing.T) {
	var got atomic.Value
	other, second := serve(t, func(_ http.ResponseWriter, r *http.Request) { got.Store(r.Header.Get("X-Key")) })
	url, first := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) })
	both := func(host string, port int) (bool, bool, string) {
		if allowed, _, _ := first(host, port); allowed {
			return true, true, ""
		}
		return second(host, port)
	}
	expect(t, try(t, web.Fetch(both), args{"url": url, "headers": []string{"X-Key: k"}}), false, other)
	if got.Load() != "" {
		t.Errorf("the second site got %q", got.Load())
	}
}

func TestSearch(t *testing.T) {
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("q") != "a&b":
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/search" && r.FormValue("format") == "json":
			io.WriteString(w, `{"results":[{"title":"T","url":"https://example.com","content":"one two"}]}`)
		case r.URL.Path == "/res/v1/web/search" && r.Header.Get("X-Subscription-Token") == "k":
			io.WriteString(w, `{"web":{"results":[{"title":"T","url":"https://example.com","description":"one <strong>two</strong>"}]}}`)
		}
	})
	for _, kind := range []string{"searxng", "brave"} {
		search, err := web.Search(web.Service{Kind: kind, URL: url + "/", Key: "k"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, try(t, search, args{"query": "a&b"}), false, "1. T\nhttps://example.com\none two\n")
		expect(t, try(t, search, args{"query": "other"}), true, "403")
	}
}

func TestLinksStartFromThePagesBase(t *testing.T) {
	url, hosts := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, `<html><base href="/docs/v2/"><a href="next">on</a>`)
	})
	expect(t, try(t, web.Fetch(hosts), args{"url": url + "/page"}), false, "[on]("+url+"/docs/v2/next)")
}
