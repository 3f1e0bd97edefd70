package guard

import (
	"bytes"
	"slices"
	"strings"
)

// maxVersions bounds how far back the sides of a merge are looked for.
const maxVersions = 200

// isMerge reports whether git made content from versions that the user had.
func (o *origins) isMerge(r repository, path, inTree string, content []byte, past []string) bool {
	sides := conflictSides(string(content))
	if len(sides) > 1 {
		unmerged, _ := r.run(nil, "ls-files", "--unmerged", "--", inTree)
		if len(unmerged) == 0 {
			sides = []string{string(content)}
		}
	}
	return madeFrom(sides, o.sources(r, path, past))
}

// isMergeOfPast is isMerge for a file that a commit holds.
func (o *origins) isMergeOfPast(r repository, path, id string, past []string) bool {
	if id == absent || len(past) == 0 {
		return false
	}
	content := r.blobs([]string{id})
	return len(content) == 1 && madeFrom([]string{string(content[0])}, o.sources(r, path, past))
}

// sources returns the trusted contents of a file, such as one in a stash.
func (o *origins) sources(r repository, path string, past []string) [][]byte {
	ids := slices.Clone(past[:min(len(past), maxVersions)])
	for record := range o.guard.ledger.all() {
		if record.GitDir == "" && record.Path == path {
			ids = append(ids, record.ID)
		}
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return id == absent })
	return append(r.blobs(ids), o.guard.settled(path).Data)
}

// madeFrom reports whether each two lines that meet in texts also meet in one of
// sources. A merge makes no other pairs, since git reports changes to lines that
// touch as a conflict. Adding, dropping or reordering lines does.
func madeFrom(texts []string, sources [][]byte) bool {
	known := map[[2]string]bool{}
	for _, source := range sources {
		if len(source) > 0 && !bytes.Contains(source, []byte{0}) {
			for _, pair := range linePairs(string(source)) {
				known[pair] = true
			}
		}
	}
	for _, text := range texts {
		if slices.ContainsFunc(linePairs(text), func(pair [2]string) bool { return !known[pair] }) {
			return false
		}
	}
	return true
}

// linePairs counts a text's start and end as lines.
func linePairs(text string) (pairs [][2]string) {
	const edge = "\n"
	previous := edge
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		pairs = append(pairs, [2]string{previous, line})
		previous = line
	}
	return append(pairs, [2]string{previous, edge})
}

// conflictSides returns a text once for each side of its conflicts.
func conflictSides(text string) []string {
	const (
		ours = iota
		theirs
		base
		shared
	)
	var sides [shared]strings.Builder
	count := 1
	section := shared
	for line := range strings.Lines(text) {
		switch {
		case section == shared && strings.HasPrefix(line, "<<<<<<< "):
			section = ours
			count = max(count, theirs+1)
		case section == ours && strings.HasPrefix(line, "|||||||"):
			section = base
			count = base + 1
		case section != shared && strings.TrimRight(line, "\r\n") == "=======":
			section = theirs
		case section == theirs && strings.HasPrefix(line, ">>>>>>> "):
			section = shared
		case section == shared:
			for i := range sides {
				sides[i].WriteString(line)
			}
		default:
			sides[section].WriteString(line)
		}
	}
	texts := make([]string, count)
	for i := range texts {
		texts[i] = sides[i].String()
	}
	return texts
}
