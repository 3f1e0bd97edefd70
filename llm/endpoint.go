package llm

import "net/http"

// Endpoint says where a wire sends its requests. The zero value is the
// vendor's own service, with no key.
type Endpoint struct {
	BaseURL string
	Key     string
	// KeyVariable names the environment variable that holds Key, for errors.
	KeyVariable string
	// Headers are added to each request, and replace the wire's own.
	Headers map[string]string
	// Transport replaces the shared one, which takes proxies from the environment.
	Transport http.RoundTripper
}
