package attempts

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/hame/hame/internal/files/gitfiles"
)

// scripts follows a command through package.json, Makefiles and shell scripts. It reads
// words and runs nothing, so it may name too much.
type scripts struct {
	dir      string
	names    map[string]bool
	followed map[string]bool
}

// scriptsOf returns the base names of the files that say what a command does.
func scriptsOf(command, dir string) map[string]bool {
	s := scripts{dir: dir, names: map[string]bool{}, followed: map[string]bool{}}
	s.follow(command)
	return s.names
}

func (s scripts) follow(commands string) {
	const maxFollowed = 200
	if s.followed[commands] || len(s.followed) > maxFollowed {
		return
	}
	s.followed[commands] = true
	for _, command := range strings.FieldsFunc(commands, func(r rune) bool { return strings.ContainsRune(";&|\n", r) }) {
		words := strings.FieldsFunc(command, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`()"'`, r) })
		words = slices.DeleteFunc(words, func(word string) bool { return word[0] == '-' || word == "run" || strings.Contains(word, "=") })
		for i, word := range words {
			word = strings.TrimPrefix(word, "@")
			if i == 0 && strings.Contains(word, "/") || path.Ext(word) == ".sh" {
				s.file(word)
			}
			s.program(strings.TrimRight(path.Base(word), "0123456789."), words[i+1:])
		}
	}
}

func (s scripts) program(name string, args []string) {
	switch name {
	case "make":
		s.recipes(name, args, "Makefile", "makefile", "GNUmakefile")
	case "just":
		s.recipes(name, args, "justfile", "Justfile")
	case "npm", "pnpm", "yarn", "bun":
		s.packageScript(args)
	case "pytest":
		s.names["pyproject.toml"] = true
		s.names["setup.cfg"] = true
	}
	interpreters := []string{"sh", "bash", "zsh", "python", "uv", "node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php"}
	if len(args) > 0 && slices.Contains(interpreters, name) {
		s.file(args[0])
		s.names[args[0][strings.LastIndex(args[0], ".")+1:]+".py"] = true // It may be a module.
	}
}

func (s scripts) read(name string) string {
	s.names[path.Base(name)] = true
	if !filepath.IsLocal(name) {
		return ""
	}
	content, _ := gitfiles.ReadSmall(filepath.Join(s.dir, name)) // Many a word names no file.
	return content
}

func (s scripts) file(name string) {
	content := s.read(name)
	first, _, _ := strings.Cut(content, "\n")
	if path.Ext(name) == ".sh" || strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") {
		s.follow(content)
	}
}

func (s scripts) packageScript(args []string) {
	var manifest struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(s.read("package.json")), &manifest) != nil || len(args) == 0 {
		return
	}
	for _, stage := range []string{"pre", "", "post"} {
		s.follow(manifest.Scripts[stage+args[0]])
	}
}

// recipes follows those of some targets, or of the first, and of what they depend on.
func (s scripts) recipes(program string, targets []string, files ...string) {
	for _, file := range files {
		wanted := false
		for line := range strings.Lines(s.read(file)) {
			head, needs, isRule := strings.Cut(line, ":")
			switch {
			case unicode.IsSpace(rune(line[0])):
				if wanted {
					s.follow(line)
				}
			case isRule && line[0] != '.' && line[0] != '#' && !strings.Contains(line, "="):
				if len(targets) == 0 {
					targets = strings.Fields(head)
				}
				wanted = slices.ContainsFunc(strings.Fields(head), func(name string) bool { return slices.Contains(targets, name) })
				if wanted && strings.TrimSpace(needs) != "" {
					s.follow(program + " " + needs)
				}
			}
		}
	}
}
