package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/auth/extauth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

const (
	loginTime = 5 * time.Minute
	// maxLogins keeps a server that refuses every token from opening login pages
	// without end.
	maxLogins = 3
)

var errLogin = errors.New("the server wants a login")

// login is the OAuth side of one connection.
type login struct {
	server *server
	client *http.Client

	mu       sync.Mutex
	grant    grant
	handler  auth.OAuthHandler
	address  string // where the browser comes back to
	attempts int
	failure  error
}

func (s *server) newLogin() *login {
	l := &login{server: s, client: &http.Client{Timeout: 30 * time.Second}}
	l.grant = loadGrant(s.pool.options.Tokens, s.URL)
	return l
}

// token returns "" if there is none.
func (l *login) token(ctx context.Context) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grant.Token == nil {
		return ""
	}
	if !l.grant.Token.Valid() {
		l.refresh(ctx)
	}
	return l.grant.Token.AccessToken
}

// refresh takes up a token that another process has stored, or else asks for one.
func (l *login) refresh(ctx context.Context) bool {
	dir := l.server.pool.options.Tokens
	if stored := loadGrant(dir, l.server.URL); stored.Token != nil && (l.grant.Token == nil || stored.Token.AccessToken != l.grant.Token.AccessToken) {
		l.grant = stored
		if stored.Token.Valid() {
			return true
		}
	}
	g := &l.grant
	if g.Token == nil || g.Token.RefreshToken == "" {
		return false
	}
	config := oauth2.Config{ClientID: g.ClientID, ClientSecret: g.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: g.TokenURL, AuthStyle: g.AuthStyle}}
	token, err := config.TokenSource(l.direct(ctx), &oauth2.Token{RefreshToken: g.Token.RefreshToken}).Token()
	if err != nil {
		return false
	}
	g.Token = token
	if err := g.save(dir); err != nil {
		l.server.pool.notice(l.server, "has a new token, which could not be saved: "+err.Error())
	}
	return true
}

// direct has oauth2 follow no redirect, which would take credentials elsewhere.
func (l *login) direct(ctx context.Context) context.Context {
	client := *l.client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return context.WithValue(ctx, oauth2.HTTPClient, &client)
}

// renew gets a better token than the one that was refused, and closes the response.
func (l *login) renew(ctx context.Context, refused string, resource *url.URL, response *http.Response) error {
	defer response.Body.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grant.Token != nil && l.grant.Token.AccessToken != refused {
		return nil // another request has renewed it
	}
	if response.StatusCode == http.StatusUnauthorized && l.refresh(ctx) {
		return nil
	}
	if l.server.OAuth.Asserts() {
		token, err := l.assert(ctx, response)
		if err != nil {
			l.failure = fmt.Errorf("the login failed: %w", err)
			return l.failure
		}
		l.grant = grant{Token: token} // It can be had again at any time, so it is not stored.
		return nil
	}
	unattended := l.server.OAuth.Grant == "client_credentials"
	if !unattended {
		l.attempts++
		if l.server.pool.options.Browse == nil || l.attempts > maxLogins || l.failure != nil {
			return cmp.Or(l.failure, errLogin)
		}
	}
	err := l.prepare(unattended)
	if err == nil {
		err = l.handler.Authorize(ctx, &http.Request{URL: resource}, response)
	}
	if err == nil && unattended {
		err = l.takeToken(ctx)
	}
	if err != nil {
		l.failure = fmt.Errorf("the login failed: %w", err)
		return l.failure
	}
	return nil
}

// takeToken keeps in memory alone a token that can be had again at any time.
func (l *login) takeToken(ctx context.Context) error {
	source, err := l.handler.TokenSource(ctx)
	if err == nil {
		l.grant.Token, err = source.Token()
	}
	return err
}

func (l *login) prepare(unattended bool) (err error) {
	if l.handler != nil {
		return nil
	}
	set := l.server.OAuth
	var known *oauthex.ClientCredentials
	if set.ClientID != "" {
		known = credentials(set.ClientID, set.ClientSecret)
		known.Issuer = set.Issuer
	}
	if unattended {
		handler, err := extauth.NewClientCredentialsHandler(&extauth.ClientCredentialsHandlerConfig{Credentials: known, HTTPClient: l.client})
		if err == nil {
			l.handler = handler
		}
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(set.CallbackPort))
	if err != nil {
		return err
	}
	l.address = listener.Addr().String()
	listener.Close() // It listens only while a page is open.
	redirect := "http://" + l.address + "/callback"
	if set.CallbackPort != 0 { // Clients are registered with this spelling.
		redirect = strings.Replace(redirect, "127.0.0.1", "localhost", 1)
	}
	config := &auth.AuthorizationCodeHandlerConfig{
		PreregisteredClient: known, RedirectURL: redirect, Client: l.client, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		AuthorizationCodeFetcher: l.browse, NewTokenSource: l.keep,
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "hame", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}},
	}
	if set.ClientMetadataURL != "" {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: set.ClientMetadataURL}
	}
	if scopes := strings.Fields(strings.Join(set.Scopes, " ")); len(scopes) > 0 {
		config.ScopeFilter = func([]string) []string { return scopes }
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err == nil {
		l.handler = handler
	}
	return err
}

func credentials(id, secret string) *oauthex.ClientCredentials {
	known := &oauthex.ClientCredentials{ClientID: id}
	if secret != "" {
		known.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: secret}
	}
	return known
}

func (l *login) keep(_ context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
	l.grant = grant{
		Version: grantVersion, URL: l.server.URL, Token: token,
		ClientID: config.ClientID, ClientSecret: config.ClientSecret, TokenURL: config.Endpoint.TokenURL, AuthStyle: config.Endpoint.AuthStyle,
	}
	return oauth2.StaticTokenSource(token), l.grant.save(l.server.pool.options.Tokens)
}

// browse shows the login page, and waits for the browser to come back from it.
func (l *login) browse(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	page, err := url.Parse(args.URL)
	if err != nil || page.Scheme != "https" && page.Scheme != "http" {
		return nil, errors.New("the login page is no web address")
	}
	listener, err := net.Listen("tcp", l.address)
	if err != nil {
		return nil, err
	}
	returned := make(chan url.Values, 1)
	back := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != page.Query().Get("state") {
			http.Error(w, "This is not the login that hame is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page, and go back to hame.")
		select {
		case returned <- r.URL.Query():
		default:
		}
	})}
	go back.Serve(listener)
	ctx, cancel := context.WithTimeoutCause(ctx, loginTime, fmt.Errorf("nobody logged in within %v", loginTime))
	defer cancel()
	defer func() {
		time.AfterFunc(closeTime, func() { back.Close() })
		back.Shutdown(ctx)
	}()
	if err := l.server.pool.options.Browse(ctx, args.URL); err != nil {
		return nil, err
	}
	select {
	case query := <-returned:
		if query.Get("code") == "" {
			return nil, fmt.Errorf("it was refused: %s %s", query.Get("error"), query.Get("error_description"))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
