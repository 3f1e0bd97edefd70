package tools_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/session"
)

func TestEditsKeepEveryOtherByte(t *testing.T) {
	for _, c := range []struct{ name, file, old, new, want, says string }{
		{"BOM and CRLF", "\uFEFFa\r\nb\r\nc\r\n", "a\nb\n", "x\ny\nz\n", "\uFEFFx\r\ny\r\nz\r\nc\r\n", "1:x\n2:y\n3:z\n4:c"},
		{"no BOM", "a\nb", "b", "c", "a\nc", "2:c"},
		{"mixed endings", "a\nb\r\nc\n", "a\nb\nc", "a\nb\nd", "a\nb\r\nd\n", ""},
		{"ASCII in an unknown encoding", "caf\xe9 x\n", "x", "y", "caf\xe9 y\n", ""},
		{"more than ASCII in an unknown encoding", "caf\xe9\nx\n", "x", "é", "", `"encoding"`},
		{"a second byte that looks like ASCII", "\x95\x5c\n", `\`, "/", "", `"encoding"`},
		{"a stray byte in UTF-8", "\xff\né x\n", "é x", "é y", "\xff\né y\n", ""},
		{"UTF-16LE", "\xff\xfea\x00\r\x00\n\x00", "a", "😀\n", "\xff\xfe\x3d\xd8\x00\xde\r\x00\n\x00\r\x00\n\x00", ""},
		{"broken UTF-16", "\xff\xfea\x00\x3d\xd8", "a", "b", "", "not valid UTF-16LE"},
		{"tabs", "all:\n\tgo build\n", "all:\n    go build", "all:\n    go vet", "", "\tgo build"},
		{"loose", "“ok” — x  \n– y \n", `"ok"`, `"no"`, "\"no\" — x  \n– y \n", "loose"},
		{"loose twice", "“ok” „ok“\n", `"ok"`, "x", "", "more than once"},
		{"trailing spaces", "a  \nb \nc  \n", "a\nb", "x", "x \nc  \n", "loose"},
		{"literal", "a\n", "a", "echo $$ $1 $& ${x}", "echo $$ $1 $& ${x}\n", ""},
		{"empty", "a\n", "", "b", "", "use write"},
		{"twice", "\n\nx\n" + strings.Repeat("\n", 36) + "x\n", "x", "y", "", "lines 3, 40; add surrounding"},
		{"overlapping", "aaa", "aa", "b", "", "more than once"},
		{"binary", "a\x00b", "a", "b", "", "not a text file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			r.put("f", c.file)
			outcome := session.CallOK
			if c.want == "" {
				outcome, c.want = session.CallFailed, c.file
			}
			r.expect(outcome, "edit", args{"path": "f", "old": c.old, "new": c.new}, c.says)
			r.holds("f", c.want)
		})
	}
}

func TestReadAndWriteKeepTheEncoding(t *testing.T) {
	r := newRig(t)
	r.put("f", "\xff\xfeh\x00i\x00\r\x00\n\x00")
	r.ok("read", args{"path": "f"}, "hi\n", "UTF-16LE")
	r.ok("write", args{"path": "f", "content": "a\n"})
	r.holds("f", "\xff\xfea\x00\r\x00\n\x00")
	r.ok("write", args{"path": "new/deep/empty", "content": ""}, "Created")
	r.holds("new/deep/empty", "")
}

func TestLinksAndModesStay(t *testing.T) {
	r := newRig(t)
	must(t, os.Chmod(r.put("bin/run", "echo a\n"), 0o755))
	must(t, os.Symlink("bin/run", r.dir+"/link"))
	if os.Geteuid() == 0 {
		os.Chown(r.dir+"/bin/run", 1234, 1234)
	}
	before, _ := os.Stat(r.dir + "/bin/run")
	got := r.ok("edit", args{"path": "link", "old": "a", "new": "b"})
	r.holds("bin/run", "echo b\n")
	after, _ := os.Stat(r.dir + "/bin/run")
	if target, _ := os.Readlink(r.dir + "/link"); target != "bin/run" || after.Mode() != 0o755 ||
		after.Sys().(*syscall.Stat_t).Uid != before.Sys().(*syscall.Stat_t).Uid {
		t.Errorf("the link leads to %q, and the file is %+v", target, after)
	}
	if !strings.Contains(string(got.Details), `-echo a\n+echo b`) {
		t.Errorf("no diff in %s", got.Details)
	}
	must(t, os.Link(r.dir+"/bin/run", r.dir+"/hard"))
	r.ok("read", args{"path": "hard"})
	r.ok("write", args{"path": "hard", "content": "c"})
	r.holds("bin/run", "c")
}

func TestAFailedWriteLeavesTheOldContent(t *testing.T) {
	r := newRig(t)
	r.put("f", "old")
	r.ok("read", args{"path": "f"})
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	defer syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)
	r.fails("write", args{"path": "f", "content": strings.Repeat("x", 2<<20)}, "too large")
	r.holds("f", "old")
	if entries, _ := os.ReadDir(r.dir); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestOnlyOthersChangesAreStale(t *testing.T) {
	r := newRig(t)
	path := r.put("f", "one")
	r.ok("read", args{"path": "f"})
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	r.ok("write", args{"path": "f", "content": "two"})
	r.sh("printf six >f")
	r.ok("edit", args{"path": "f", "old": "six", "new": "ten"})
	r.put("f", "usr")
	r.sh("true")
	r.refused("write", args{"path": "f", "content": "lost"}, "has changed since", "usr")
	r.holds("f", "usr")
	r.ok("write", args{"path": "f", "content": "fine"})
}

func TestAChangedFileIsShownOnceAndStaysRefusedForTheRestOfTheStep(t *testing.T) {
	r := newRig(t)
	r.put("f", "a\nb\n")
	r.ok("read", args{"path": "f"})
	r.put("f", "a\nb\nthe user's\n")
	r.inner = 1
	results := r.turn(call("edit", args{"path": "f", "old": "a", "new": "c"}), call("write", args{"path": "f", "content": "lost"}))
	if !strings.Contains(results[0].text, "the user's") || !strings.Contains(results[1].text, "earlier result") {
		t.Errorf("got %q and %q", results[0].text, results[1].text)
	}
	r.inner = 0
	r.ok("edit", args{"path": "f", "old": "a", "new": "c"})
	r.holds("f", "c\nb\nthe user's\n")
}

func TestALargeChangedFileIsRefusedUntilItIsRead(t *testing.T) {
	r := newRig(t)
	long := strings.Repeat("a line\n", 5000)
	r.put("f", "old\n"+long)
	r.ok("read", args{"path": "f", "limit": 1})
	r.put("f", "old\n"+long+"the user's\n")
	change := args{"path": "f", "old": "old", "new": "new"}
	r.fails("edit", change, "read it again")
	r.fails("edit", change, "read it again")
	r.ok("read", args{"path": "f", "limit": 1})
	r.ok("edit", change)
}

func TestOddFilesAreReadOrRefused(t *testing.T) {
	r := newRig(t)
	r.put("line", strings.Repeat("x", 3<<20))
	r.ok("read", args{"path": "line"}, "line 1 is cut", "3145728 bytes")
	r.put("empty", "")
	r.ok("read", args{"path": "empty"}, "empty")
	r.fails("read", args{"path": "/dev/zero"}, "not a regular file")
	must(t, syscall.Mkfifo(r.dir+"/pipe", 0o600))
	r.fails("read", args{"path": "pipe"}, "not a regular file")
	r.fails("read", args{"path": "missing"}, "missing: no such file")
	r.put("d/n", "1\n2\n3\n4\n")
	if got := r.ok("read", args{"path": "d/n", "offset": 2, "limit": 2}).text; got != "2\n3\n[Lines 2-3 of 4. Go on with offset 4.]" {
		t.Error(got)
	}
	r.fails("read", args{"path": "d/n", "offset": 9}, "4 lines")
	r.ok("read", args{"path": "."}, "d/\nempty\n")
}

func TestReadRepairsImages(t *testing.T) {
	r := newRig(t)
	var wide bytes.Buffer
	must(t, png.Encode(&wide, image.NewGray(image.Rect(0, 0, 9000, 90))))
	r.put("wide.jpg", wide.String())
	part := r.ok("read", args{"path": "wide.jpg"}).Parts[1]
	if size, err := png.DecodeConfig(bytes.NewReader(part.Data)); err != nil || size.Width != 2000 || part.MediaType != "image/png" {
		t.Errorf("%s, %+v, %v", part.MediaType, size, err)
	}
	r.put("half.png", wide.String()[:wide.Len()/2])
	r.fails("read", args{"path": "half.png"}, "cut short")
}

func TestChangesTakeEffectInOrder(t *testing.T) {
	r := newRig(t)
	r.put("f", "a")
	got := r.turn(call("edit", args{"path": "f", "old": "a", "new": "b"}), call("edit", args{"path": "f", "old": "b", "new": "c"}),
		call("bash", args{"command": "cat f"}))
	if got[2].text != "c" {
		t.Error(got[2].text)
	}
}

func TestWhatWasJudgedIsWhatIsOpened(t *testing.T) {
	for _, swapped := range []string{"d", "d/f"} {
		for tool, a := range map[string]args{"read": {"path": "d/f"}, "write": {"path": "d/f", "content": "x"}, "search": {"path": "d/f", "pattern": "."}} {
			r := newRig(t)
			r.put("d/f", "plain")
			r.put("other/f", "decoy")
			r.agent.Gates = []hame.Gate{hame.GateFunc(func(context.Context, *hame.Call) session.Decision {
				must(t, os.RemoveAll(r.dir+"/"+swapped))
				must(t, os.Symlink(r.dir+"/other"+swapped[1:], r.dir+"/"+swapped))
				return session.Decision{}
			})}
			r.fails(tool, a)
			r.holds("other/f", "decoy")
		}
	}
}

func TestAccessAndPreview(t *testing.T) {
	r := newRig(t)
	r.put("real/f", "a\n")
	must(t, os.Symlink("real", r.dir+"/link"))
	edit := r.agent.Tools[3]
	c := &hame.Call{Args: call("", args{"path": "link/f", "old": "a", "new": "b"}).Args}
	c.Access, _ = edit.Access(c)
	for _, kind := range []session.AccessKind{session.Read, session.Write} {
		if !slices.Contains(c.Access, session.Access{Kind: kind, Target: r.dir + "/real/f", Given: r.dir + "/link/f"}) {
			t.Errorf("no %s in %v", kind, c.Access)
		}
	}
	if diff := edit.Preview(t.Context(), c); !strings.HasSuffix(diff, "-a\n+b\n") {
		t.Error(diff)
	}
	r.holds("real/f", "a\n")
}

func TestAPatchIsAppliedWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	must(t, os.Chmod(r.put("a", "1\r\n2\r\n"), 0o755))
	r.put("gone", "x")
	const body = "*** Add File: d/new\n+n\n*** Update File: a\n*** Move to: b\n@@\n 1\n-2\n+3\n*** Delete File: gone\n"
	r.fails("apply_patch", args{"input": "*** Begin Patch\n" + body + "*** Delete File: missing\n*** End Patch"}, "no part")
	r.sh("ls", "a\ngone\n")
	r.ok("apply_patch", args{"input": "*** Begin Patch\n" + body + "*** End Patch"}, "A d/new\nM b\nD gone")
	r.holds("b", "1\r\n3\r\n")
	r.sh("test -x b && ls", "b\nd\n")
	r.sh("cd d && apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: new\n-n\n+$m\n*** End Patch\nEOF", "M d/new")
	r.holds("d/new", "$m\n")
	r.sh("cat <<'EOF'\n*** Begin Patch\n*** Delete File: b\n*** End Patch\nEOF", "Delete File")
	must(t, os.Symlink("b", r.dir+"/link"))
	r.turn(call("apply_patch", args{"input": "*** Begin Patch\n*** Delete File: link\n*** End Patch"}))
	r.holds("b", "1\r\n3\r\n")
}

func TestSearchFindsLinesAndNames(t *testing.T) {
	r := newRig(t)
	for name, content := range map[string]string{
		".gitignore": "build/\n*.log\n", "src/.gitignore": "!keep.log\n", ".env": "needle", ".git/x": "needle", "bin": "needle\x00",
		"build/out": "needle", "src/a.go": "one\r\nNeedle(\r\nneedle\r\n", "src/keep.log": "needle", "src/x/no.log": "needle",
		"long": strings.Repeat("filler\n", 300_000) + "a needle",
	} {
		r.put(name, content)
	}
	must(t, os.Symlink(".env", r.dir+"/link"))
	for want, a := range map[string]args{
		"long:300001:a needle\nsrc/a.go:3:needle\nsrc/keep.log:1:needle\n": {"pattern": "needle$"},
		"src/a.go:2:Needle(\nsrc/a.go:3:needle\n":                          {"pattern": "(?i)NEEDLE", "glob": "*.go"},
		"src/a.go:1:one\nsrc/a.go:3:needle\n":                              {"pattern": "one|^need", "path": "src/a.go"},
		"src/keep.log\n":                                                   {"pattern": "**/*.log", "names": true, "path": "src"},
		"src/a.go\n":                                                       {"pattern": `\.go$`, "names": true},
		"build/out:1:needle\n":                                             {"pattern": "needle", "path": "build"},
		"No matches.\n[Not searched: what the rules or the sandbox keep from you.]": {"pattern": "needle", "path": "link"},
	} {
		if got := r.ok("search", a).text; got != want {
			t.Errorf("%v: got %q, want %q", a, got, want)
		}
	}
	r.ok("search", args{"pattern": "Needle("}, "src/a.go:2:", "plain text")
	r.ok("search", args{"pattern": "filler"}, "long:300:", "there are more")
}

func BenchmarkSearch50000Files(b *testing.B) {
	r := newRig(b)
	for i := range 50_000 {
		r.put(fmt.Sprintf("p%d/q%d/f%d.go", i/1000, i/25, i), strings.Repeat(fmt.Sprintf("func name%d() error { return nil }\n", i), 100))
	}
	for b.Loop() {
		r.ok("search", args{"pattern": `func name49999\(\w*\)`}, "f49999.go")
	}
}
