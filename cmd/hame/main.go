// Command hame runs AI agents: safely, durably, and with any model.
package main

import (
	"os"
	"time"

	"github.com/hame/hame/internal/frontend/cli"
	"github.com/hame/hame/internal/process/lean"
	"github.com/hame/hame/sandbox"
)

// startUp is long enough for a run to have sent its first request.
const startUp = 50 * time.Millisecond

func main() {
	sandbox.Main()
	time.AfterFunc(startUp, func() {
		lean.LazyTimers()
		lean.DropCode()
	})
	os.Exit(cli.Main(os.Args[1:]))
}
