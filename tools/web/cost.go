package web

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// The work of turning a page into Markdown grows faster than the page. Past one of these
// bounds, the page gives its plain text.
const (
	maxTags      = 60_000
	maxLinkBytes = 16 << 20
	// maxCost is roughly in bytes that are copied.
	maxCost = 256 << 20
)

var errCostly = errors.New("the page is too costly to turn into Markdown")

// cheapToParse also counts the copies that a parser makes of each formatting element that
// is left open: up to one for every later tag.
func cheapToParse(page string) bool {
	const perCopy, perByte = 200, 16
	if strings.Count(page, "<") > maxTags {
		return false
	}
	open := map[atom.Atom][]int{}
	var openCost, cost int
	tokens := html.NewTokenizer(strings.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken && cost <= maxCost; kind = tokens.Next() {
		size := perCopy + perByte*len(tokens.Raw())
		name, _ := tokens.TagName()
		tag := atom.Lookup(name)
		if !isFormatting(tag) {
			cost += openCost
			continue
		}
		// A link ends the one before it.
		if last := len(open[tag]) - 1; last >= 0 && (kind == html.EndTagToken || tag == atom.A) {
			openCost -= open[tag][last]
			open[tag] = open[tag][:last]
		}
		if kind != html.EndTagToken {
			open[tag] = append(open[tag], size)
			openCost += size
		}
	}
	return cost <= maxCost
}

func isFormatting(tag atom.Atom) bool {
	switch tag {
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return true
	}
	return false
}

// costOf counts that the converter copies a node's Markdown at each level above it, that
// each quote and list indents every line within it, and that a table's short rows are filled.
func costOf(node *html.Node, depth, indent int) int {
	const perCell = 32
	size := (1 + strings.Count(node.Data, "\n")) * indent
	if node.Type == html.TextNode {
		size += len(node.Data)
	}
	for _, attribute := range node.Attr {
		size += len(attribute.Val)
	}
	switch node.DataAtom {
	case atom.Blockquote, atom.Li:
		indent += 4
	case atom.Table:
		size += perCell * cells(node)
	}
	cost := size * depth
	for child := node.FirstChild; child != nil && cost <= maxCost; child = child.NextSibling {
		cost += costOf(child, depth+1, indent)
	}
	return cost
}

// cells is the size of the rectangle that holds a table.
func cells(table *html.Node) int {
	var rows, width, widest int
	for node := range table.Descendants() {
		switch node.DataAtom {
		case atom.Tr:
			rows++
			width = 0
		case atom.Td, atom.Th:
			width += span(node, "colspan") * span(node, "rowspan")
			widest = max(widest, width)
		}
	}
	return rows * widest
}

func span(cell *html.Node, name string) int {
	for _, attribute := range cell.Attr {
		if n, _ := strconv.Atoi(attribute.Val); attribute.Key == name && n > 1 {
			return n
		}
	}
	return 1
}
