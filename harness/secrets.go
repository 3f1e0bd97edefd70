package harness

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/sandbox"
)

// variables wraps Config.Getenv, and records the secrets that are read through it.
// They cannot be found beforehand, since a function cannot list its values.
type variables struct {
	getenv func(string) string

	mu      sync.Mutex
	secrets []string // only grows
}

// get reads a variable, which is a secret if its name or value looks like one.
func (v *variables) get(name string) string {
	value := v.getenv(name)
	if value != "" {
		v.note(sandbox.Secrets([]string{name + "=" + value})...)
	}
	return value
}

// key reads a variable that is known to hold a secret, whatever its name.
func (v *variables) key(name string) string {
	value := v.getenv(name)
	v.note(value)
	return value
}

// readKeys notes the keys of all providers, also of those that are not in use.
func (v *variables) readKeys(config provider.Config) {
	for _, name := range provider.KeyVariables(config) {
		v.key(name)
	}
}

func (v *variables) note(values ...string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, value := range values {
		value = strings.TrimSpace(value)
		if value != "" && !slices.Contains(v.secrets, value) {
			v.secrets = append(v.secrets, value)
		}
	}
}

func (v *variables) noted() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clip(v.secrets)
}

// Secrets returns the values that hame keeps out of logs, requests and exports:
// the stored keys, those from Config.Getenv, and the variables that commands are
// not given.
func (h *Harness) Secrets() []string {
	stored, _ := h.dirs.Keys() // a broken file is reported when a model is opened
	h.variables.readKeys(provider.Config{})
	return slices.Concat(sandbox.Secrets(os.Environ()), slices.Collect(maps.Values(stored)), h.variables.noted())
}

// redactor returns a function that removes the known secrets from a text. It
// looks for them when first called, and again once Config.Getenv has given more.
func (h *Harness) redactor(providers provider.Config) func(string) string {
	var mu sync.Mutex
	var remove func(string) string
	var covered int
	current := func() func(string) string {
		mu.Lock()
		defer mu.Unlock()
		if remove == nil || len(h.variables.noted()) > covered {
			h.variables.readKeys(providers)
			covered = len(h.variables.noted())
			remove = secrets.Known(h.Secrets())
		}
		return remove
	}
	return func(text string) string { return current()(text) }
}
