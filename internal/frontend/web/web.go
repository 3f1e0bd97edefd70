// Package web is the page: sessions, the conversation and the inspector, as plain
// ES modules that are embedded in the binary.
package web

import (
	"embed"
	"net/http"
	"strings"
)

//go:embed index.html assets
var files embed.FS

// noMarkup makes the browser refuse every way of turning a string into markup.
const noMarkup = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the page at / and its files under /assets/. They hold no data, so
// they need no token.
func Handler() http.Handler {
	serve := http.FileServerFS(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" && strings.HasSuffix(r.URL.Path, "/") {
			http.NotFound(w, r)
			return
		}
		// The one trusted type is the address of the worker that holds the tabs' stream.
		policy := strings.Replace(noMarkup, "trusted-types 'none'", "trusted-types worker", 1)
		w.Header().Set("Content-Security-Policy", policy+"; script-src 'self'; style-src 'self'; connect-src 'self'; frame-ancestors 'none'")
		serve.ServeHTTP(w, r)
	})
}
