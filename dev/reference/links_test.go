package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame/dev/manual"
)

func TestLinksLeadSomewhere(t *testing.T) {
	pages := manual.Pages(t)
	for _, name := range []string{"CHANGELOG.md", "CONTRIBUTING.md", "AGENTS.md"} {
		pages = append(pages, manual.Read(t, name))
	}
	link := regexp.MustCompile(`\]\(([^):]+)\)`)
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page.Prose, -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			path := filepath.Join(filepath.Dir(page.Path), file)
			if file == "" {
				path = page.Path
			}
			_, err := os.Stat(filepath.Join(manual.Root, path))
			if err != nil || anchor != "" && !slices.Contains(anchors(manual.Read(t, path)), anchor) {
				t.Errorf("%s: %s leads nowhere", page.Path, match[1])
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	readme := manual.Read(t, "README.md")
	for _, page := range manual.Pages(t) {
		if page.Path != readme.Path && !strings.Contains(readme.Prose, "("+page.Path+")") {
			t.Errorf("%s is missing", page.Path)
		}
	}
}

// anchors names the headings as GitHub does.
func anchors(page manual.Page) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page.Prose, -1) {
		name := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}
