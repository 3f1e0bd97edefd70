package settings

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// These are the shapes of the keys that the harness decodes. dev/reference makes the
// settings' JSON Schema from them, so run `make reference` after a change.

// Budget is the "budget" key.
type Budget struct {
	Steps, Tokens int
	Cost          float64
	Time          Duration
}

// Context is the "context" key.
type Context struct{ Mask, KeepWarm bool }

// OwnSandbox is the "sandbox" key of hame's own files.
type OwnSandbox struct {
	Writable, Hidden, KeepEnv []string
	MaxProcesses              int
	MaxMemoryMB               int64
	AllowPackages             bool
}

// Provenance is the "provenance" key.
type Provenance struct{ AskAfterOutsideText bool }

// RemoteAgent is an entry of the "remoteAgents" key.
type RemoteAgent struct{ URL, Description, TokenEnv string }

// Route is a rule of the "router" key. It picks a model when all its conditions hold.
type Route struct {
	Model                                  string
	AfterFailures, AfterSteps, AboveTokens int
	Mode                                   string
}

// Search is the "search" key.
type Search struct{ Service, URL, KeyEnv string }

// Undo is the "undo" key.
type Undo struct {
	MaxMB int64
	Ask   bool
}

// Monitor is the "monitor" key: a model's name, or an object.
type Monitor struct {
	Model  string
	Strict bool
}

func (m *Monitor) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &m.Model) == nil {
		return nil
	}
	type plain Monitor
	return json.Unmarshal(data, (*plain)(m))
}

// Duration is a time such as "10m".
type Duration time.Duration

func (d *Duration) UnmarshalJSON(data []byte) error {
	parsed, err := time.ParseDuration(strings.Trim(string(data), `"`))
	*d = Duration(parsed)
	if err != nil {
		return fmt.Errorf(`should hold a time such as "90s" or "10m", not %s`, data)
	}
	return nil
}
