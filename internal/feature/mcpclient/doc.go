// Package mcpclient connects to MCP servers, and makes tools of what they offer.
//
// # When a server misbehaves
//
//   - If it is slow to start, the first step waits 10 s (1 s with a person attending;
//     HAME_MCP_WAIT=30s sets both), names it, and goes on. It has a minute to join.
//   - If it prints other things, such lines are skipped. The last 2 KB of its standard error go
//     into error messages.
//   - If it sends a malformed tool or piece of content, a tool loses the fields that have the
//     wrong type; one with no name is left out, with a notice. Content becomes a note. The rest
//     stands.
//   - If it exits during a call, the call fails at once and is not repeated. The next one
//     restarts it, up to three times in a row.
//   - If it starts other programs, they end with the session, also after kill -9, unless they
//     have left both their Unix session and their parent.
package mcpclient
