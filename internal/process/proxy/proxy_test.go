package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

func fixed(allowed, named bool) *Dialer {
	return &Dialer{
		Check:    func(context.Context, string, int) (bool, bool, string) { return allowed, named, "a test says no" },
		Upstream: func(*http.Request) (*url.URL, error) { return nil, nil },
	}
}

func listen(t *testing.T, d *Dialer) *url.URL {
	s, err := Listen(d, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	u, _ := url.Parse(s.URL())
	return u
}

func get(site *httptest.Server, proxy *url.URL) string {
	transport := site.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = http.ProxyURL(proxy)
	defer transport.CloseIdleConnections()
	resp, err := (&http.Client{Transport: transport}).Get(site.URL)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

func TestOnlyANamedPrivateHostIsReached(t *testing.T) {
	var hits atomic.Int32
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { hits.Add(1); io.WriteString(w, "hello") })
	for _, site := range []*httptest.Server{httptest.NewServer(hello), httptest.NewTLSServer(hello)} {
		defer site.Close()
		hits.Store(0)
		for _, d := range []*Dialer{fixed(false, true), fixed(true, false)} {
			if got := get(site, listen(t, d)); hits.Load() != 0 || !strings.Contains(got, "blocked") && !strings.Contains(got, "Forbidden") {
				t.Errorf("%s: %s", site.URL, got)
			}
		}
		if got := get(site, listen(t, fixed(true, true))); got != "hello" {
			t.Errorf("%s: %s", site.URL, got)
		}
	}
}

func TestTheDialledAddressIsChecked(t *testing.T) {
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	_, err := fixed(true, false).DialContext(t.Context(), "tcp", strings.Replace(site.URL, "http://127.0.0.1", "localhost", 1))
	if _, ok := errors.AsType[*BlockedError](err); !ok {
		t.Errorf("a name that leads to loopback gave %v", err)
	}
}

func TestUpstreamProxyIsUsed(t *testing.T) {
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "hello") })
	var asked atomic.Int32
	far, near := fixed(true, true), fixed(true, true)
	far.Check = func(context.Context, string, int) (bool, bool, string) { asked.Add(1); return true, true, "" }
	near.Upstream = http.ProxyURL(listen(t, far))
	for i, site := range []*httptest.Server{httptest.NewServer(hello), httptest.NewTLSServer(hello)} {
		defer site.Close()
		if got := get(site, listen(t, near)); got != "hello" || int(asked.Load()) != i+1 {
			t.Errorf("%s: %q after %d upstream requests", site.URL, got, asked.Load())
		}
	}
}

// These addresses are only classified; nothing is dialled.
func TestPrivate(t *testing.T) {
	for _, a := range strings.Fields("127.0.0.2 10.1.2.3 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 ::1 :: fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 224.0.0.1") {
		if !Private(netip.MustParseAddr(a)) {
			t.Errorf("%s is taken as public", a)
		}
	}
	for host, want := range map[string]bool{"203.0.113.7": false, "example.com": false, "a.localhost": true, "2130706433": true, "0x7f.1": true} {
		if PrivateHost(host) != want {
			t.Errorf("%s: private is not %v", host, want)
		}
	}
}
