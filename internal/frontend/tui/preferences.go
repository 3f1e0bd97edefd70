package tui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/frontend/tui/style"
)

// preferences are the settings "theme" and "notify".
type preferences struct{ theme, notify string }

func themes() []string { return []string{"auto", "dark", "light", "ansi", "none"} }

func (m *model) readPreferences(files *settings.Settings) (err error) {
	read := func(key string, known ...string) string {
		var value any
		decodeErr := files.Decode(key, &value)
		word, _ := value.(string)
		if on, ok := value.(bool); ok && key == "notify" {
			word = map[bool]string{true: "bell", false: "off"}[on]
		}
		if value != nil && !slices.Contains(known, word) {
			word = ""
			decodeErr = fmt.Errorf("the setting %q is %v; use one of %s", key, value, strings.Join(known, ", "))
		}
		err = errors.Join(err, decodeErr)
		return word
	}
	m.preferences = preferences{read("theme", themes()...), read("notify", "bell", "desktop", "off")}
	m.applyTheme()
	return err
}

func (m *model) applyTheme() {
	trueColour := slices.Contains([]string{"truecolor", "24bit"}, os.Getenv("COLORTERM"))
	switch name := cmp.Or(m.preferences.theme, "auto"); {
	case m.Plain:
		m.theme = style.Theme{}
	case os.Getenv("NO_COLOR") != "":
		m.theme = style.Named("none", false)
	case name == "auto":
		m.theme = style.Named(m.background, trueColour)
	default:
		m.theme = style.Named(name, trueColour)
	}
}

// notify rings the bell or sends a desktop notification. The message is never a
// model's text.
func (m *model) notify(message string) {
	switch how := m.preferences.notify; {
	case how == "off" || m.away:
	case how == "desktop" && !m.Plain:
		m.screen.Send("\x1b]9;" + message + "\a")
	default:
		m.screen.Send("\a")
	}
}
