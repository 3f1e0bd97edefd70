// Package manual reads the README and docs/, for the tests that hold them to the code.
//
// The words after a code fence say how its block is checked:
//
//	sh             runs, and a line exits 0 unless its comment says "exits N"
//	sh outside     needs a person, a network or another program, so only its commands and flags are checked
//	json settings  must fit the settings' schema, and load without a warning
//	go             compiles, with the page's earlier blocks
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Root is the repository, as seen from a package in dev/.
const Root = "../.."

// Page is one Markdown file.
type Page struct {
	// Path starts at Root.
	Path   string
	Blocks []Block
	// Prose is all but the blocks.
	Prose string
}

// Block is fenced code. Kind is the words after its fence.
type Block struct{ Kind, Code string }

// Pages returns the README and each page of docs/.
func Pages(t testing.TB) (pages []Page) {
	paths, _ := filepath.Glob(Root + "/docs/*.md")
	if paths == nil {
		t.Fatal("docs/ has no pages")
	}
	for _, path := range append(paths, Root+"/README.md") {
		pages = append(pages, Read(t, strings.TrimPrefix(path, Root+"/")))
	}
	return pages
}

// Read returns the page at a path that starts at Root.
func Read(t testing.TB, path string) Page {
	content, err := os.ReadFile(filepath.Join(Root, path))
	if err != nil {
		t.Fatal(err)
	}
	fenced := regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")
	page := Page{Path: path, Prose: fenced.ReplaceAllString(string(content), "")}
	for _, match := range fenced.FindAllStringSubmatch(string(content), -1) {
		page.Blocks = append(page.Blocks, Block{Kind: match[1], Code: match[2]})
	}
	return page
}

// Code returns the blocks of one kind.
func (p Page) Code(kind string) (code []string) {
	for _, block := range p.Blocks {
		if block.Kind == kind {
			code = append(code, block.Code)
		}
	}
	return code
}

// Settings returns the examples of settings, with those that a shell block writes.
func (p Page) Settings() []string {
	examples := p.Code("json settings")
	written := regexp.MustCompile(`(?s)settings\.json <<'END'\n(.*?)\nEND`)
	for _, match := range written.FindAllStringSubmatch(strings.Join(p.Code("sh"), ""), -1) {
		examples = append(examples, match[1])
	}
	return examples
}
