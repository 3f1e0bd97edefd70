package mcpclient

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/config/mcpconfig"
)

// guarded serves MCP to the bearer of its latest token, and issues tokens.
func guarded(t *testing.T, latest *atomic.Int32) string {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	answer := func(w http.ResponseWriter, body string) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, strings.ReplaceAll(body, "@", server.URL))
	}
	mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, `{"issuer": "@", "authorization_endpoint": "@/login", "token_endpoint": "@/token", "code_challenge_methods_supported": ["S256"]}`)
	})
	mux.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("code_verifier") != "" || r.FormValue("refresh_token") == "again" {
			answer(w, fmt.Sprintf(`{"access_token": "t%d", "refresh_token": "again", "token_type": "Bearer"}`, latest.Add(1)))
		}
	})
	inner := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return sdk.NewServer(&sdk.Implementation{Name: "s"}, nil) }, nil)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer t", latest.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	})
	return server.URL + "/mcp"
}

func TestALoginIsAskedForStoredPrivatelyRefreshedAndForgotten(t *testing.T) {
	var latest atomic.Int32
	server := mcpconfig.Given(mcpconfig.Launch{Name: "s", URL: guarded(t, &latest)}, ".")
	tokens := t.TempDir() + "/logins"
	server.OAuth.ClientID = "hame"
	expect := func(want string, browse func(context.Context, string) error) {
		t.Helper()
		pool := New([]mcpconfig.Server{server}, Options{Tokens: tokens, Browse: browse})
		defer pool.Close()
		pool.Start(nil)
		pool.Wait(t.Context())
		if got := pool.Status()[0]; got.State != want || want == NeedsLogin && !strings.Contains(got.Reason, "hame mcp login s") {
			t.Fatalf("got %+v, want %s", got, want)
		}
	}
	expect(NeedsLogin, nil)
	expect(Connected, func(_ context.Context, page string) error {
		response, err := http.Get(page)
		if err == nil {
			response.Body.Close()
		}
		return err
	})
	if info, err := os.Stat(grantPath(tokens, server.URL)); err != nil || info.Mode() != 0o600 {
		t.Fatal(info, err)
	}
	latest.Add(1)
	expect(Connected, nil)
	if got := loadGrant(tokens, server.URL).Token.AccessToken; got != "t3" {
		t.Fatal(got)
	}
	if err := Logout(tokens, server.URL); err != nil {
		t.Fatal(err)
	}
	expect(NeedsLogin, nil)
}

func TestAStoredLoginOfVersion1IsRead(t *testing.T) {
	dir := t.TempDir()
	data, _ := os.ReadFile("testdata/login-v1.json")
	if err := os.WriteFile(grantPath(dir, "u"), data, 0o600); err != nil {
		t.Fatal(err)
	}
	if g := loadGrant(dir, "u"); g.Token.RefreshToken != "again" || g.ClientID != "c" || loadGrant(dir, "other").Token != nil {
		t.Fatalf("%+v", g)
	}
}

func TestAnAssertionGoesOnlyToTheIssuerInTheSettings(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Must(t, err)
	var issued atomic.Value
	// It plays the identity provider too. The MCP server names itself as its issuer, and issues nothing.
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		self := "http://" + r.Host
		w.Header().Set("Content-Type", "application/json")
		_, unsigned := jwt.Parse(r.FormValue("client_assertion"), func(*jwt.Token) (any, error) { return key.Public(), nil },
			jwt.WithAudience(self), jwt.WithSubject("hame"), jwt.WithExpirationRequired())
		_, secret, _ := r.BasicAuth()
		switch {
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"issuer": %q, "token_endpoint": "%[1]s/token"}`, self)
		case r.FormValue("subject_token") == "me" && r.FormValue("audience") == self:
			fmt.Fprintf(w, `{"access_token": "vouched", "issued_token_type": %q}`, issued.Load())
		case unsigned == nil || r.FormValue("assertion") == "vouched" && secret == "secret":
			fmt.Fprint(w, `{"access_token": "t0", "token_type": "Bearer"}`)
		default:
			http.Error(w, `{"error": "invalid_client"}`, http.StatusUnauthorized)
		}
	}))
	defer issuer.Close()
	provider := &mcpconfig.IdentityProvider{Issuer: issuer.URL, ClientID: "hame", IDToken: "me"}
	for _, c := range []struct {
		login           mcpconfig.OAuth
		issued, failure string
	}{
		{login: mcpconfig.OAuth{PrivateKey: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))}},
		{login: mcpconfig.OAuth{PrivateKey: "a path"}, failure: "key in PEM"},
		{login: mcpconfig.OAuth{IdentityProvider: provider, ClientSecret: "secret"}, issued: oauthex.TokenTypeIDJAG},
		{login: mcpconfig.OAuth{IdentityProvider: provider, ClientSecret: "wrong"}, issued: oauthex.TokenTypeIDJAG, failure: "invalid_client"},
		{login: mcpconfig.OAuth{IdentityProvider: provider, ClientSecret: "secret"}, issued: oauthex.TokenTypeIDToken, failure: "an ID-JAG was asked for"},
	} {
		issued.Store(c.issued)
		server := mcpconfig.Given(mcpconfig.Launch{Name: "s", URL: guarded(t, new(atomic.Int32))}, ".")
		server.OAuth = c.login
		server.OAuth.ClientID = "hame"
		server.OAuth.Issuer = issuer.URL
		pool := New([]mcpconfig.Server{server}, Options{})
		pool.Start(nil)
		pool.Wait(t.Context())
		if got := pool.Status()[0]; (got.State == Connected) != (c.failure == "") || !strings.Contains(got.Reason, c.failure) {
			t.Errorf("got %+v, want %q", got, c.failure)
		}
		pool.Close()
	}
}
