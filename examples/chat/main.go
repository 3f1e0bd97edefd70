// Chat streams one answer from any model.
//
//	go run ./examples/chat anthropic/claude-opus-5-5 "Why is the sky blue?"
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/provider"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: chat PROVIDER/ID PROMPT")
	}
	if err := chat(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func chat(ctx context.Context, name, prompt string) error {
	model, err := provider.Open(ctx, name, provider.Config{Notice: func(message string) { log.Print(message) }})
	if err != nil {
		return err
	}
	if local, ok := model.(io.Closer); ok {
		defer local.Close()
	}
	for chunk, err := range model.Stream(ctx, &llm.Request{Messages: []*llm.Message{llm.User(prompt)}}) {
		if err != nil {
			return err
		}
		fmt.Print(chunk.Text)
		if chunk.Reply != nil {
			fmt.Printf("\n(%d tokens)\n", chunk.Reply.Usage.Total())
		}
	}
	return nil
}
