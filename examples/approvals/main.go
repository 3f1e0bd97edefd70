// An agent with a store and approvals of its own: a refund above 100 is put to
// whoever is at the keyboard.
//
//	go run ./examples/approvals anthropic/claude-haiku-5-5
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hame/hame"
	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/session"
)

type refund struct {
	Order  int `json:"order"`
	Amount int `json:"amount"`
}

func pay(_ context.Context, r refund) (string, error) {
	return fmt.Sprintf("paid %d for order %d", r.Amount, r.Order), nil
}

// largeRefunds is a gate: it says which calls need a person.
func largeRefunds(_ context.Context, c *hame.Call) session.Decision {
	r, err := hame.Args[refund](c)
	if err == nil && r.Amount <= 100 {
		return session.Decision{Verdict: session.Allow}
	}
	return session.Decision{Verdict: session.Ask, Reason: "it is above 100"}
}

// askAtKeyboard is the person. If it fails, the run pauses and loses nothing.
func askAtKeyboard(_ context.Context, q session.Question) (session.Answer, error) {
	fmt.Printf("%s %q: %s. Allow? [y/n] ", q.Tool, q.Args, q.Reason)
	var typed string
	_, err := fmt.Scanln(&typed)
	return session.Answer{Allow: typed == "y"}, err
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: approvals PROVIDER/MODEL")
	}
	ctx := context.Background()
	model, err := provider.Open(ctx, os.Args[1], provider.Config{})
	if err != nil {
		log.Fatal(err)
	}
	agent := &hame.Agent{
		Model:   model,
		Tools:   []hame.Tool{hame.Func("refund", "Pay an order back.", pay)},
		Gates:   []hame.Gate{hame.GateFunc(largeRefunds)},
		Approve: askAtKeyboard,
	}
	s, err := agent.Open(ctx, &table{rows: map[string][][]byte{}}, "ticket-412")
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	result, err := s.Run(ctx, hame.Input{Text: "Refund 250 for order 7."})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text)
}
