// Package shellparse takes a bash command apart, so that each program that it would
// run can be judged. It never runs anything.
package shellparse

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands in a word for text that only running the command would tell.
const Unknown = "\x00"

const (
	maxLength   = 256 << 10
	maxBrackets = 20_000
	maxDepth    = 16
	maxDirs     = 16
)

// Script is all that a command would do.
type Script struct {
	Parts     []Part
	Redirects []Redirect
	// Dirs are the folders that it may work in, relative to its start.
	Dirs []string
	// Dynamic is set if it defines functions, computes, or sets variables that
	// programs may heed, so that a part may not be what it seems.
	Dynamic bool
}

// Part is one program with its arguments.
type Part struct {
	// Words are what is left without wrappers such as timeout.
	Words []Word
	// Source is the part as it was written, if Words is the whole of it.
	Source string
	// Env holds the assignments before it that are not known to be harmless.
	Env []string
	// Forms are all its spellings, for deny rules: with and without each
	// wrapper, the program's folder, and git's own options.
	Forms []string
	// Runs is set if it runs another part, so that a rule for a prefix of it
	// says too little.
	Runs bool
}

// Redirect is a file that the shell itself opens.
type Redirect struct {
	Path  Word
	Write bool
}

// Parse takes a command apart. With an error, it returns what it could read.
func Parse(command string) (*Script, error) {
	r := reader{script: &Script{Dirs: []string{"."}}}
	r.read(command)
	return r.script, r.err
}

type reader struct {
	script *Script
	depth  int
	bytes  int
	err    error
}

func (r *reader) read(source string) {
	r.depth++
	defer func() { r.depth-- }()
	if r.bytes += len(source); r.depth > maxDepth || r.bytes > maxLength || strings.Count(source, "(")+strings.Count(source, "{") > maxBrackets {
		r.err = errors.New("it is too long or too deeply nested")
		return
	}
	// The parser takes a carriage return for a space, and bash does not.
	if strings.Contains(source, "\r") {
		source = strings.ReplaceAll(source, "\r", "\x01")
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(source), "")
	if err != nil {
		r.err = err
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool { return r.visit(node, source) })
}

func (r *reader) visit(node syntax.Node, source string) bool {
	s := r.script
	switch n := node.(type) {
	case *syntax.Stmt:
		if call, ok := n.Cmd.(*syntax.CallExpr); ok {
			r.call(call, input(n), source)
		}
	case *syntax.CmdSubst:
		_, literal := quotedText(n)
		return !literal
	case *syntax.Redirect:
		r.redirect(n)
	case *syntax.DeclClause:
		s.Dynamic = true
		s.Parts = append(s.Parts, Part{Words: []Word{{Text: n.Variant.Value}}, Forms: []string{excerpt(n, source)}})
	case *syntax.WordIter:
		s.Dynamic = s.Dynamic || !ownVariable(n.Name.Value)
	case *syntax.ParamExp:
		s.Dynamic = s.Dynamic || n.Excl || n.Index != nil || n.Slice != nil || n.Exp != nil && n.Exp.Op != syntax.DefaultUnsetOrNull
	case *syntax.FuncDecl, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop, *syntax.LetClause, *syntax.TestClause,
		*syntax.CoprocClause, *syntax.ArrayExpr, *syntax.ExtGlob:
		s.Dynamic = true
	}
	return true
}

func excerpt(n syntax.Node, source string) string {
	end := min(int(n.End().Offset()), len(source))
	return source[min(int(n.Pos().Offset()), end):end]
}

// ownVariable reports whether a name is a script's own, which programs ignore.
func ownVariable(name string) bool {
	return name == strings.ToLower(name) && !strings.HasSuffix(name, "_proxy") && !strings.Contains(name, "_config")
}

const harmlessVariables = "CI LANG LC_ALL TZ TERM NO_COLOR FORCE_COLOR COLUMNS NODE_ENV GOOS GOARCH CGO_ENABLED RUST_LOG RUST_BACKTRACE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE"

func (r *reader) call(call *syntax.CallExpr, stdin, source string) {
	var p Part
	for _, a := range call.Assigns {
		if a.Name == nil || a.Index != nil || len(call.Args) == 0 && !ownVariable(a.Name.Value) {
			r.script.Dynamic = true
		} else if !listed(harmlessVariables, a.Name.Value) {
			p.Env = append(p.Env, a.Name.Value+"="+expand(a.Value).Text)
		}
	}
	for _, arg := range call.Args {
		p.Words = append(p.Words, expand(arg))
	}
	if len(p.Words) > 0 {
		p.Source = excerpt(call, source)
		p.Forms = []string{p.Source}
		r.add(p, stdin)
	}
}

// input returns the text that a statement is given on standard input.
func input(stmt *syntax.Stmt) string {
	text := Unknown
	for _, rd := range stmt.Redirs {
		switch {
		case rd.N != nil && rd.N.Value != "0":
		case rd.Op == syntax.WordHdoc:
			text = expand(rd.Word).Text
		case rd.Op == syntax.Hdoc || rd.Op == syntax.DashHdoc:
			text = document(rd)
		case rd.Op == syntax.RdrIn || rd.Op == syntax.DplIn || rd.Op == syntax.RdrInOut:
			text = Unknown
		}
	}
	return text
}

func (r *reader) redirect(rd *syntax.Redirect) {
	if rd.N != nil && strings.HasPrefix(rd.N.Value, "{") { // It sets a variable.
		r.script.Dynamic = true
	}
	path := expand(rd.Word)
	switch {
	case rd.Op == syntax.Hdoc || rd.Op == syntax.DashHdoc || rd.Op == syntax.WordHdoc:
	case (rd.Op == syntax.DplIn || rd.Op == syntax.DplOut) && strings.Trim(path.Text, "0123456789-") == "":
	case listed("/dev/null /dev/stdout /dev/stderr", path.Text):
	default:
		r.script.Redirects = append(r.script.Redirects, Redirect{path, rd.Op != syntax.RdrIn})
	}
}

// enter notes a change of folder. Whether it succeeds, or lasts, is not known,
// so the earlier folders stay possible.
func (s *Script) enter(dir string) {
	for _, from := range s.Dirs {
		to := dir
		if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, "~") {
			to = from + "/" + dir
		}
		if len(s.Dirs) >= maxDirs {
			to = Unknown
		}
		if !slices.Contains(s.Dirs, to) {
			s.Dirs = append(s.Dirs, to)
		}
	}
}

// listed reports whether word is one of those in list.
func listed(list, word string) bool {
	for w := range strings.FieldsSeq(list) {
		if w == word {
			return true
		}
	}
	return false
}
