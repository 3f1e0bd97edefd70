// The least agent that can do real work: one tool, bash, inside the sandbox.
//
//	go run ./examples/bash anthropic/claude-haiku-5-5 "How many Go files are here?"
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/tools"
)

func main() {
	sandbox.Main() // the sandbox runs this program again, as its executor
	if len(os.Args) != 3 {
		log.Fatal("usage: bash PROVIDER/MODEL PROMPT")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, name, prompt string) error {
	model, err := provider.Open(ctx, name, provider.Config{})
	if err != nil {
		return err
	}
	box, err := sandbox.New(sandbox.Config{})
	if err != nil {
		return err
	}
	defer box.Close()
	agent := &hame.Agent{Model: model, Tools: []hame.Tool{tools.Bash(box)}}
	result, err := agent.Run(ctx, prompt)
	if err != nil {
		return err
	}
	fmt.Println(result.Text)
	return nil
}
