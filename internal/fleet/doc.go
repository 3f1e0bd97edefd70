// Package fleet runs sessions on many machines. PostgreSQL holds the logs and the
// workspaces, and Temporal decides which worker performs each action. Servers and
// submitters write commands to the log, and then wake the session's workflow.
//
// # How it works
//
//   - A session is a workflow, and each action is an activity, with heartbeats. A subagent is a
//     child workflow whose activities go to its parent's worker. A workflow continues as new
//     after 1,000 events. After an hour at rest it ends, and the next command starts another.
//   - A command is written to the log, and then signalled. If its server dies in between, or
//     Temporal is away, a worker passes the signal on from an outbox table. A cancel is only a
//     signal, so it needs Temporal.
//   - Only ids and numbers pass through Temporal. A session's name is an id, so put nothing
//     private in it. Errors stay in the session's and the worker's logs.
//   - A worker claims a session by appending an event. An append names the head that it
//     follows, so the last worker can write no more, and stops its commands when it finds out.
//   - Watchers are woken by NOTIFY. Live deltas travel that way too, and may be lost. The log
//     has everything in the end.
//
// # Workspaces and moves
//
// A session stays with its worker while that lives, and through an hour at rest. The workspace
// is saved to PostgreSQL after each call that can change it, before the result is logged. A
// killed worker loses its sessions in about 20 seconds. A frozen one may keep them for a minute
// or two, since its open polls swallow tasks. The next worker restores the last snapshot at the
// same path. On SIGTERM, a worker lets running actions finish for --drain, and hands over.
//
// A save has two snapshots. That of the sources has no ignored file, no .git and no file over
// 32 MB, and is all that patches and diffs read. A move restores the whole one, with the times
// of files. Each save looks at every entry, reads the files that changed, and sends only new
// pieces. Worktrees lie beside the workspace and are saved with it, each within its limits. A
// fork has none.
//
// A restore names what it lacks, in a notice and to each agent before its next step: folders
// that a tool can make again, unless they hold sources; sockets, pipes and unreadable files; and
// what was past the limits. It drops git's lock files, owners and extended attributes, and makes
// copies of hard links. What a background job writes is saved with the next call, as it stands
// then, so a database that was being written may need repair.
//
// A shared volume (serve --shared, or "shared": true) keeps all files, and has no snapshots in
// PostgreSQL, no patch and no rewind of files. Nothing stops a frozen worker's last command
// from writing there. Without --shared, the server copies the folder that a client names, and
// never changes it.
//
// # Upgrades
//
// The agent is all in activities, so it may change freely under running workflows. Only package
// flow is replayed: a change to it goes behind workflow.GetVersion, and its tests replay stored
// histories. The first process to connect creates or upgrades the tables, and a release refuses
// to start on those of a later one. Statements are tried for a minute, so that a restart of
// PostgreSQL disturbs no run.
//
// # At scale, on paper
//
// None of this has been run. Take 100,000 live sessions, steps of 10 seconds, nearly all of it
// the model's, and requests of 30,000 tokens. While they wait they cost rows, and for an hour a
// workflow and a workspace on disk. If all work, they make 10,000 steps a second:
//
//   - The models get 600,000 requests and 18 billion input tokens a minute. This limit comes
//     first.
//   - It takes about 1,600 workers of 64 sessions, and more if the commands are heavy.
//   - Temporal gets 20,000 activities, 120,000 history events and 40,000 heartbeats a second.
//     That needs a large cluster, and more partitions of the task queue. --model-rate adds a
//     small workflow to each request.
//   - PostgreSQL gets 90,000 commits a second, each with a NOTIFY, and about 27,000
//     connections.
//
// After the models, PostgreSQL gives out. Commits that notify take one lock in turn, so with a
// millisecond for each flush a database does about 1,000 a second: some 110 steps a second, or
// 1,100 working sessions. Every worker also hears every notification, and listing the sessions
// reads all of them. So one fleet can hold 100,000 sessions if most are waiting, and listings
// are rare. To keep 100,000 working takes about 90 fleets, each with its own database server
// and queue, and sessions shared out among them by name.
package fleet
