package tools_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/tools"
)

func patchOf(lines ...string) args {
	return args{"input": "*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch"}
}

func TestSeveralEditsAreMadeWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	r.put("f", "one\ntwo\ntwo\n")
	r.fails("edit", args{"path": "f", "edits": []args{{"old": "one", "new": "1"}, {"old": "two", "new": "2"}}}, "edit 2 of 2", "lines 2, 3")
	r.fails("edit", args{"path": "f", "old": "one", "new": "1", "edits": []args{{"old": "one", "new": "2"}}}, "only inside")
	r.fails("edit", args{"path": "f", "old": "one"}, "both old and new")
	r.holds("f", "one\ntwo\ntwo\n")
	r.ok("edit", args{"path": "f", "edits": []args{{"old": "one", "new": "uno"}, {"old": "uno", "new": "1"}, {"old": "two", "new": "2", "all": true}}}, "4 places")
	r.holds("f", "1\n2\n2\n")
}

func TestEditsTakeTheNamesOfOtherHarnesses(t *testing.T) {
	r := newRig(t)
	r.put("f", "a a b")
	r.ok("edit", args{"file_path": "f", "edits": []args{{"old_string": "a", "new_string": "c", "replace_all": true}, {"oldText": "b", "newText": "d"}}})
	r.ok("edit", args{"filePath": "f", "oldString": "d", "newString": "e"})
	r.holds("f", "c c e")
}

func TestAPatchShowsTheChangedLinesOfEachFile(t *testing.T) {
	r := newRig(t)
	r.put("a", "1\n2\n3\n4\n")
	r.put("b", "x\n")
	got := r.ok("apply_patch", patchOf("*** Update File: a", "@@ 3", "+new", "*** Update File: b", "*** Move to: c", "-x", "+y", "*** Add File: d", "+z"))
	if !strings.HasSuffix(got.text, "A d\na\n3:3\n4:new\n5:4\nc\n1:y") {
		t.Error(got.text)
	}
}

func TestANewSyntaxErrorComesWithTheResult(t *testing.T) {
	for tool, a := range map[string]args{
		"edit":        {"path": "a.json", "old": "1]", "new": "1,]"},
		"write":       {"path": "b.json", "content": "[1,]\n"},
		"apply_patch": patchOf("*** Update File: a.json", "-[1]", "+[1,]"),
	} {
		r := newRig(t)
		r.put("a.json", "[1]\n")
		got := r.ok(tool, a, "1 new syntax error", ".json:1:4: invalid character")
		if !strings.Contains(string(got.Details), `"syntax":1`) {
			t.Errorf("%s: %s", tool, got.Details)
		}
	}
	r := newRig(t)
	r.put("a.json", "[1 2]\n")
	if got := r.ok("edit", args{"path": "a.json", "old": "1", "new": "3"}); strings.Contains(got.text+string(got.Details), "syntax") {
		t.Errorf("an old error is reported: %s", got.text)
	}
}

func TestAFormattersChangeIsTheAgentsOwnAndNoOtherIs(t *testing.T) {
	r := newRig(t)
	r.put("f", "a\nb\n")
	r.put("other", "x\n")
	r.ok("read", args{"path": "other"})
	r.agent.Middleware = []hame.Middleware{{Name: "format", WrapTool: func(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
		out, err := next(ctx, c)
		if err != nil {
			return out, err
		}
		done := tools.Follow(r.host, c)
		r.put("f", "A\nb\n")
		r.put("other", "the user's\n")
		note, err := done()
		out.Text += note
		return out, err
	}}}
	r.ok("edit", args{"path": "f", "old": "a", "new": "c"}, "a hook changed f.]\n1:A")
	r.ok("edit", args{"path": "f", "old": "b", "new": "d"})
	r.refused("edit", args{"path": "other", "old": "user", "new": "d"}, "has changed since")
	r.put("f", "A\nb\nthe user's\n")
	r.refused("edit", args{"path": "f", "old": "b", "new": "d"}, "has changed since")
}
