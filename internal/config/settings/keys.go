package settings

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
)

func (d Dirs) keysFile() string { return filepath.Join(d.Config, "keys.json") }

// Keys returns the stored API keys by provider.
func (d Dirs) Keys() (map[string]string, error) {
	data, err := ReadFile(d.keysFile(), MaxSize)
	if Missing(err) {
		return nil, nil
	}
	if err == nil {
		data, err = ToJSON(d.keysFile(), data)
	}
	if err != nil {
		return nil, err
	}
	var keys map[string]string
	if json.Unmarshal(data, &keys) != nil {
		return nil, fmt.Errorf(`%s should hold one object, like {"anthropic": "KEY"}`, d.keysFile())
	}
	return keys, nil
}

// SaveKey stores a provider's key where only the user can read it.
func (d Dirs) SaveKey(provider, key string) error { return Set(d.keysFile(), provider, key) }

// Set sets one top-level key of a JSON file.
func Set(path, key string, value any) error {
	return Edit(path, func([]byte) ([]Op, error) { return []Op{{"add", "/" + Escape(key), value}}, nil })
}

// Escape makes a key part of an Op's path.
func Escape(key string) string { return strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }
