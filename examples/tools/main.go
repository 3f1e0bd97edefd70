// An agent with a tool made from a typed function.
//
//	go run ./examples/tools anthropic/claude-haiku-5-5
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/provider"
)

type place struct {
	Zone string `json:"zone" jsonschema:"A time zone, like Europe/Oslo"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: tools PROVIDER/MODEL")
	}
	ctx := context.Background()
	model, err := provider.Open(ctx, os.Args[1], provider.Config{})
	if err != nil {
		log.Fatal(err)
	}
	clock := hame.Func("clock", "Tell the time.", func(_ context.Context, in place) (string, error) {
		zone, err := time.LoadLocation(in.Zone)
		if err != nil {
			return "", err
		}
		return time.Now().In(zone).Format(time.Kitchen), nil
	})
	agent := &hame.Agent{Model: model, Tools: []hame.Tool{clock}}
	result, err := agent.Run(ctx, "What time is it in Tokyo?")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text)
}
