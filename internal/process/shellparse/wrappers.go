package shellparse

import (
	"path"
	"slices"
	"strings"
)

// wrapper is a program that runs the rest of its arguments.
type wrapper struct {
	// plain wrappers change nothing that a rule cares about.
	plain    bool
	valued   string // The options that take the next word.
	operands int    // The words between the options and the command.
}

func findWrapper(name string) (wrapper, bool) {
	switch name {
	case "nohup", "builtin", "noglob", "command":
		return wrapper{plain: true}, true
	case "timeout":
		return wrapper{true, "-k -s --kill-after --signal", 1}, true
	case "nice":
		return wrapper{true, "-n --adjustment", 0}, true
	case "stdbuf":
		return wrapper{true, "-i -o -e --input --output --error", 0}, true
	case "time":
		return wrapper{valued: "-f -o --format --output"}, true
	case "exec":
		return wrapper{valued: "-a"}, true
	case "env":
		return wrapper{valued: "-u -C -a --unset --chdir --argv0"}, true
	case "xargs":
		return wrapper{valued: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"}, true
	case "sudo", "doas":
		return wrapper{valued: "-u -g -C -D -h -p -R -r -t -T -U --user --group --chdir"}, true
	case "ionice":
		return wrapper{valued: "-c -n --class --classdata"}, true
	case "flock":
		return wrapper{valued: "-w -E --timeout --conflict-exit-code", operands: 1}, true
	case "taskset", "chrt", "chroot":
		return wrapper{operands: 1}, true
	case "watch":
		return wrapper{valued: "-n --interval"}, true
	case "strace", "ltrace":
		return wrapper{valued: "-e -o -p -s -u"}, true
	case "setsid", "busybox", "unshare", "unbuffer", "caffeinate", "setpriv", "prlimit", "fakeroot", "chronic":
		return wrapper{}, true
	}
	return wrapper{}, false
}

// command returns the words that the wrapper would run.
func (w wrapper) command(args []Word) []Word {
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "-") && args[0].Known() {
		option := args[0].Text
		if args = args[1:]; option == "--" {
			break
		}
		// In a cluster such as -Eu, only a last letter takes the next word.
		at := strings.IndexFunc(option[1:], func(r rune) bool { return r != '-' && listed(w.valued, "-"+string(r)) })
		if len(args) > 0 && (listed(w.valued, option) || !strings.HasPrefix(option, "--") && at >= 0 && at == len(option)-2) {
			args = args[1:]
		}
	}
	return args[min(w.operands, len(args)):]
}

// Program is the name of the part's program, without its folder.
func (p Part) Program() string {
	if w := p.Words[0]; w.Known() && !w.Glob {
		return path.Base(w.Text)
	}
	return Unknown
}

// add records a part, and whatever it would run in turn.
func (r *reader) add(p Part, stdin string) {
	r.depth++
	defer func() { r.depth-- }()
	if r.depth > maxDepth {
		p.Words = []Word{{Text: Unknown}}
	}
	name, args := p.Program(), p.Words[1:]
	p.Forms = append(slices.Clip(p.Forms), Join(p.Words), Join(append([]Word{{Text: name}}, args...)))
	w, wraps := findWrapper(name)
	switch {
	case name == "command" && len(args) > 0 && listed("-v -V", args[0].Text):
	case wraps:
		if r.unwrap(&p, w, stdin) {
			return
		}
	case listed("sh bash dash zsh ksh ash fish su script", name):
		if r.shell(&p, stdin) {
			return
		}
	case name == "eval":
		p.Runs = true
		r.code(strings.TrimPrefix(Join(args), "-- "))
	case name == "trap" || name == "alias":
		r.script.Dynamic = true
		if at := slices.IndexFunc(args, func(w Word) bool { return !strings.HasPrefix(w.Text, "-") }); at >= 0 && name == "trap" {
			r.code(args[at].Text)
		} else if name == "alias" && at >= 0 {
			r.code(Unknown)
		}
	case name == "source" || name == ".":
		if r.script.Dynamic = true; len(args) > 0 && madeUp(args[0]) {
			r.code(stdinOr(args[0], stdin))
		}
	case name == "hash" && len(args) > 1:
		r.code(Unknown) // It can give a program another name.
	case name == "find":
		r.find(&p)
	case name == "git" || strings.HasPrefix(name, "git-"):
		r.git(&p)
	case name == "cd" || name == "pushd":
		dir := "~"
		if len(args) > 0 {
			dir = args[len(args)-1].Text
		}
		if strings.HasPrefix(dir, "-") || slices.ContainsFunc(args, func(w Word) bool { return w.Glob }) {
			dir = Unknown
		}
		r.script.enter(dir)
	}
	r.script.Parts = append(r.script.Parts, p)
}

// code reads text that would be run as a script.
func (r *reader) code(text string) {
	if strings.Contains(text, Unknown) {
		r.script.Parts = append(r.script.Parts, Part{Words: []Word{{Text: Unknown}}, Forms: []string{Unknown}})
		text = strings.ReplaceAll(text, Unknown, "${unknown}")
	}
	r.read(text)
}

// unwrap adds the command inside a wrapper, and reports whether that stands
// for the wrapper too.
func (r *reader) unwrap(p *Part, w wrapper, stdin string) bool {
	name, args := p.Program(), p.Words[1:]
	inner := Part{Words: w.command(args), Env: p.Env}
	options := args[:len(args)-len(inner.Words)]
	for len(inner.Words) > 0 && listed("env sudo", name) && strings.Contains(inner.Words[0].Text, "=") {
		if variable, _, _ := strings.Cut(inner.Words[0].Text, "="); !listed(harmlessVariables, variable) {
			inner.Env = append(slices.Clip(inner.Env), inner.Words[0].Text)
		}
		inner.Words = inner.Words[1:]
	}
	if name == "env" && slices.ContainsFunc(options, func(w Word) bool { return strings.Contains(w.Text, "S") || strings.HasPrefix(w.Text, "--s") }) {
		r.code(Unknown) // It splits a string by rules of its own.
	}
	if len(inner.Words) == 0 {
		return false
	}
	if name == "xargs" {
		inner.Words = append(slices.Clone(inner.Words), Word{Text: Unknown})
		for i, option := range options {
			if mark, ok := strings.CutPrefix(option.Text, "-I"); ok {
				if mark == "" && i+1 < len(options) {
					mark = options[i+1].Text
				}
				inner.Words = replace(inner.Words, mark)
			}
		}
	}
	plain := w.plain || len(options) == 0 && listed("xargs env time exec", name)
	if plain && p.Words[0].Text == name && !slices.ContainsFunc(options, func(w Word) bool { return !w.Known() || w.Glob }) {
		inner.Forms = p.Forms
		r.add(inner, stdin)
		return true
	}
	switch p.Runs = true; {
	case name == "watch":
		r.code(Join(inner.Words))
	case name == "flock" && listed("-c --command", inner.Words[0].Text):
		r.code(Join(inner.Words[1:]))
	default:
		r.add(inner, stdin)
	}
	return false
}

// replace makes a placeholder Unknown.
func replace(words []Word, mark string) []Word {
	words = slices.Clone(words)
	for i := range words {
		if mark != "" {
			words[i].Text = strings.ReplaceAll(words[i].Text, mark, Unknown)
		}
	}
	return words
}

// madeUp reports whether a script's file is filled by the command itself.
func madeUp(file Word) bool {
	return file.Text == Unknown || file.Text == "-" || strings.HasPrefix(file.Text, "/dev/") || strings.HasPrefix(file.Text, "/proc/")
}

func stdinOr(file Word, stdin string) string {
	if file.Text == "-" || file.Text == "/dev/stdin" {
		return stdin
	}
	return Unknown
}

// shell reads the script that a shell is given, and reports whether that stands
// for the shell too. What a script file does is left to the sandbox.
func (r *reader) shell(p *Part, stdin string) bool {
	args := p.Words[1:]
	rest := wrapper{valued: "-o -O --rcfile --init-file"}.command(args)
	option := func(letter string) int {
		return slices.IndexFunc(args, func(w Word) bool {
			return w.Text == "--command" || strings.HasPrefix(w.Text, "-") && !strings.HasPrefix(w.Text, "--") && strings.Contains(w.Text, letter)
		})
	}
	options := len(args) - len(rest)
	switch c := option("c"); {
	case c >= 0 && c < options && len(rest) > 0:
		first := len(r.script.Parts)
		r.code(rest[0].Text)
		if len(args) == 2 && args[0].Text == "-c" && listed("sh bash", p.Words[0].Text) && len(p.Env) == 0 && first < len(r.script.Parts) {
			inner := &r.script.Parts[first]
			inner.Forms = append(slices.Clip(inner.Forms), p.Forms...)
			return true
		}
	case c >= 0 && c+1 < len(args) && (listed("su script", p.Program()) || strings.HasPrefix(args[0].Text, "+")):
		r.code(args[c+1].Text)
	case len(args) == 1 && listed("--version --help", args[0].Text):
		return false
	case len(rest) == 0 || option("s") >= 0 && option("s") < options:
		r.code(stdin)
	case madeUp(rest[0]):
		r.code(stdinOr(rest[0], stdin))
	default:
		return false
	}
	p.Runs = true
	return false
}

func (r *reader) find(p *Part) {
	for args := p.Words[1:]; len(args) > 0; args = args[1:] {
		if p.Runs = p.Runs || args[0].Text == "-delete"; !listed("-exec -execdir -ok -okdir", args[0].Text) {
			continue
		}
		p.Runs = true
		end := slices.IndexFunc(args, func(w Word) bool { return w.Text == ";" || w.Text == "+" })
		if end < 0 {
			end = len(args)
		}
		if end > 1 {
			r.add(Part{Words: replace(args[1:end], "{}")}, Unknown)
		}
		args = args[end-1:]
	}
}

// Git splits a git command into git's own options and the rest, which starts
// with the subcommand. For any other part, both are empty.
func (p Part) Git() (options, rest []Word) {
	if sub, ok := strings.CutPrefix(p.Program(), "git-"); ok {
		return nil, append([]Word{{Text: sub}}, p.Words[1:]...)
	} else if p.Program() != "git" {
		return nil, nil
	}
	rest = wrapper{valued: "-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix"}.command(p.Words[1:])
	return p.Words[1 : len(p.Words)-len(rest)], rest
}

func (r *reader) git(p *Part) {
	options, rest := p.Git()
	for i, option := range options {
		if option.Text == "-C" && i+1 < len(options) {
			r.script.enter(options[i+1].Text)
		}
	}
	settings := strings.ToLower(Join(options) + strings.Join(p.Env, " "))
	if strings.Contains(settings, "alias.") || strings.Contains(settings, "git_config") || strings.Contains(settings, "-c "+Unknown) {
		r.code(Unknown)
	}
	if len(rest) > 0 && rest[0].Glob {
		rest = []Word{{Text: Unknown}}
	}
	p.Forms = append(p.Forms, strings.TrimSpace("git "+Join(rest)))
	if len(rest) > 2 && rest[0].Text == "submodule" && rest[1].Text == "foreach" {
		r.code(Join(wrapper{}.command(rest[2:])))
	}
}
