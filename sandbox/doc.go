// Package sandbox is a host whose commands can write only the workspace, cannot
// read the user's keys, and reach the network only through a proxy that asks.
//
// A program that uses it calls [Main] first in main, or sets Config.Executable.
// A command never runs unconfined unless its Outside field says so.
//
// # How it is built
//
// At the top level, one executor is process 1 of new user, mount, process, network and IPC
// namespaces. One of its threads drops its privileges, applies Landlock and seccomp, and forks
// each command. It starts while the first request is under way, and exits when its socket to
// hame closes.
//
// # Denied files
//
//   - Everything that is not hidden is readable, such as your other projects' code, and to
//     programs the workspace's .env. Add Read rules. A rule does not cover a copy, such as one
//     in git's history. Inside, git ignores denied files; if it already tracks one, git diff,
//     git add -A, git commit -a and git stash fail unless they name other files.
//   - Deny patterns are applied before each command, at the cost of one stat for each folder
//     that they span. Past 1,000,000 folders no command starts. A ** that starts above the
//     workspace looks two levels deep outside it.
//
// # Protected files
//
// Some files in the workspace steer programs that run outside the sandbox: git's hooks and
// config, and .hame, .claude, .agents, .vscode, .husky, .mcp.json, .envrc, AGENTS.md, CLAUDE.md
// and their like. They are protected at any depth, in worktrees, submodules and nested
// repositories too, but not inside node_modules or site-packages.
//
// Git must be free to rewrite them, or a checkout would stop half-way. So hame notes a file's
// state before a command first changes it, and judges the result when the command ends.
//
//   - If it brings back a version from your commits, your stash or a remote that you granted,
//     or merges such versions, it stays. Switch, merge, rebase, stash, reset and pull complete.
//   - If it is made with a file tool, you are asked first.
//   - If it is a command's own, in a file that is in force for this project, the write fails,
//     and the model is told to use a file tool.
//   - If it is any other, such as a nested file, a new AGENTS.md, a patch that git applied, a
//     hook from husky or pre-commit, it is put back, and you are asked once, with the whole
//     diff. A yes makes exactly that change.
//   - If it is a harmless setting of git's, such as a tracking branch or user.name, or one of
//     Git LFS's own hooks, it stays.
//   - If it is another setting, such as a new remote, the command waits for your answer.
//
// With nobody to ask, the answer is no, and a notice says so. A file that was moved there goes
// back to its old place. What was put back is kept for 30 days in protected/undone in hame's
// data folder. Committing a change does not make it yours: hame remembers such versions, and
// will not let a later checkout bring them in unasked. The commit itself stays in history, so
// read what you push.
//
// The limits of this guard:
//
//   - A change can be in force until its command ends, or for about two seconds (twelve, if the
//     file is kept open) if it steers this project. A new hook of the project's own is not
//     executable in that time. If hame is killed then, its next session in the project judges
//     the change, unless you have edited the file since. That needs watched system calls.
//   - Files that exist at the top of the workspace are held by mounts. Others are guarded by
//     watching system calls, which a program that is written to race the watcher can defeat. So
//     can one that forges git's objects, or builds a repository in a folder that is not named
//     .git. That is why hooks, servers and allow rules from a project also need trust.
//   - A merge of such a file by merge=union or with spaces ignored, and its removal by a sparse
//     checkout, need consent too. An octopus merge of one fails.
//   - If a nested instruction file is a link, its target is not protected.
//   - One command may change 10,000 protected files of up to 64 MB each, and a question shows
//     at most 256 KB of diff.
//
// # Everyday work
//
//   - Caches: Go, npm, pnpm, Yarn, Bun, pip, uv, Cargo, Gradle, Maven, NuGet and ~/.cache show
//     the host's content. Changes go to a layer for this workspace, removed after 30 idle days.
//     hame may create an empty ~/.m2 or pnpm store to lay it over.
//   - Installed packages: .venv and node_modules work in your own shell too. Global installs
//     fail.
//   - /tmp: private, and the same for file tools. It lasts while hame has the session open and,
//     for a run that is not done, up to 30 days more. A folder of the host's /tmp that holds
//     the workspace, your home or a PATH entry stays in view, read-only.
//   - The agent's servers: live across prompts. Later commands, fetch and browser reach them
//     unasked. So does your browser at 127.0.0.1, at another port if that one is taken; ports
//     below 1024 stay inside.
//   - Your servers: a command that connects to one, such as a database, waits for your answer.
//     A yes opens that port, for any protocol over TCP. --allow
//     'WebFetch(domain:localhost:5432)' does so beforehand.
//   - Not possible inside: sudo, mounts, nested sandboxes (start Chromium with --no-sandbox),
//     GPUs, 32-bit programs, and AddressSanitizer, which reserves more than the memory limit.
//
// # Network
//
// Commands have no route and no DNS. HTTP_PROXY, HTTPS_PROXY and JAVA_TOOL_OPTIONS lead to
// hame, which asks about each new host before it looks the name up. It then checks the address
// that it really dials: a loopback or private address stays closed unless a rule or your answer
// names that host, and a link-local one unless a rule does.
//
// A headless run cannot keep a command waiting, so it refuses the connection. The model then
// asks with bash's hosts, and that waits like any approval.
//
// Your own HTTPS_PROXY, HTTP_PROXY and NO_PROXY are used for the onward connection. That proxy
// does the dialling, so hame can only check what the name resolves to beforehand.
//
// Packages take one question, or --allow-packages. hame has no list of registries. It asks pip,
// uv, npm, pnpm, Yarn, Go, Cargo, RubyGems, Maven and Gradle which hosts they would use with
// your user's settings. After a yes, it asks those indexes where they send downloads, and when
// the session closes it saves all these hosts in .hame/settings.local.json. A host in a
// project's own settings is asked about by itself, since the agent can write those. A registry
// that needs a login must be used outside.
//
// # Levels
//
//   - namespaces needs Linux 5.12, and user namespaces. Given up: nothing. Before Linux 6.14,
//     root's processes are not limited in number.
//   - bubblewrap needs a bwrap that alone may make namespaces. Given up: caches start empty.
//     Background processes end when the mode or git's config file changes. Root's processes are
//     not limited in number.
//   - landlock needs Linux 5.13. This is what stock Ubuntu 24.04 and most containers get. Given
//     up: $TMPDIR replaces /tmp, and caches start empty. Commands can list hidden folders,
//     cannot use UDP, and are not limited in number. Protected and denied files in the
//     workspace rest on the watcher alone, which a program can race. Before Linux 5.19, a file
//     can move to another folder only by a copy.
//   - seatbelt needs macOS. Given up: $TMPDIR replaces /tmp, and caches start empty. Your
//     servers on loopback are open to commands, and fetch asks about the agent's. Protected
//     files are checked only at the top of the workspace, and after a command that names git.
//     There are no limits, macOS's certificate service (trustd, which Go's TLS needs) can make
//     requests that pass the proxy by, and a detached process can outlive hame.
//   - none: each command that is not plainly read-only is asked about, and Read rules see only
//     the files that a command names. A headless run exits 2 and names --mode full.
//
// What an older Landlock cannot do, the watcher of system calls does. Where calls cannot be
// watched, as inside another watcher, more is given up, and hame doctor lists it. To try a
// weaker machine, set HAME_SANDBOX_LEVEL to a level, or HAME_LANDLOCK to the highest version of
// Landlock to use.
package sandbox
