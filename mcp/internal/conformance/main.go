// Command conformance puts hame's MCP client before the official suite. It plays
// the user, who follows each login page, takes each default, and calls each tool.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/mcpconfig"
	"github.com/hame/hame/internal/feature/mcpclient"
	"github.com/hame/hame/session"
)

func main() {
	if err := run(context.Background(), os.Args[len(os.Args)-1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string) error {
	var given struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
		Key    string `json:"private_key_pem"`

		Provider   string `json:"idp_issuer"`
		ProviderID string `json:"idp_client_id"`
		IDToken    string `json:"idp_id_token"`
	}
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given) // most scenarios have none
	server := mcpconfig.Given(mcpconfig.Launch{Name: "suite", URL: url}, ".")
	server.OAuth = mcpconfig.OAuth{ClientID: given.ID, ClientSecret: given.Secret, ClientMetadataURL: "https://conformance-test.local/client-metadata.json"}
	if strings.Contains(os.Getenv("MCP_CONFORMANCE_SCENARIO"), "client-credentials") {
		server.OAuth.Grant = "client_credentials"
	}
	server.OAuth.PrivateKey = given.Key
	if given.Provider != "" {
		server.OAuth.IdentityProvider = &mcpconfig.IdentityProvider{Issuer: given.Provider, ClientID: given.ProviderID, IDToken: given.IDToken}
	}
	if server.OAuth.Asserts() {
		var err error
		server.OAuth.Issuer, err = issuerOf(ctx, url)
		if err != nil {
			return err
		}
	}
	pool := mcpclient.New([]mcpconfig.Server{server}, mcpclient.Options{
		Ask: func(context.Context, session.Question) (session.Answer, error) {
			return session.Answer{Allow: true}, nil
		},
		Browse: func(_ context.Context, page string) error {
			response, err := http.Get(page)
			if err == nil {
				response.Body.Close()
			}
			return err
		},
	})
	defer pool.Close()
	pool.Start(nil)
	pool.Wait(ctx)
	if status := pool.Status()[0]; status.State != mcpclient.Connected {
		return fmt.Errorf("%s: %s", status.State, status.Reason)
	}
	for _, tool := range pool.Tools() {
		args := `{}`
		if strings.HasSuffix(tool.Name, "add_numbers") {
			args = `{"a": 5, "b": 3}`
		}
		if _, err := tool.Run(ctx, &hame.Call{Args: json.RawMessage(args)}); err != nil {
			return err
		}
	}
	return nil
}

// issuerOf looks up what a user knows from registering the client, and the suite does not say.
func issuerOf(ctx context.Context, url string) (string, error) {
	address := strings.TrimSuffix(url, "/mcp") + "/.well-known/oauth-protected-resource/mcp"
	found, err := oauthex.GetProtectedResourceMetadata(ctx, address, url, http.DefaultClient)
	if err != nil {
		return "", err
	}
	return found.AuthorizationServers[0], nil
}
