package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"
)

// Server is an HTTP proxy whose connections are made by a Dialer.
type Server struct {
	listener net.Listener
	http     *http.Server
	cancel   context.CancelFunc
}

// Listen starts a proxy on a free loopback port.
func Listen(d *Dialer, blocked func(*BlockedError)) (*Server, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return Serve(l, d, blocked), nil
}

// Serve starts a proxy on l. blocked, if not nil, hears of each refusal
// before the client does.
func Serve(l net.Listener, d *Dialer, blocked func(*BlockedError)) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	quiet := log.New(io.Discard, "", 0)
	fail := func(w http.ResponseWriter, _ *http.Request, err error) {
		status := http.StatusBadGateway
		if b, ok := errors.AsType[*BlockedError](err); ok {
			status = http.StatusForbidden
			if blocked != nil {
				blocked(b)
			}
		}
		http.Error(w, "hame: "+err.Error(), status)
	}
	plain := &httputil.ReverseProxy{
		// The Host header follows the URL, so that it cannot name another site.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.Host, r.Out.URL.RawQuery = "", r.In.URL.RawQuery },
		Transport: d, ErrorHandler: fail, ErrorLog: quiet, FlushInterval: -1,
	}
	handle := func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodConnect:
			if err := connect(ctx, w, r, d); err != nil {
				fail(w, r, err)
			}
		case r.URL.IsAbs():
			plain.ServeHTTP(w, r)
		default:
			http.Error(w, "hame: this is a proxy", http.StatusBadRequest)
		}
	}
	s := &Server{listener: l, cancel: cancel, http: &http.Server{
		Handler: http.HandlerFunc(handle), ErrorLog: quiet,
		ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 256 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}}
	go s.http.Serve(l)
	return s
}

// URL is what clients set as their proxy.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Close ends the proxy and all its connections.
func (s *Server) Close() error {
	s.cancel()
	return s.http.Close()
}

func connect(ctx context.Context, w http.ResponseWriter, r *http.Request, d *Dialer) error {
	far, err := d.DialContext(r.Context(), "tcp", r.Host)
	if err != nil {
		return err
	}
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		far.Close()
		return err
	}
	// A failed write shows again, and ends both sides, in Splice.
	io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	io.CopyN(far, buffered, int64(buffered.Reader.Buffered()))
	Splice(ctx, near, far)
	return nil
}

// Splice copies both ways until both have ended or ctx has, and closes both.
func Splice(ctx context.Context, a, b net.Conn) {
	end := func() { a.Close(); b.Close() }
	defer end()
	defer context.AfterFunc(ctx, end)()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
			half.CloseWrite()
		} else {
			end()
		}
	}
	done := make(chan struct{})
	go func() { pass(a, b); close(done) }()
	pass(b, a)
	<-done
}
