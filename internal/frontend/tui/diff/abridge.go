package diff

import (
	"slices"

	"github.com/hame/hame/internal/frontend/tui/style"
)

// A line of more than longRows rows is abridged, to aroundChange runes on each side of its change.
const (
	longRows     = 3
	aroundChange = 24
)

// Abridge cuts from very long lines what has not changed, so that the change can be seen.
func (d Diff) Abridge(width int) (short Diff) {
	for _, f := range d.files {
		part := *f
		part.lines = slices.Clone(f.lines)
		abridge(part.lines, width)
		short.files = append(short.files, &part)
	}
	return short
}

func abridge(lines []line, width int) {
	long := func(l line) bool { return style.Width(l.text) > longRows*width }
	for i := 0; i < len(lines); {
		if lines[i].kind == kept && long(lines[i]) {
			lines[i].text = style.Fit(lines[i].text, width*3/4)
		}
		gone := len(run(lines[i:], removed))
		come := len(run(lines[i+gone:], added))
		for n := range min(gone, come) {
			old, now := &lines[i+n], &lines[i+gone+n]
			if long(*old) || long(*now) {
				old.text, now.text = differing([]rune(old.text), []rune(now.text))
			}
		}
		i += max(gone+come, 1)
	}
}

// differing drops most of what two lines both begin and end with.
func differing(old, now []rune) (string, string) {
	most := min(len(old), len(now))
	head, tail := 0, 0
	for head < most && old[head] == now[head] {
		head++
	}
	for head+tail < most && old[len(old)-1-tail] == now[len(now)-1-tail] {
		tail++
	}
	cut := func(runes []rune) string {
		if tail > aroundChange {
			runes = append(runes[:len(runes)-tail+aroundChange], '…')
		}
		if head > aroundChange {
			return "…" + string(runes[head-aroundChange:])
		}
		return string(runes)
	}
	return cut(old), cut(now)
}
