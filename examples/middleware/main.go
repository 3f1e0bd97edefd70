// An agent with a gate that refuses large refunds, and middleware that times each
// call and sends the agent back once to check its answer.
//
//	go run ./examples/middleware anthropic/claude-haiku-5-5
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/session"
)

type refund struct {
	Dollars int `json:"dollars"`
}

func capRefunds(_ context.Context, c *hame.Call) session.Decision {
	if in, err := hame.Args[refund](c); err != nil || in.Dollars > 100 {
		return session.Decision{Verdict: session.Deny, Reason: "refunds over $100 need a manager"}
	}
	return session.Decision{}
}

func timeCall(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	started := time.Now()
	defer func() { log.Printf("%s took %v", c.Tool.Name, time.Since(started)) }()
	return next(ctx, c)
}

// checkOnce keeps its state in the session, so that it holds across a crash.
func checkOnce(_ context.Context, r *hame.Run) (session.Jump, error) {
	var checked bool
	if r.Get("checked", &checked) {
		return session.Continue, nil
	}
	if err := r.Note("check", "Check your answer against the tools' results, and give it again."); err != nil {
		return session.Continue, err
	}
	return session.ToModel, r.Set("checked", true)
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: middleware PROVIDER/MODEL")
	}
	ctx := context.Background()
	model, err := provider.Open(ctx, os.Args[1], provider.Config{})
	if err != nil {
		log.Fatal(err)
	}
	pay := hame.Func("refund", "Pay a customer back.", func(_ context.Context, in refund) (string, error) {
		return fmt.Sprintf("Refunded $%d.", in.Dollars), nil
	})
	agent := &hame.Agent{
		Model: model, Tools: []hame.Tool{pay}, Gates: []hame.Gate{hame.GateFunc(capRefunds)},
		Middleware: []hame.Middleware{{Name: "careful", WrapTool: timeCall, AfterAgent: checkOnce}},
	}
	result, err := agent.Run(ctx, "Refund my two orders, of $40 and $250.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text)
}
