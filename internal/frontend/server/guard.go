package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// maxBody leaves room for a few attachments.
	maxBody     = 16 << 20
	bodyTimeout = time.Minute
)

// ServeHTTP checks where a request comes from, bounds it, and logs it.
func (s *Server) ServeHTTP(plain http.ResponseWriter, r *http.Request) {
	w := &response{ResponseWriter: plain, control: http.NewResponseController(plain), timeout: s.config.WriteTimeout, status: http.StatusOK}
	defer func(start time.Time) {
		// The pattern stands for the path, and no query or header is logged.
		s.config.Log.Info("request", "method", r.Method, "route", r.Pattern, "session", r.PathValue("id"),
			"status", w.status, "ms", time.Since(start).Milliseconds())
	}(time.Now())
	header := w.Header()
	origin := r.Header.Get("Origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	if !s.knowsHost(r) {
		refuse(w, problem{http.StatusForbidden, "host", "the server does not answer to this name; start it with --host"})
		return
	}
	if origin != "" && slices.Contains(s.config.Origins, origin) {
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Expose-Headers", "Retry-After")
		if r.Method == http.MethodOptions {
			header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key, Last-Event-ID")
			w.WriteHeader(http.StatusNoContent)
			return
		}
	} else if origin != "" && !strings.EqualFold(origin, "http://"+r.Host) && !strings.EqualFold(origin, "https://"+r.Host) {
		refuse(w, problem{http.StatusForbidden, "origin", "pages of this origin may not call the server; start it with --origin"})
		return
	}
	if r.ContentLength != 0 {
		// net/http lifts the deadline once the body has been read.
		_ = w.control.SetReadDeadline(time.Now().Add(bodyTimeout))
		r.Body = http.MaxBytesReader(plain, r.Body, maxBody)
	}
	s.mux.ServeHTTP(w, r)
}

// knowsHost checks the Host header, against DNS rebinding.
func (s *Server) knowsHost(r *http.Request) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	if ip := net.ParseIP(name); ip != nil {
		own, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if ip.IsLoopback() || own != nil && own.IP.Equal(ip) {
			return true
		}
	}
	is := func(host string) bool { return strings.EqualFold(host, name) || strings.EqualFold(host, r.Host) }
	return is("localhost") || slices.ContainsFunc(s.config.Hosts, is)
}

func (s *Server) withToken(next http.Handler) http.Handler {
	wanted := sha256.Sum256([]byte(s.config.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		given := sha256.Sum256([]byte(token))
		if subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, problem{http.StatusUnauthorized, "token", `send the server's token as "Authorization: Bearer TOKEN"`})
			return
		}
		next.ServeHTTP(w, r)
	})
}

// response gives each write a deadline, so that a stalled reader is let go.
type response struct {
	http.ResponseWriter
	control *http.ResponseController
	timeout time.Duration
	status  int
}

func (w *response) WriteHeader(status int) {
	w.status = status
	w.extend()
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (int, error) {
	w.extend()
	return w.ResponseWriter.Write(p)
}

func (w *response) extend() { _ = w.control.SetWriteDeadline(time.Now().Add(w.timeout)) } // a test's recorder has none

// Flush implements http.Flusher. The next write reports its failure.
func (w *response) Flush() {
	w.extend()
	_ = w.control.Flush()
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }
