// A typed answer, from an agent that has another typed agent as its tool.
//
//	go run ./examples/typed anthropic/claude-haiku-5-5
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/provider"
)

type trip struct {
	City  string   `json:"city"`
	Stops []string `json:"stops" jsonschema:"Three sights, in walking order"`
}

type query struct {
	City string `json:"city"`
}

type sights struct {
	Names []string `json:"names"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: typed PROVIDER/MODEL")
	}
	ctx := context.Background()
	model, err := provider.Open(ctx, os.Args[1], provider.Config{})
	if err != nil {
		log.Fatal(err)
	}
	guide := &hame.Agent{Model: model, System: "Name the sights of the city."}
	planner := &hame.Agent{
		Model: model,
		Tools: []hame.Tool{hame.AgentTool[query, sights](guide, "sights", "List a city's sights.")},
	}
	plan, result, err := hame.RunAs[trip](ctx, planner, "Plan a morning in Lisbon.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %q, in %d steps\n", plan.City, plan.Stops, result.Steps)
}
