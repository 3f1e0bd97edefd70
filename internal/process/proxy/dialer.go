// Package proxy is the one way out to the network for commands and tools. It
// judges each host by name, and then the address that it really dials.
package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const dialTimeout = 30 * time.Second

// Check judges a host. A named host, one that the user spelled out, may have a
// private address. why explains a refusal. It may wait for a person.
type Check func(ctx context.Context, host string, port int) (allowed, named bool, why string)

// BlockedError is a connection that was refused on purpose.
type BlockedError struct {
	Host string
	Port int
	Why  string
}

func (e *BlockedError) Error() string {
	return fmt.Sprintf("the connection to %s was blocked: %s", net.JoinHostPort(e.Host, strconv.Itoa(e.Port)), e.Why)
}

// Dialer makes only the connections that Check allows.
type Dialer struct {
	Check Check
	// Upstream picks the user's own proxy. Nil means http.ProxyFromEnvironment.
	Upstream func(*http.Request) (*url.URL, error)
}

// route is a judged destination.
type route struct {
	host     string
	port     int
	named    bool
	upstream *url.URL
}

func (r route) address() string { return net.JoinHostPort(r.host, strconv.Itoa(r.port)) }

// DialContext connects to a TCP address, through a tunnel if there is an
// upstream proxy. A refusal is a *BlockedError.
func (d *Dialer) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	r, err := d.judge(ctx, &url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	if r.upstream != nil {
		return tunnel(ctx, r)
	}
	return r.dial(ctx)
}

// RoundTrip sends one request, so a Dialer is the Transport of a client whose
// every redirect is judged afresh. It adds no compression of its own.
func (d *Dialer) RoundTrip(req *http.Request) (*http.Response, error) {
	r, err := d.judge(req.Context(), req.URL)
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	// No connection is kept, so none outlives the rule that allowed it.
	t := &http.Transport{DisableKeepAlives: true, DisableCompression: true, TLSHandshakeTimeout: dialTimeout}
	if r.upstream != nil {
		t.Proxy = http.ProxyURL(r.upstream)
		t.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	} else {
		t.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return r.dial(ctx) }
	}
	return t.RoundTrip(req)
}

// judge asks Check before any look-up, since a DNS query carries data too.
func (d *Dialer) judge(ctx context.Context, u *url.URL) (route, error) {
	r := route{host: strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), port: Port(u)}
	if !ValidHost(r.host) || r.port < 1 || r.port > 65535 {
		return r, fmt.Errorf("%.80q is not a valid host and port", u.Host)
	}
	allowed, named, why := d.Check(ctx, r.host, r.port)
	if !allowed {
		return r, &BlockedError{r.host, r.port, why}
	}
	r.named = named
	pick := d.Upstream
	if pick == nil {
		pick = http.ProxyFromEnvironment
	}
	var err error
	if r.upstream, err = pick(&http.Request{URL: u}); err != nil || r.upstream == nil || named {
		return r, err
	}
	// The upstream proxy dials, so the best that can be done is to look first.
	// A name that is unknown here is left to it.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", r.host)
	for _, a := range addrs {
		if Private(a) {
			return r, r.closed()
		}
	}
	if PrivateHost(r.host) {
		return r, r.closed()
	}
	return r, nil
}

func (r route) closed() error { return &BlockedError{r.host, r.port, PrivateWhy(r.host)} }

// PrivateWhy says how to open a private host.
func PrivateWhy(host string) string {
	return fmt.Sprintf("its address is private; only a rule that names it opens it: --allow 'WebFetch(domain:%s)'", host)
}

func (r route) dial(ctx context.Context) (net.Conn, error) {
	d := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		if a, err := netip.ParseAddrPort(address); err != nil || !r.named && Private(a.Addr()) {
			return r.closed()
		}
		return nil
	}}
	conn, err := d.DialContext(ctx, "tcp", r.address())
	if blocked, ok := errors.AsType[*BlockedError](err); ok {
		return nil, blocked
	}
	return conn, err
}

// tunnel connects by way of an upstream HTTP proxy.
func tunnel(ctx context.Context, r route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	up, port, dial := r.upstream, "80", (&net.Dialer{}).DialContext
	switch up.Scheme {
	case "http":
	case "https":
		port, dial = "443", (&tls.Dialer{}).DialContext
	default:
		return nil, fmt.Errorf("the upstream proxy is %s; only http and https proxies can carry a tunnel", up.Scheme)
	}
	if up.Port() != "" {
		port = up.Port()
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(up.Hostname(), port))
	if err != nil {
		return nil, fmt.Errorf("upstream proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.address()}, Host: r.address(), Header: http.Header{}}
	if up.User != nil {
		password, _ := up.User.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(up.User.Username()+":"+password)))
	}
	var resp *http.Response
	if err = req.Write(conn); err == nil {
		// One byte at a time, so that nothing of the tunnel is read ahead.
		resp, err = http.ReadResponse(bufio.NewReader(byteReader{io.LimitReader(conn, 64<<10)}), req)
	}
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answered %d for %s", resp.StatusCode, r.address())
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("upstream proxy: %w", err)
	}
	return conn, nil
}

type byteReader struct{ io.Reader }

func (b byteReader) Read(p []byte) (int, error) { return b.Reader.Read(p[:min(1, len(p))]) }
