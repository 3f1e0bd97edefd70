// Command hame runs AI agents: safely, durably, and with any model.
package main

import (
	"os"

	"github.com/hame/hame/internal/frontend/cli"
	"github.com/hame/hame/sandbox"
)

func main() {
	sandbox.Main()
	os.Exit(cli.Main(os.Args[1:]))
}
