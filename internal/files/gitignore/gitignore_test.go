package gitignore

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAgreesWithGit(t *testing.T) {
	const top = "\uFEFF*.log\r\n!keep.log\n# note\n/root\nbuild/\ndoc/*.txt\n**/gen\nout/**\n!out/keep\na/**/z\n\\#hash\n{x,y}\n[!a-m]q\nspace  \n[bad\n"
	const sub = "!*.log\n/only\n"
	files := strings.Fields(`x.log keep.log root s/root build/f s/build doc/a.txt doc/d/a.txt s/doc/a.txt s/t/gen out/f out/keep
		a/z a/b/c/z #hash {x,y} x nq aq space [bad s/x.log s/only s/t/only only`)
	dir := t.TempDir()
	write := func(name, text string) {
		os.MkdirAll(filepath.Dir(dir+"/"+name), 0o755)
		os.WriteFile(dir+"/"+name, []byte(text), 0o644)
	}
	for _, name := range files {
		write(name, "")
	}
	write(".gitignore", top)
	write("s/.gitignore", sub)
	git := exec.Command("sh", "-c", "git init -q && git ls-files -o --exclude-per-directory=.gitignore")
	git.Dir = dir
	out, err := git.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range files {
		rules := (*Rules)(nil).With("", top)
		ignored := false
		for i := range name {
			if name[i] == '/' {
				ignored = ignored || rules.Ignores(name[:i], true)
				if name[:i] == "s" {
					rules = rules.With("s/", sub)
				}
			}
		}
		ignored = ignored || rules.Ignores(name, false)
		if ignored == slices.Contains(strings.Fields(string(out)), name) {
			t.Errorf("%s: ignored is %v, and git disagrees", name, ignored)
		}
	}
}
