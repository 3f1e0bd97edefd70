package compact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// BenchmarkBill prices 300 steps with 2 KB outputs under Anthropic's cache rules:
// a read costs a tenth and a write five quarters, and only a prefix at which an
// earlier request had a mark can be read. hame marks the system prompt and the end.
func BenchmarkBill(b *testing.B) {
	for _, window := range []int{64_000, 200_000, 1_000_000} {
		for _, mask := range []bool{true, false} {
			b.Run(fmt.Sprintf("window=%dK/mask=%v", window/1000, mask), func(b *testing.B) {
				for b.Loop() {
					bill(b, window, mask)
				}
			})
		}
	}
}

func bill(b *testing.B, window int, mask bool) {
	r := newRig(b, window, 299)
	r.withHost()
	r.config.NoMask = !mask
	r.output = 2048
	r.summary = llmtest.Say(strings.Repeat("x", 4000))
	r.model.Facts.Price = &llm.Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75}
	r.usage = func(req *llm.Request, tokens int) llm.Usage {
		if req.Tools == nil {
			return llm.Usage{CacheWrite: tokens, Output: 1000}
		}
		bytes := 0
		n := len(r.work)
		if n > 1 {
			bytes = len(req.System)
			if before := r.work[n-2]; shared(before, req) == len(before.Messages) {
				for _, m := range before.Messages {
					bytes += size(m)
				}
			}
		}
		return llm.Usage{CacheRead: bytes / 4, CacheWrite: tokens - bytes/4, Output: 50}
	}
	result := r.run("Go.", session.Done)
	b.ReportMetric(*result.Cost, "USD")
	b.ReportMetric(r.model.Facts.Price.Cost(llm.Usage{Input: result.Usage.Prompt(), Output: result.Usage.Output}), "USD-uncached")
	b.ReportMetric(float64(len(r.rules)), "compactions")
}
