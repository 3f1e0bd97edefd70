// Package undo shows and reverts an agent's changes to files.
//
// A Tracker divides a session's work into spans, and logs each. Where it can, it has
// each path saved in the span's journal just before it is changed. Elsewhere it
// takes snapshots on either side of the call. A Manager reads both.
//
// # What a rewind does
//
// It restores content, folders, symbolic and hard links, permissions, owners and extended
// attributes, and saves all that it replaces. It lists each path that it leaves.
//
//   - If you edited a text file of up to 1 MB after the agent, the agent's lines go back and
//     yours stay. If they touch, or the file is of another kind or the agent's own, it stays as
//     you left it. So does a folder that holds a file of yours.
//   - If you moved or renamed a folder, its files go back in the new place. A folder that the
//     agent made stays, once you have renamed it.
//   - If you switched to a branch that lacks a file which the agent deleted, the file comes
//     back only if it held uncommitted work.
//   - If you staged, stashed, branched or packed refs since, git's lists are merged: the
//     agent's entries go back, and yours stay.
//   - If you committed or switched branches after the agent moved HEAD, HEAD, the branch, the
//     index and the files that git checked out stay together.
//   - If you checked out a branch that the agent made or moved, in any worktree, the branch
//     stays.
//   - If your git gc has deleted the commit of a branch or stash that the agent dropped, it
//     does not come back.
//   - If a subagent or an attempt worked in a worktree, the copy stays, and what was applied
//     from it goes back, as does its branch.
//   - If a file cannot go back, but the agent moved, stashed or committed its content, that
//     copy, stash or branch stays.
//   - If the agent added git objects, they stay until git collects them, since your later work
//     may rest on them.
//   - If one file of a SQLite database, or of a repository that the agent made, must stay, all
//     of it stays.
//   - If the agent replaced over 32 MB of what a tool can make again, that folder is not put
//     back, and is listed. Such are node_modules, __pycache__, a virtual environment, and a
//     folder made with a CACHEDIR.TAG.
//
// A restored source file is dated now, and an ignored one as it was, so that build tools make
// again what may be stale.
//
// # Whose change it is
//
// The system shows hame no change before it is made on macOS, in full mode, and for a command
// outside the sandbox or an MCP tool. There hame takes a snapshot of the workspace and the
// added folders on either side of the call.
//
//   - All that changes during the call counts as the agent's, also while it waits for a job.
//   - What changes between calls while a job runs may be yours, so it stays, and is listed.
//   - Files over 1 GB, and the folders that a tool can make again, are left out.
//   - Past 250,000 entries or half the store, so are ignored files and .git. If the rest is
//     still too large, there is no snapshot.
//
// After kill -9 the sandbox still finishes its record. If it is killed too, a file that was
// changed over two seconds later is left, and listed.
//
// # Storage
//
// Copies lie under snapshots/ in hame's data folder, which only you can read. Large files are
// kept in pieces that versions share, or in snapshots as clones where the file system has
// those. The formats are described in internal/files/journal and
// internal/feature/undo/snapshot.
//
// The store holds 4 GB at most, or undo.maxMB, and each folder's snapshots are cut back to that
// before each call. When it fills up, earlier runs go first, and all goes after 30 days. A
// run's own large files, such as a binary that it builds again and again, get an eighth of the
// store; past that, only a rewind to the middle of the run misses them. You can delete
// snapshots/ whenever hame is not running.
//
// # Limits
//
//   - A rewind has your rights: only root can give a file back to another owner, or set a
//     security label.
//   - Moved folders and a file's other hard links are looked for in the workspace. Following a
//     folder takes a file system that records times of birth, and noticing a switch of branches
//     takes git's reflog.
package undo
