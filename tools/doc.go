// Package tools holds the built-in tools: bash, read, write, edit, apply_patch
// and search. They reach files and processes only through a host.Host, declare
// what each call would touch, and open exactly what the gates judged.
//
// Links are resolved first: if a part of the path becomes a link after the gates have judged
// it, the call fails. Relative paths start where hame started. Results are valid UTF-8, fit a
// limit that follows the model's window, and say what is missing.
//
// The tools also take the names that models know from Claude Code and Codex, such as file_path,
// old_string, cmd and timeout_ms. A call with any other unknown argument is refused, and
// nothing runs.
//
// # Bash
//
// Its arguments:
//
//   - command: run by a fresh bash -c. Neither cd nor variables carry over.
//   - workdir: the folder to run it in.
//   - timeout: seconds, 3,600 at most, after which the command and its children are killed. A
//     larger multiple of 1,000 is taken as milliseconds.
//   - background, tty, job, input, until: see Jobs.
//   - hosts: ask that commands may reach up to 32 hosts, from now on in this session: name,
//     name:port for a private one, or packages for those of the package managers.
//   - outside: ask to run outside the sandbox. Only the gates can grant it.
//
// Further:
//
//   - Without tty, input is empty and there is no terminal. Editors and pagers are switched
//     off.
//   - Long output gives its head and tail. Its first 16 MB go to a temporary file; the latest
//     32 files are kept.
//   - Every process ends when the host is closed, and also after kill -9 of hame, through a
//     small sh that watches for that. Without the sandbox, a daemon that calls setsid and loses
//     its parent escapes.
//   - If the starting folder is deleted, commands run in the project root and say so.
//   - A command that is only apply_patch <<'EOF', perhaps after cd DIR &&, goes to apply_patch.
//
// # Jobs
//
// A job is a command that goes on after its call. A command with no timeout becomes one after
// two minutes, and so do the children that a command leaves. There may be 64.
//
//   - The model sees the lines that are new on a terminal, or all of a full-screen program with
//     its cursor and highlighted lines.
//   - Input is judged like a command: deny and ask rules and hooks see each line, as far as it
//     can be read as one. In ask mode, or at a job outside the sandbox, you are asked.
//   - A kill or a timeout sends SIGTERM to the command and its children, and SIGKILL to what is
//     left after 3 seconds. A cancel or hame's exit allows 0.2 seconds.
//   - You are told when a job ends. The model is told before its next step, with the last
//     output. Jobs end when hame exits, and a resumed session says which were lost.
//
// In a program, tools.NewShell(h) gives a Shell: its Tool is bash, its Middleware brings the
// news, and Jobs lists each Job.
//
// # Calling tools from a script
//
// Inside a command, hame call TOOL [JSON] calls one of the session's tools and prints its
// result, of up to 4 MB. With - for JSON it reads standard input. It exits 1 on an error or a
// denial. Any language can run it, and it needs no hame on PATH; after a login shell has reset
// that, run "$HAME_CALL" call. Paths in a call start in the script's folder, and those in a
// result where hame started.
//
// Only what the command prints reaches the model, with a count of the calls that failed. Each
// call passes the rules and hooks, is logged, and has its secrets masked; the model is told if
// a script got stand-ins, which only the file tools turn back. If it needs approval the script
// waits for you, and its timeout stands still; with nobody there it is denied.
//
// Calls are served one at a time, 2,000 in a step, and a job's only while the model waits for
// that job. A command that was let out of the sandbox has no hame call.
//
// # Files
//
// A negative offset counts from the end. A PDF is read whole, so pages is refused. An edit or a
// patch returns the changed lines with their numbers, in 2,000 bytes at most.
//
//   - A changed file keeps its mode, owner, extended attributes, links, byte order mark,
//     encoding and line endings. write says when it kept CRLF, and takes line_endings, lf or
//     crlf, to change them.
//   - A file is replaced in one step, so a failed write leaves the old content. One that has
//     hard links or another owner, or whose folder is read-only, is written in place, and put
//     back on failure.
//   - write and Add File do not replace text that the model has not seen, unless you approved
//     the diff. The refusal shows the file, so it costs one step. No tool writes hame's own
//     marks for text that it cut, or a secret's stand-in.
//   - If old is not there, edit overlooks typographic quotes, dashes, odd spaces and trailing
//     spaces, and says so. It never overlooks indentation, and shows the nearest real lines
//     instead.
//   - A file that someone else changed since the model read it is refused until it is read
//     again, which the refusal does for a small file. Content decides, not time, and this holds
//     after a resume. The agent's own calls do not count, but its background jobs do. Nor does
//     what a PostToolUse hook does to the file just written; tools.Follow gives your own
//     middleware the same.
//   - A path that does not exist is answered with up to three real ones: the same but for case,
//     Unicode form, odd spaces, a typo or the extension, or the same name in another folder.
//     The search takes 0.3 s at most, and names nothing that is hidden or denied. In a program,
//     pass these tools the host from tools.SuggestNames(h, hidden).
//   - Files over 64 MB can be read, but not changed. Images are scaled to 2,000 pixels and 5 MB
//     of base64; those over 90 megapixels, and PDFs that are encrypted, cut short or over 14
//     MB, are refused.
//
// # How a patch is placed
//
//   - If a chunk fits several places, and the order of the chunks does not settle it, it is
//     refused, with the lines.
//   - If a chunk has an @@ line that opens a block, it starts in that block or, failing that,
//     before the body of the next. If it fits only elsewhere it is refused, with that place.
//   - If a chunk has any other @@ line, such as a heading, it takes the next exact match.
//   - If a chunk has a unified diff's @@ -1,2 +1,2 @@ name, it is held to the block of that
//     name, if there is one. The numbers do not count.
//   - If a chunk has only + lines, it goes after its @@ line. With none, the last chunk goes to
//     the end of the file, and any other is refused.
//   - If a chunk fits only with other spacing or typography, it leaves its context as the file
//     has it. Added lines take the file's indentation; where the other lines do not show it,
//     the chunk is refused.
//
// A patch does not move a file over another, and does not delete or move links.
//
// # Syntax errors
//
// A change that breaks a file is still made. Its result gives the errors with line and column,
// and its details count them as syntax.
//
// Nothing is said of a file that was broken before, a template, JSX, TypeScript, or a file over
// 2 MB. Syntax that is newer than the interpreter counts as an error. Python and JavaScript are
// parsed, and never run, by the python3 and node on PATH, in the sandbox.
//
// # Encodings
//
// A file is UTF-8, unless a byte order mark says UTF-16 or UTF-32. hame guesses no other
// encoding. Of any other file only ASCII can be changed, and the model is told to name its
// encoding: an IANA or HTML name such as shift_jis, gbk or windows-1252. read, edit, write and
// search take it, and the session remembers it for a file that was read or changed. On write it
// converts the file. Text that the encoding cannot hold is refused, and so is an edit to a file
// whose bytes would not come back the same.
//
// # Notebooks
//
// read shows an .ipynb file as numbered cells, each with its source and the first 1,000 bytes
// of its text output. edit and apply_patch change sources, and every other byte stays, old
// outputs included.
//
// cell counts from 1. In its place cell_id takes a cell's own id, and a new cell goes after
// that one.
//
// # Search
//
// It gives at most 300 results, of 300 bytes a line, in a fixed order. A script gets all that
// fit its 4 MB, and lines of up to 1 MB. It stops after 30 s. It skips .git, binary files,
// links, files that a rule denies, and what .gitignore files or .git/info/exclude name. When it
// finds nothing, it says what it skipped, and if the cause is the glob, the offset, or a line
// break in the pattern.
//
// A file that git tracks is searched even if a pattern ignores it. So is an ignored name or a
// linked folder that path or a glob spells out. Your global git ignore file is not read, nor is
// the index of a submodule.
package tools
