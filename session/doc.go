// Package session is an agent's history: an append-only log of events, the
// State that folds out of it, and two pure functions of that state, Next and
// Project. It also holds the Store interface, with stores in files and memory.
//
// # Files
//
// In the file store, a session's folder holds:
//
//   - log.jsonl: the events, one to a line.
//   - blobs/SHA256: the data of each event of 64 KiB or more.
//   - base-N.jsonl: in a fork, a hard link to a log that holds its events up to N, so that
//     forking copies nothing.
//   - summary.json, fold.bin: caches for listing and for opening a long log. Either may be
//     deleted.
//
// A torn last line is cut off when the log is next opened. A power cut can lose the last
// quarter second of events, but never the record that a command started. The first event gives
// the format. A release refuses a later format, keeps events of a type that it does not know,
// and ignores unknown fields.
//
// # A store of your own
//
// A session.Store has two methods, Append and Read. Store each event as the bytes of its
// MarshalJSON, and test the store with storetest.Run. The other interfaces are optional:
//
//   - Without Locker, a second writer is stopped at its first conflicting append, not on
//     opening.
//   - Without Syncer, Append must be durable when it returns.
//   - Without Waiter, session.Wait and Watch poll.
//   - Without Forker, session.Fork copies the events.
//   - Without Lister or Remover, session.List or session.Remove fails with errors.ErrUnsupported.
//   - Without FoldCache, a long log is read whole on opening.
//
// A store that wraps another passes these on with the method Unwrap() session.Store. The file
// store refuses to append without its lock, so a wrapper that lacks Unwrap fails at once. One
// that changes ids must have each of these methods itself. FoldCache is never passed on, since
// it would take the conversation around a wrapper that encrypts.
package session
