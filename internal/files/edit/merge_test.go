package edit

import "testing"

func TestChangesMergeUnlessTheirLinesTouch(t *testing.T) {
	const base = "1\n2\n3\n4\n"
	for _, c := range []struct{ name, ours, theirs, want string }{
		{"apart", "one\n2\n3\n4\n", "1\n2\n4\n5", "one\n2\n4\n5"},
		{"the same change on both sides", "one\n2\n3\n4\n", "one\n2\n3\nfour\n", "one\n2\n3\nfour\n"},
		{"one line", "one\n2\n3\n4\n", "uno\n2\n3\n4\n", ""},
		{"neighbours", "one\n2\n3\n4\n", "1\ntwo\n3\n4\n", ""},
		{"added at one place", base + "5\n", base + "6\n", ""},
		{"added in what the other deletes", "4\n", "1\n2\nnew\n3\n4\n", ""},
	} {
		if got, ok := Merge(base, c.ours, c.theirs); got != c.want || ok != (c.want != "") {
			t.Errorf("%s: got %q, %v", c.name, got, ok)
		}
	}
}
