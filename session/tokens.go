package session

import (
	"cmp"

	"github.com/hame/hame/llm"
)

// Tokens estimates the size of a message with these parts.
func Tokens(parts []llm.Part) int {
	const (
		framing = 4
		image   = 1500
	)
	tokens := framing
	for _, p := range parts {
		switch p.Kind {
		case llm.KindImage:
			tokens += image
		case llm.KindPDF:
			tokens += max(image, len(p.Data)/50)
		default:
			size := cmp.Or(len(p.Text), len(p.Opaque))
			if p.Call != nil {
				size += len(p.Call.Name) + len(p.Call.Args) + 2*len(p.Call.ID) + 48
			}
			tokens += textTokens(size)
		}
	}
	return tokens
}

func toolTokens(tools []llm.Tool) int {
	size := 0
	for _, t := range tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema) + 64
	}
	return textTokens(size)
}

func textTokens(size int) int { return (size + 3) / 4 }
