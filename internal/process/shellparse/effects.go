package shellparse

import (
	"slices"
	"strings"
)

const (
	// namers take paths or text, and never show what a file holds.
	namers = "ls echo pwd cd which stat du df true false : test [ basename dirname realpath readlink whoami id uname sleep seq type tr"
	// readers show what files hold, and change nothing.
	readers = "cat head tail wc grep egrep fgrep diff cmp comm cut nl tac rev od md5sum sha1sum sha256sum"

	gitReaders = "status diff log show blame rev-parse rev-list ls-files ls-tree describe shortlog merge-base cat-file show-ref grep"
)

// hasOption reports whether an argument is one of the short options, alone or in
// a cluster, or could be short for one of the long ones.
func hasOption(args []Word, short, long string) bool {
	return slices.ContainsFunc(args, func(w Word) bool {
		if name, _, _ := strings.Cut(w.Text, "="); strings.HasPrefix(name, "--") {
			return len(name) > 2 && slices.ContainsFunc(strings.Fields(long), func(o string) bool { return strings.HasPrefix(o, name) })
		}
		return strings.HasPrefix(w.Text, "-") && strings.ContainsAny(w.Text, short)
	})
}

// Operands returns the arguments that are not options.
func (p Part) Operands() []Word {
	return slices.DeleteFunc(slices.Clone(p.Words[1:]), func(w Word) bool { return strings.HasPrefix(w.Text, "-") })
}

// Literal reports whether the part is exactly its words: a program found on
// PATH, with no variables set for it and nothing left for the shell to expand.
func (p Part) Literal() bool {
	return len(p.Env) == 0 && !p.Runs && !strings.Contains(p.Words[0].Text, "/") &&
		!slices.ContainsFunc(p.Words, func(w Word) bool { return !w.Known() || w.Glob })
}

// ReadOnly reports whether the part is known to change nothing.
func (p Part) ReadOnly() bool {
	name, args := p.Program(), p.Words[1:]
	if len(p.Env) > 0 || p.Runs || !slices.Contains([]string{"", "/bin/", "/usr/bin/"}, strings.TrimSuffix(p.Words[0].Text, name)) {
		return false
	}
	if name == "test" || name == "[" { // -v works out a subscript, which can run commands.
		return !hasOption(args, "v", "") && p.Literal()
	}
	if listed(namers, name) || listed(readers, name) {
		return true
	}
	// The rest have options that write, which an expansion could turn into.
	if slices.ContainsFunc(args, func(w Word) bool { return !w.Known() || w.Glob && strings.ContainsAny(w.Text[:1], "*?[-") }) {
		return false
	}
	switch name {
	case "printf":
		return !hasOption(args[:min(1, len(args))], "v", "")
	case "command":
		return len(args) > 0 && listed("-v -V", args[0].Text)
	case "find":
		return !slices.ContainsFunc(args, func(w Word) bool { return strings.HasPrefix(w.Text, "-fprint") || w.Text == "-fls" })
	case "rg":
		return !hasOption(args, "z", "--pre --hostname-bin --search-zip")
	case "sort":
		return !hasOption(args, "oT", "--output --compress-program --temporary-directory")
	case "uniq":
		return len(p.Operands()) == 0
	case "sed":
		return len(args) >= 2 && args[0].Text == "-n" && strings.Trim(args[1].Text, "0123456789,$") == "p" && len(p.Operands()) == len(args)-1
	case "git":
		return p.readOnlyGit()
	}
	return false
}

func (p Part) readOnlyGit() bool {
	options, rest := p.Git()
	if len(rest) == 0 || !p.PlainGit() {
		return len(options) == 1 && options[0].Text == "--version"
	}
	args := rest[1:]
	if sub := rest[0].Text; listed("branch tag remote", sub) {
		return !slices.ContainsFunc(args, func(w Word) bool { return !listed("-a -r -v -vv -l --list --all --show-current", w.Text) })
	}
	return listed(gitReaders, rest[0].Text) && !hasOption(args, "O", "--output --ext-diff --open-files-in-pager")
}

// PlainGit reports whether git's own options at most choose the folder.
func (p Part) PlainGit() bool {
	options, _ := p.Git()
	for i := 0; i < len(options); i++ {
		if options[i].Text == "-C" {
			i++
		} else if !listed("--no-pager -P --no-optional-locks", options[i].Text) {
			return false
		}
	}
	return true
}

// Reads returns the words that may name files whose content the part reads.
func (p Part) Reads() (words []Word) {
	name, args := p.Program(), p.Words[1:]
	if listed(namers, name) || listed("printf find touch mkdir rm chmod", name) {
		return nil
	}
	skipPattern := listed("grep egrep fgrep rg", name) && !hasOption(args, "ef", "--regexp --file")
	for _, w := range args {
		_, value, assigns := strings.Cut(w.Text, "=")
		switch option := strings.HasPrefix(w.Text, "-"); {
		case strings.HasPrefix(w.Text, "--exclude"):
		case !option && skipPattern:
			skipPattern = false
		case assigns:
			words = append(words, Word{Text: strings.TrimPrefix(value, "@")}, w)
		case option && len(w.Text) > 2 && w.Text[1] != '-': // As in -fFILE.
			words = append(words, Word{Text: w.Text[2:]})
		case !option:
			words = append(words, Word{strings.TrimPrefix(w.Text, "@"), w.Glob})
		}
	}
	return words
}

// Writes returns the words that name files which the part is known to change.
func (p Part) Writes() []Word {
	name, operands := p.Program(), p.Operands()
	switch {
	case listed("tee rm rmdir mv touch mkdir truncate unlink shred", name):
		return operands
	case listed("cp ln install", name) && len(operands) > 0:
		return operands[len(operands)-1:]
	case (listed("chmod chown", name) || listed("sed perl", name) && hasOption(p.Words[1:], "i", "--in-place")) && len(operands) > 0:
		return operands[1:]
	}
	return nil
}

// Prefix returns the first words, which say what the part does: "go test",
// "npm run build". whole is set if a rule for that prefix would allow too much.
func (p Part) Prefix() (prefix string, whole bool) {
	name, n := p.Program(), 1
	isName := func(i int) bool {
		if i >= len(p.Words) {
			return false
		}
		text := p.Words[i].Text
		return text != "" && text[0] >= 'a' && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789:_-") == ""
	}
	switch {
	case p.Runs || listed("rm mv cp dd chmod chown curl wget ssh scp rsync nc kill pkill sed awk tee source .", name):
		return Join(p.Words), true
	case listed("python python3 node ruby perl php sh bash zsh", name): // The script or module is the command.
		if n = 2; len(p.Words) > 2 && p.Words[1].Text == "-m" {
			n = 3
		} else if len(p.Words) < 2 || strings.HasPrefix(p.Words[1].Text, "-") {
			return Join(p.Words), true
		}
	case listed("git gh glab go cargo npm npx pnpm yarn bun deno uv uvx pip pip3 poetry docker podman kubectl make just mvn gradle dotnet bundle terraform", name):
		if !isName(1) {
			return Join(p.Words), true
		}
		if n = 2; isName(2) && (listed("gh glab", name) || listed("run exec dlx tool mod compose pip remote stash", p.Words[1].Text)) {
			n = 3
		}
	}
	return Join(p.Words[:n]), false
}
