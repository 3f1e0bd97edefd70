// Package desktop shows notifications to a user who has no terminal of hame's open.
package desktop

import (
	"context"
	"html"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// Notify does nothing where there is no desktop.
func Notify(title, body string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if runtime.GOOS == "darwin" {
		script := []string{"-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", "--"}
		_ = exec.CommandContext(ctx, "osascript", append(script, title, body)...).Run()
	} else if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		_ = exec.CommandContext(ctx, "notify-send", "--app-name=hame", "--", title, html.EscapeString(body)).Run() // A body may hold markup.
	}
}
