// Command hame-fleet runs hame's agents on many machines, over Temporal and PostgreSQL.
package main

import (
	"os"

	"github.com/hame/hame/internal/fleet/fleetcli"
	"github.com/hame/hame/sandbox"
)

func main() {
	sandbox.Main()
	os.Exit(fleetcli.Main(os.Args[1:]))
}
