package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
)

func (s *server) headers(ctx context.Context) (http.Header, error) {
	values, err := s.computed(ctx, s.Headers)
	if err != nil {
		return nil, err
	}
	if s.HeadersHelper != "" {
		printed, err := s.output(ctx, s.HeadersHelper)
		if err == nil && json.Unmarshal([]byte(printed), &values) != nil {
			err = errors.New("it should print a JSON object of strings")
		}
		if err != nil {
			return nil, fmt.Errorf("its headersHelper: %w", err)
		}
	}
	headers := http.Header{}
	for name, value := range values {
		value = strings.TrimSpace(value)
		if value != "" && value != "Bearer" { // An optional key is not set.
			headers.Set(name, value)
		}
	}
	return headers, nil
}

// authTransport adds the configured headers and the login's token, for the server's own
// origin alone.
type authTransport struct {
	origin  *url.URL
	headers http.Header
	login   *login // or nil
	repair  func(message []byte) []byte
	// maybeSSE is set by an HTTP status which suggests that the server has only the
	// older SSE transport.
	maybeSSE atomic.Bool
}

func (s *authTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != s.origin.Scheme || req.URL.Host != s.origin.Host {
		return nil, fmt.Errorf("the server points to %s; if that is right, configure it as the URL", req.URL.Host)
	}
	// A refused request has had no effect. It goes again after a refresh, and after a login.
	for attempt := 0; ; attempt++ {
		response, token, err := s.send(req, attempt > 0)
		if err != nil || s.login == nil || !refused(response) {
			return response, err
		}
		if attempt == 2 {
			response.Body.Close()
			return nil, errLogin
		}
		if err := s.login.renew(req.Context(), token, s.origin, response); err != nil {
			return nil, err
		}
	}
}

func refused(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized ||
		response.StatusCode == http.StatusForbidden && strings.Contains(response.Header.Get("WWW-Authenticate"), "insufficient_scope")
}

func (s *authTransport) send(req *http.Request, again bool) (response *http.Response, token string, err error) {
	req = req.Clone(req.Context())
	if again && req.GetBody != nil {
		req.Body, err = req.GetBody()
		if err != nil {
			return nil, "", err
		}
	}
	for name, values := range s.headers {
		if req.Header[name] == nil {
			req.Header[name] = values
		}
	}
	if s.login != nil {
		token = s.login.token(req.Context())
		if token != "" {
			req.Header.Set("Authorization", "Bearer "+token)
		}
	}
	response, err = http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, "", err
	}
	if code := response.StatusCode; code/100 == 4 && !refused(response) {
		s.maybeSSE.Store(true)
	}
	if response.StatusCode == http.StatusOK {
		repairBody(response, s.repair)
	} else {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, token, nil
}
