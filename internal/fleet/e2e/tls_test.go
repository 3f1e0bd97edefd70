//go:build fleet

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hame/hame/client"
	"github.com/hame/hame/session"
)

// identity is a certificate for 127.0.0.1 that signs itself, for servers and clients alike.
type identity struct {
	certPath, keyPath string
	pair              tls.Certificate
	roots             *x509.CertPool
}

func newIdentity(t testing.TB) identity {
	key := ok(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	dir := t.TempDir()
	id := identity{certPath: dir + "/cert.pem", keyPath: dir + "/key.pem", roots: x509.NewCertPool()}
	for path, block := range map[string]*pem.Block{
		id.certPath: {Type: "CERTIFICATE", Bytes: ok(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)},
		id.keyPath:  {Type: "PRIVATE KEY", Bytes: ok(x509.MarshalPKCS8PrivateKey(key))(t)},
	} {
		must(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	}
	id.pair = ok(tls.LoadX509KeyPair(id.certPath, id.keyPath))(t)
	id.roots.AddCert(id.pair.Leaf)
	return id
}

// securePostgres has PostgreSQL itself offer TLS, and returns the URL of the rig's database
// up to the path of the certificate to trust. Other tests go on without TLS.
func (r *rig) securePostgres(id identity) string {
	data := filepath.Join(servers.Dir, "postgres", "data")
	owner := ok(os.Stat(data))(r).Sys().(*syscall.Stat_t)
	for name, source := range map[string]string{"server.crt": id.certPath, "server.key": id.keyPath} {
		path := filepath.Join(data, name)
		must(r, os.WriteFile(path, ok(os.ReadFile(source))(r), 0o600))
		must(r, os.Chown(path, int(owner.Uid), int(owner.Gid)))
	}
	sql(r, "postgres", "ALTER SYSTEM SET ssl = on")
	sql(r, "postgres", "SELECT pg_reload_conf()")
	address := strings.Replace(servers.Database(r.name), "sslmode=disable", "application_name=secured&sslmode=verify-full&sslrootcert=", 1)
	r.until("PostgreSQL offers TLS", func() bool {
		conn, err := pgx.Connect(r.Context(), address+id.certPath)
		return err == nil && conn.Close(r.Context()) == nil
	})
	return address
}

// secureTemporal puts mutual TLS in front of the development server, which has none, and
// returns its address.
func (r *rig) secureTemporal(server, clients identity) string {
	listener := ok(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{server.pair}, ClientCAs: clients.roots, ClientAuth: tls.RequireAndVerifyClientCert, NextProtos: []string{"h2"},
	}))(r)
	r.Cleanup(func() { listener.Close() })
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(outer, servers.Address())
		}
	}()
	return listener.Addr().String()
}

func relay(outer net.Conn, to string) {
	defer outer.Close()
	inner, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	defer inner.Close()
	go io.Copy(outer, inner)
	io.Copy(inner, outer)
}

// behindProxy returns a client that reaches api through a proxy with TLS, under that name.
func (r *rig) behindProxy(api *client.Client, name string) *client.Client {
	proxy := httputil.NewSingleHostReverseProxy(ok(url.Parse(api.URL))(r))
	proxy.ErrorLog = log.New(io.Discard, "", 0) // A watcher that leaves is no error.
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req.Host = name
		proxy.ServeHTTP(w, req)
	}))
	r.Cleanup(front.Close)
	return &client.Client{URL: front.URL, Token: token, HTTP: front.Client()}
}

func TestTheFleetRunsOverTLSAndRefusesAStranger(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	server := newIdentity(t)
	member := newIdentity(t)
	stranger := newIdentity(t)
	database := "HAME_FLEET_DATABASE=" + r.securePostgres(server)
	secure := []string{
		database + server.certPath, "TEMPORAL_ADDRESS=" + r.secureTemporal(server, member), "TEMPORAL_TLS=true",
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + server.certPath, "TEMPORAL_TLS_CLIENT_CERT_PATH=" + member.certPath, "TEMPORAL_TLS_CLIENT_KEY_PATH=" + member.keyPath,
	}
	for _, c := range []struct{ change, want []string }{
		{[]string{database + stranger.certPath}, []string{"PostgreSQL (HAME_FLEET_DATABASE)", "certificate"}},
		{[]string{"TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + stranger.certPath}, []string{"reaching Temporal", "certificate"}},
		{[]string{"TEMPORAL_TLS_CLIENT_CERT_PATH=" + stranger.certPath, "TEMPORAL_TLS_CLIENT_KEY_PATH=" + stranger.keyPath}, []string{"reaching Temporal"}},
	} {
		r.env = slices.Concat(secure, c.change)
		has(t, r.run(1, "worker"), c.want...)
	}

	r.env = secure
	r.worker()
	plain, _ := r.serve("--host", "fleet.example.com")
	api := r.behindProxy(plain, "fleet.example.com")
	r.create(api, "s", "touch approved", "cat seed.txt")
	question := r.reaches("s", session.Paused).Pending()[0].ID
	ok(api.Answer(t.Context(), "s", question, session.Answer{Allow: true}))(t)
	for update, err := range api.Watch(t.Context(), "s", 0) {
		must(t, err)
		if update.Event == nil {
			continue
		}
		if ended, is := update.Event.Data.(*session.Ended); is && ended.Status == session.Done {
			break
		}
	}
	has(t, r.reaches("s", session.Done).Run.Text, "seed")

	// The connections that listen are made apart from the pool's.
	conn := ok(pgx.Connect(t.Context(), servers.Database(r.name)))(t)
	defer conn.Close(t.Context())
	var encrypted, listening bool
	must(t, conn.QueryRow(t.Context(), `SELECT bool_and(ssl), bool_or(query LIKE 'LISTEN %')
		FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'secured'`).Scan(&encrypted, &listening))
	has(t, fmt.Sprint(encrypted, listening), "true true")
}
