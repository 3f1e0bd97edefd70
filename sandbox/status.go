package sandbox

import (
	"fmt"
	"strings"
)

// Level is a way to confine commands.
type Level string

// The levels. On Linux they are tried in this order.
const (
	Namespaces Level = "namespaces"
	Bubblewrap Level = "bubblewrap"
	Landlock   Level = "landlock"
	Seatbelt   Level = "seatbelt" // On macOS.
	None       Level = "none"
)

// Status says what is in force.
type Status struct {
	Level Level `json:"level"`
	// GivesUp lists what is lost against a full sandbox on a current kernel.
	GivesUp []string `json:"gives_up,omitempty"`
	// Failures says why each stronger level could not be set up.
	Failures []string `json:"failures,omitempty"`
	// Cure says what the user can do to get a stronger level.
	Cure string `json:"cure,omitempty"`
}

func (s Status) String() string {
	text := "sandbox: " + string(s.Level)
	if len(s.Failures) > 0 {
		text += " (" + strings.Join(s.Failures, "; ") + ")"
	}
	if len(s.GivesUp) > 0 {
		text += ". Here " + strings.Join(s.GivesUp, "; ")
	}
	if s.Cure != "" {
		text += ". `hame doctor` names the cure"
	}
	return text
}

func (s Status) err() error {
	if s.Level != None {
		return nil
	}
	return fmt.Errorf("%w (%s); --mode full runs without one", ErrUnavailable, strings.Join(s.Failures, "; "))
}
