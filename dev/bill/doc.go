// Package bill prices scripted tasks in the default harness, on a fake clock, against a
// stand-in for Anthropic's service. It uses only what the last release exported, so
// that `make bench-bill` can run the same tasks there.
//
// The harness runs without its sandbox, at the prices of Claude Opus 5.5. The last task has the
// sandbox and a real server; the model asks for 25 results a step, or looks at one and then
// loops with hame call. A stand-in for Anthropic's service applies its rules of caching to the
// real bodies, at four bytes a token. Each step has 200 bytes of talk and 2 KB of output, and a
// summary 4 KB. The model is scripted, so the bills leave out thinking, and any rereading after
// a compaction. A smaller --context-window lowers the bill, at the price of what the model
// remembers.
package bill
