package wire

import (
	"errors"

	"github.com/hame/hame/llm"
)

// A reply is stuck once its last stuckBytes are one piece of up to longestPiece bytes, over and over.
const (
	stuckBytes   = 1024
	longestPiece = 256
)

var errStuck = errors.New("the model repeats itself")

// getsStuck reports whether to watch a model for repetition. A small one that starts goes on to
// its output limit, which takes a quarter of an hour on a processor. A larger one may mean it.
func getsStuck(info llm.Info) bool { return info.Capability == "small" && info.Hosting == "local" }

// isStuck reports whether text ends in repetition.
func isStuck(text string) bool {
	if len(text) < stuckBytes {
		return false
	}
	end := text[len(text)-stuckBytes:]
	for piece := 1; piece <= longestPiece; piece++ {
		if end[piece:] == end[:stuckBytes-piece] {
			return true
		}
	}
	return false
}
