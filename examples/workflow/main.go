// A workflow with routing, fan-out, a review loop and an approval. Kill it at any
// moment, and the same command goes on where it was.
//
//	export HAME_HOME=$PWD/state
//	go run ./examples/workflow anthropic/claude-haiku-5-5 t1 "Can I pay by card? Do you ship to Peru?"
//	hame approve t1    # and run it again
//	hame sessions export t1 --format html -o t1.html
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/hame/hame/llm/provider"
	"github.com/hame/hame/session"
	"github.com/hame/hame/workflow"
)

func search(context.Context, string) (string, error) {
	return "We take cards and bank transfers, and ship worldwide.", nil
}

func send(_ context.Context, reply string) (string, error) {
	_, err := fmt.Printf("Mail: %q\n", reply)
	return "sent", err
}

func main() {
	home := os.Getenv("HAME_HOME")
	if len(os.Args) != 4 || home == "" {
		log.Fatal("usage: HAME_HOME=DIR workflow PROVIDER/MODEL ID TICKET")
	}
	ctx := context.Background()
	model, err := provider.Open(ctx, os.Args[1], provider.Config{})
	if err != nil {
		log.Fatal(err)
	}
	desk := support{model: model, search: search, send: send}
	tickets := &workflow.Workflow[string, string]{Name: "support", Func: desk.answer}
	store := session.NewFiles(filepath.Join(home, "sessions"))
	outcome, result, err := tickets.Run(ctx, store, os.Args[2], os.Args[3])
	switch {
	case err == nil:
		fmt.Println(outcome)
	case result != nil && result.Status == session.Paused:
		fmt.Println(result.Reason)
	default:
		log.Fatal(err)
	}
}
