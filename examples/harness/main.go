// All that the hame command has, in one call: the user's settings and model, the
// tools, the sandbox, the rules and a stored session.
//
//	go run ./examples/harness "Explain this project."
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/sandbox"
)

func main() {
	sandbox.Main()
	result, err := harness.Run(context.Background(), strings.Join(os.Args[1:], " "), harness.Options{Mode: "plan"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text)
}
