// Command apinames reads apidiff's incompatible changes, and fails for those that
// break a name which the release in the given folder documented, unless the
// upgrade steps in CHANGELOG.md name it.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: apidiff … | apinames RELEASE")
	}
	documented, err := documentedIn(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	changelog, err := os.ReadFile("CHANGELOG.md")
	if err != nil {
		log.Fatal(err)
	}
	changes, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	if broken := brokenPromises(string(changes), documented, upgradeSteps(string(changelog))); broken != nil {
		log.Fatalf("These changes break documented names. Undo them, or give the upgrade step in CHANGELOG.md:\n%s", strings.Join(broken, ""))
	}
}

// words is a set of identifiers.
type words map[string]bool

func (w words) add(code string) {
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(code, -1) {
		w[word] = true
	}
}

// addMarkdown adds the words of code spans and blocks. Prose names nothing, and
// nor do the blocks of plain text in the generated reference.
func (w words) addMarkdown(page string) {
	for _, code := range regexp.MustCompile("(?s)```.*?```|`[^`\n]+`").FindAllString(page, -1) {
		if !strings.HasPrefix(code, "```text") {
			w.add(code)
		}
	}
}

// documentedIn returns the words in the code of a tree's README, docs and examples.
func documentedIn(root string) (words, error) {
	found := words{}
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/*.go"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		if paths == nil {
			return nil, fmt.Errorf("%s has no %s", root, pattern)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			switch {
			case err != nil:
				return nil, err
			case filepath.Ext(path) == ".md":
				found.addMarkdown(string(content))
			default:
				found.add(string(content))
			}
		}
	}
	return found, nil
}

// upgradeSteps returns the words in the first section of its kind.
func upgradeSteps(changelog string) words {
	_, section, _ := strings.Cut(changelog, "### What you must do")
	section, _, _ = strings.Cut(section, "\n#")
	found := words{}
	found.addMarkdown(section)
	return found
}

// brokenPromises takes lines such as "- ./session.(*Log).Sync: removed". It goes
// by the last name alone, which errs on the side of guarding.
func brokenPromises(changes string, documented, excused words) (broken []string) {
	subject := regexp.MustCompile(`^- (?:package )?\S*?(\w+)[:,] `)
	for line := range strings.Lines(changes) {
		match := subject.FindStringSubmatch(line)
		if match == nil || documented[match[1]] && !excused[match[1]] {
			broken = append(broken, line)
		}
	}
	return broken
}
