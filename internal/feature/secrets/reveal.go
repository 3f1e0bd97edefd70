package secrets

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A secret is revealed while revealed/ has an empty file named by its stand-in's digits.
// Sessions that are running see that at once.
func (v *Vault) revealedPath(standIn string) string {
	return filepath.Join(v.dir, "revealed", strings.TrimSuffix(strings.TrimPrefix(standIn, Prefix), "]"))
}

func (v *Vault) isRevealed(standIn string) bool {
	_, err := os.Lstat(v.revealedPath(standIn))
	return v.dir != "" && err == nil
}

// Reveal lets the model see the secret behind a stand-in, or ends that.
func (v *Vault) Reveal(standIn string, on bool) error {
	path := v.revealedPath(standIn)
	if on {
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600))
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
