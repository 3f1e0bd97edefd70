// Package policy is the gate that judges calls by a mode and by permission
// rules in Claude Code's syntax. Any deny beats any ask, which beats any allow.
//
// # Rules
//
// Paths are gitignore patterns. A deny applies to a link or its target; an allow must cover
// both.
//
//   - //etc/hosts, ~/notes: an absolute path; one in your home.
//   - /src: in the project, for its settings; beside the file, for yours; in the starting
//     folder, for flags.
//   - ./.env, a/b: in the starting folder.
//   - .env, *.pem: at any depth.
//   - src/**: as an allow, in the starting folder; otherwise at any depth.
//
// A deny or ask rule also holds as people tend to type it: in quotes, as a list, with braces,
// $HOME or a no-break space. In one, /home/me/x is also the absolute path, and ./.env also the
// file at the top of the project. On a disk that ignores case, so do these rules.
//
// # Commands
//
// A command is parsed as bash and judged part by part: through pipes, substitutions, quoting,
// bash -c, eval, find -exec, and wrappers such as timeout, env and xargs.
//
// In ask mode every part must be allowed or plainly read-only, as ls, grep and git diff are. An
// allow rule does not see past sudo, a program's folder, or variables other than harmless ones
// such as CI.
//
// # Outside the sandbox
//
// git push, signed commits and tags, gh, glab, docker and podman need your credentials. They
// ask, and then the whole command runs outside. An allow rule that names the program, which
// "always" saves, skips the question, except where the agent could have slipped something in:
//
//   - The command has other parts (beyond cd, echo, head and tail), redirections, variables, or
//     a secret file.
//   - It runs in another repository, gives git -c, or finds its program in a writable folder.
//   - It pushes to a URL that is not a remote, or to a remote whose hooks the agent can write.
//   - Git's hooks, or config that names a program, changed after an agent first worked here.
//     "Always" then saves a GitHooks(HASH) rule, which lasts until the next change. Scripts
//     that a hook calls are not covered.
package policy
