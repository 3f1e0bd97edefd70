// Package compact keeps a conversation of any length inside the model's window.
// It masks old tool output, then summarises, and as a last resort trims. Pinned
// notes and the user's own words stay word for word while they fit.
//
//	agent.Middleware = append(agent.Middleware, compact.Middleware(compact.Config{}))
//
// # Rules
//
// hame keeps a fifth of the window, up to 32,000 tokens, for the reply, and acts at 96% of the
// rest. It counts from the provider's usage for the last request, and estimates only what is
// new.
//
//   - result-cap: one result gets a tenth of the window, up to 48 KB, and a turn's results a
//     quarter. Once all are in, the longest are cut until they fit. The model sees head, tail
//     and size.
//   - mask-old-output: replaces old tool output with a pointer, in one batch. The model's own
//     calls stay as they are. Used if that frees three fifths of the room.
//   - summarise-old-steps: otherwise a summary replaces the old steps and any earlier summary.
//     It takes at most a tenth of the room or 4,000 tokens.
//   - drop-old-steps: the last resort, with no model: if no summary can be had and masking is
//     not enough, the oldest steps go.
//   - cut-to-fit-window: cuts the middle of the longest messages and arguments, and leaves out
//     their reasoning, if the latest step alone is too much, or if what is kept word for word
//     takes over three quarters of the room.
//   - mask-while-cache-is-cold: masks with room to spare after a change of model or a pause (5
//     minutes on Anthropic, else an hour), if that saves 20,000 tokens and a third of the
//     request.
//   - summarise-on-request: you asked for a summary.
//
// Whichever rule acts:
//
//   - The whole of what is masked or cut is in a file in the session's /tmp, which the pointer
//     names. The log always has it. The model is told once those of masked results are gone, as
//     after a restart.
//   - A call and its result stay or go together. Reasoning whose signature an edit has voided
//     is left out for the providers that would refuse it.
//   - When your own words or instructions are cut, a notice says so. If there are too many to
//     keep even 100 tokens of each, the oldest go, except the first.
//   - If the system prompt and tools take over three fifths of the room, the last tools are not
//     offered, with a notice.
//   - If the model makes the same calls with the same results after three compactions in a row,
//     the run ends with the status limit.
//
// # Summaries
//
// The request for a summary is the last request with one instruction added, so the provider
// reads the history from its cache. On OpenAI's two wires it forbids calls. On Anthropic's and
// Gemini's that would lose the cache, so the instruction alone does.
//
// hame instead sends a record of the old steps, with no tools and in pieces if need be, when:
//
//   - the summary role names another model;
//   - the cache has expired, or cannot be read, as for a model without tool calling or for
//     Claude behind Chat Completions;
//   - the history no longer fits, or the first request failed or gave a call, which never runs.
//
// Either way the summariser also gets the output that was masked, up to 8 KB each. If all of it
// does not fit the spare room, the longest lose their middle, down to 160 bytes, and then the
// oldest are left out.
//
// hame ends each summary with the files changed so far. The list comes from undo's record, so
// it covers commands too; a subagent's has what its file tools wrote. A summary that is empty,
// cut off or longer than what it replaces is rejected, and asked for once more.
//
// # Long prompts
//
// Some models charge more for the whole of a long prompt. hame masks or summarises old steps at
// 90% of that size. It cuts none of your words and no recent step for a price; if those alone
// pass it, the price is paid. To use the larger window, give --context-window, or the model's
// window or "whole_window": true under "models".
//
// # When the window is wrong
//
// An overflow error that names the window teaches it to the session. One that does not teaches
// a guess, which shrinks until a request fits. Either way the run goes on. A model with an
// unknown window is compacted at 128,000 tokens until then.
//
// Some servers cut a long prompt silently. hame warns when one counts far fewer tokens than it
// was sent, but cannot know the true window: give it with --context-window.
package compact
