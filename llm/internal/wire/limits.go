package wire

import (
	"slices"

	"github.com/hame/hame/llm"
)

// MaxOutput returns the bound to put on a reply, and whether it is known to
// suit the model. A wire that may leave the bound out does so if it is not.
func MaxOutput(info llm.Info, req *llm.Request) (tokens int, known bool) {
	if req.MaxOutput > 0 && info.MaxOutput > 0 {
		return min(req.MaxOutput, info.MaxOutput), true
	}
	if req.MaxOutput > 0 {
		return req.MaxOutput, true
	}
	room := llm.OutputRoom(info)
	return room, info.MaxOutput > 0 || room <= 8192 || info.Window > 0 && info.Hosting == "local"
}

var efforts = []llm.Effort{llm.EffortNone, llm.EffortMinimal, llm.EffortLow, llm.EffortMedium, llm.EffortHigh, llm.EffortXHigh, llm.EffortMax}

// Effort returns the model's level that is nearest to the one asked for, the
// higher of two, or nothing. The usual levels serve where its own are unknown.
func Effort(info llm.Info, want llm.Effort, usual ...llm.Effort) llm.Effort {
	at := slices.Index(efforts, want)
	if at < 0 || info.Thinking == "none" {
		return ""
	}
	if len(info.Efforts) > 0 {
		usual = info.Efforts
	}
	for distance := range len(efforts) {
		for _, i := range []int{at + distance, at - distance} {
			if i >= 0 && i < len(efforts) && slices.Contains(usual, efforts[i]) {
				return efforts[i]
			}
		}
	}
	return want
}

// Budget turns an effort into tokens of thinking.
func Budget(effort llm.Effort) int {
	return []int{0, 0, 1024, 4096, 10000, 20000, 24576, 24576}[slices.Index(efforts, effort)+1]
}
