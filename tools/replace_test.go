package tools_test

import (
	"strings"
	"testing"
)

// A refused write reads the file by a call of its own, which has a result too.
func (r *rig) refused(tool string, a args, texts ...string) {
	r.Helper()
	r.inner = 1
	defer func() { r.inner = 0 }()
	r.fails(tool, a, texts...)
}

func TestReplacingAnUnreadFileCostsOneStep(t *testing.T) {
	for tool, a := range map[string]args{
		"write":       {"path": "f", "content": "new\n"},
		"apply_patch": {"input": "*** Begin Patch\n*** Add File: f\n+new\n*** End Patch"},
	} {
		r := newRig(t)
		r.put("f", "precious\nlines\n")
		r.ok("edit", args{"path": "f", "old": "lines", "new": "rows"})
		r.refused(tool, a, "Nothing was written", "precious\nrows")
		r.ok(tool, a)
		r.holds("f", "new\n")
	}
}

func TestAFileMustBeReadToItsEndBeforeItIsReplaced(t *testing.T) {
	r := newRig(t)
	r.put("f", "one\ntwo\nthree\nfour\n")
	r.ok("read", args{"path": "f", "limit": 1})
	r.ok("read", args{"path": "f", "offset": 4})
	r.refused("write", args{"path": "f", "content": "1\n"}, "After line 1", "two")
	r.put("long", strings.Repeat("a line of a long file\n", 20000))
	for range 2 {
		r.refused("write", args{"path": "long", "content": "1\n"}, "delete it first")
	}
}

func TestAFileThatTheModelKnowsOrKeepsIsReplacedAtOnce(t *testing.T) {
	r := newRig(t)
	r.put("shown", "first text\n")
	r.put("kept", "second text\n")
	r.put("empty", "\n")
	r.sh("cat shown")
	for name, content := range map[string]string{"shown": "new", "kept": "second text\nmore\n", "empty": "new"} {
		r.ok("write", args{"path": name, "content": content})
	}
}

func TestAMarkForCutTextIsNotWritten(t *testing.T) {
	r := newRig(t)
	const mark = "[… 686 of 922 bytes left out …]"
	r.fails("write", args{"path": "f", "content": mark}, "is not that text")
	r.put("f", "a "+mark)
	r.ok("edit", args{"path": "f", "old": "a [", "new": "b ["})
}
