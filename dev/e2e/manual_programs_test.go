package e2e

import (
	"fmt"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hame/hame/dev/manual"
	"github.com/hame/hame/internal/model/mockapi"
)

// program is a reader's file. Each block adds to it, and replaces what has the same name.
type program struct {
	name         string
	imports      []string
	declarations map[string]string
}

func (p *program) add(u *user, block string) {
	if !strings.HasPrefix(block, "package ") {
		block = "package " + p.name + "\n" + block
	}
	file, err := parser.ParseFile(gotoken.NewFileSet(), "", block, parser.SkipObjectResolution)
	u.must(err)
	p.name = file.Name.Name
	for _, declaration := range file.Decls {
		source := block[declaration.Pos()-1 : declaration.End()-1]
		if function, ok := declaration.(*ast.FuncDecl); ok {
			p.declarations[function.Name.Name] = source
		} else if strings.HasPrefix(source, "import") {
			p.imports = append(p.imports, source)
		} else {
			p.declarations[source] = source
		}
	}
}

func (p *program) String() string {
	return strings.Join(slices.Concat([]string{"package " + p.name}, p.imports, slices.Sorted(maps.Values(p.declarations))), "\n")
}

// writePrograms makes a package of each Go block: its page's program as it stands by then.
// It returns the last one of each page.
func (u *user) writePrograms() map[string]string {
	last := map[string]string{}
	for _, page := range manual.Pages(u) {
		var current *program
		for i, block := range page.Code("go") {
			dir := fmt.Sprintf("%s%d", strings.TrimSuffix(filepath.Base(page.Path), ".md"), i+1)
			isTest := strings.Contains(block, `"testing"`)
			if strings.HasPrefix(block, "package ") && !isTest {
				current = &program{declarations: map[string]string{}}
			}
			if isTest {
				u.write(dir+"/main_test.go", block)
			} else {
				current.add(u, block)
			}
			u.write(dir+"/main.go", current.String())
			last[page.Path] = dir
		}
	}
	return last
}

// goTool runs the Go tool in the project, with no network.
func (u *user) goTool(args ...string) string {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), "go", args...)
	cmd.Dir = u.dir
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("go %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestTheManualsProgramsCompileAndRun(t *testing.T) {
	const hame = "github.com/hame/hame"
	u := newUser(t,
		mockapi.Use("clock", `{"zone":"UTC"}`), mockapi.Say("It is late."),
		mockapi.Use("look_up", `{"id":7}`), mockapi.Use("refund", `{"order":7,"dollars":250}`),
		mockapi.Say(`{"reply": "Your refund is on its way.", "solved": true}`))
	root, err := filepath.Abs(manual.Root)
	u.must(err)
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		u.must(err)
		u.write(name, string(content))
	}
	u.goTool("mod", "edit", "-module", "reader", "-require", hame+"@v0.0.0", "-replace", hame+"="+root)
	last := u.writePrograms()
	readme, guide := last["README.md"], last["docs/library.md"]
	// With several packages and no output, the tool compiles them all and links none.
	u.goTool("build", "./...")
	u.goTool("build", "-o", "bin/", "./"+readme, "./"+guide)
	u.contains(u.goTool("test", "-vet=off", "-v", "./"+guide), "--- PASS")

	u.env = []string{"ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL=" + u.api.BaseURL("anthropic")}
	run := func(dir string, args ...string) string {
		c := u.command(args...)
		c.Path = filepath.Join(u.dir, "bin", dir)
		return u.wait(c, 0).out.String()
	}
	u.equal(run(readme), "It is late.\n")
	const complaint = "The lamp of order 7 is broken. Refund it."
	transcript := fmt.Sprintf("$ go run . t2 %q\n%s", complaint, run(guide, "t2", complaint))
	transcript += "$ go run . t2 approve\n" + run(guide, "t2", "approve")
	u.equal([]string{transcript}, manual.Read(t, "docs/library.md").Code("console"))
}
