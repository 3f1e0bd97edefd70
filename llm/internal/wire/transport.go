package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"
)

// Client returns a client on transport, or on the shared one if that is nil.
// It follows a redirect only within one origin, so that a key stays there.
func Client(transport http.RoundTripper) *http.Client {
	if transport == nil {
		transport = shared()
	}
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		first := via[0]
		if len(via) > 5 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

var shared = sync.OnceValue(func() http.RoundTripper { return newTransport(bundleFiles()) })

func bundleFiles() []string {
	if runtime.GOOS != "linux" {
		return nil
	}
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		return []string{file}
	}
	return []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
}

// transport first trusts only the system's bundle file, which it reads while
// dialling, at a third of the cost of the full pool. An authority that is not
// in the bundle gets a second try with the full pool, SSL_CERT_DIR included.
type transport struct {
	quick, full *http.Transport
	needFull    sync.Map // By host.
}

func newTransport(bundles []string) http.RoundTripper {
	dialer := &net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}
	full := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: 30 * time.Second, IdleConnTimeout: 90 * time.Second, MaxIdleConnsPerHost: 64,
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	if len(bundles) == 0 {
		return full
	}
	roots := x509.NewCertPool()
	load := sync.OnceFunc(func() {
		for _, file := range bundles {
			if pem, err := os.ReadFile(file); err == nil && roots.AppendCertsFromPEM(pem) {
				return
			}
		}
	})
	quick := full.Clone()
	quick.TLSClientConfig = &tls.Config{RootCAs: roots}
	quick.TLSNextProto = nil // Clone copies the other transport's HTTP/2 pool.
	quick.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		go load()
		defer load()
		return dialer.DialContext(ctx, network, address)
	}
	return &transport{quick: quick, full: full}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if _, known := t.needFull.Load(request.URL.Host); known || request.URL.Scheme != "https" {
		return t.full.RoundTrip(request)
	}
	response, err := t.quick.RoundTrip(request)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); !unknown {
		return response, err
	}
	t.needFull.Store(request.URL.Host, true)
	again := request.Clone(request.Context())
	if request.GetBody != nil {
		again.Body, err = request.GetBody()
		if err != nil {
			return nil, err
		}
	}
	return t.full.RoundTrip(again)
}
