package mcpclient

import (
	"context"
	"crypto"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// assert logs in with a signed assertion (RFC 7523): the client's own, an identity provider's,
// or both. They go only to the issuer in the settings, whatever the server names. The SDK has
// no login with a key, and its login through a provider cannot send a secret in a header.
func (l *login) assert(ctx context.Context, refusal *http.Response) (*oauth2.Token, error) {
	set := l.server.OAuth
	issuer, err := l.discover(ctx, set.Issuer)
	if err != nil {
		return nil, err
	}
	config := clientcredentials.Config{
		ClientID: set.ClientID, ClientSecret: set.ClientSecret, TokenURL: issuer.TokenEndpoint, AuthStyle: oauth2.AuthStyleInHeader,
		Scopes: l.scopes(refusal), EndpointParams: url.Values{"resource": {l.server.URL}},
	}
	if set.ClientSecret == "" || slices.Contains(issuer.TokenEndpointAuthMethodsSupported, "client_secret_post") {
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	if set.PrivateKey != "" {
		assertion, err := signAssertion(set.PrivateKey, set.ClientID, issuer.Issuer)
		if err != nil {
			return nil, err
		}
		config.EndpointParams.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		config.EndpointParams.Set("client_assertion", assertion)
	}
	if set.IdentityProvider != nil {
		assertion, err := l.exchangeIdentity(ctx, issuer.Issuer, config.Scopes)
		if err != nil {
			return nil, fmt.Errorf("the identity provider: %w", err)
		}
		config.EndpointParams.Set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
		config.EndpointParams.Set("assertion", assertion)
	}
	token, err := config.Token(l.direct(ctx))
	if err == nil {
		token.RefreshToken = "" // Another assertion takes its place.
	}
	return token, err
}

func (l *login) discover(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	found, err := auth.GetAuthServerMetadata(ctx, issuer, l.client)
	if err == nil && found == nil {
		err = fmt.Errorf("%s publishes no OAuth metadata; check the issuer in the server's settings", issuer)
	}
	return found, err
}

// scopes are those of the settings, else those that the server asked for.
func (l *login) scopes(refusal *http.Response) []string {
	scopes := strings.Fields(strings.Join(l.server.OAuth.Scopes, " "))
	challenges, _ := oauthex.ParseWWWAuthenticate(refusal.Header.Values("WWW-Authenticate")) // then it asked for none
	for _, challenge := range challenges {
		if len(scopes) == 0 {
			scopes = strings.Fields(challenge.Params["scope"])
		}
	}
	return scopes
}

// exchangeIdentity trades the user's ID token for an assertion that is good for this server alone.
func (l *login) exchangeIdentity(ctx context.Context, audience string, scopes []string) (string, error) {
	set := l.server.OAuth.IdentityProvider
	provider, err := l.discover(ctx, set.Issuer)
	if err != nil {
		return "", err
	}
	token, err := oauthex.ExchangeToken(ctx, provider.TokenEndpoint, &oauthex.TokenExchangeRequest{
		RequestedTokenType: oauthex.TokenTypeIDJAG, Audience: audience, Resource: l.server.URL, Scope: scopes,
		SubjectToken: set.IDToken, SubjectTokenType: oauthex.TokenTypeIDToken,
	}, credentials(set.ClientID, set.ClientSecret), l.client)
	if err != nil {
		return "", err
	}
	// Any other kind of token might open more than this server.
	if issued := token.Extra("issued_token_type"); issued != oauthex.TokenTypeIDJAG {
		return "", fmt.Errorf("it issued a token of the type %.100q, where an ID-JAG was asked for", issued)
	}
	return token.AccessToken, nil
}

func signAssertion(key, client, audience string) (string, error) {
	method, signer, err := signingKey([]byte(key))
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.NewWithClaims(method, jwt.MapClaims{
		"iss": client, "sub": client, "aud": audience, "jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(5 * time.Minute).Unix(),
	}).SignedString(signer)
}

func signingKey(pem []byte) (jwt.SigningMethod, crypto.PrivateKey, error) {
	if key, err := jwt.ParseECPrivateKeyFromPEM(pem); err == nil && key.Params().BitSize == 256 {
		return jwt.SigningMethodES256, key, nil
	}
	if key, err := jwt.ParseRSAPrivateKeyFromPEM(pem); err == nil {
		return jwt.SigningMethodRS256, key, nil
	}
	return nil, nil, errors.New("privateKey must be a P-256 or RSA key in PEM, with no password")
}
