package mcpclient

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/oauth2"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/files/atomicfile"
)

const grantVersion = 1

// grant is a stored login. It belongs to a URL and not to a name, so a project
// cannot have it sent elsewhere; and it is refreshed only where it was issued.
type grant struct {
	Version      int              `json:"version"`
	URL          string           `json:"-"`
	Token        *oauth2.Token    `json:"token"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
}

// TokensDir is where a user's logins are kept.
func TokensDir(dirs settings.Dirs) string { return filepath.Join(dirs.Data, "mcp-logins") }

func grantPath(dir, url string) string {
	return filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(url))))
}

// loadGrant returns one without a token if it finds none that it can read.
func loadGrant(dir, url string) (g grant) {
	if dir != "" {
		if data, err := os.ReadFile(grantPath(dir, url)); err != nil || json.Unmarshal(data, &g) != nil || g.Version != grantVersion {
			g = grant{}
		}
	}
	g.URL = url
	return g
}

func (g grant) save(dir string) error {
	if dir == "" {
		return nil
	}
	data, err := json.Marshal(g)
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	return atomicfile.Write(grantPath(dir, g.URL), data, 0o600)
}

// Logout forgets the login to a URL, if there is one.
func Logout(dir, url string) error {
	if err := os.Remove(grantPath(dir, url)); !settings.Missing(err) {
		return err
	}
	return nil
}
