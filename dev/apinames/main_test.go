package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOnlyDocumentedNamesWithoutAnUpgradeStepAreGuarded(t *testing.T) {
	documented := words{}
	documented.addMarkdown("Call `s.Sync(ctx)` or `List`. Hidden is prose.")
	excused := upgradeSteps("### What you must do\nUse `session.List`.\n### New\n`Sync`")
	changes := "- ./session.(*Log).Sync: removed\n- ./session.Store.List: removed\n- Hidden: removed\nsomething else\n"
	got := brokenPromises(changes, documented, excused)
	if !slices.Equal(got, []string{"- ./session.(*Log).Sync: removed\n", "something else\n"}) {
		t.Errorf("got %q", got)
	}
}

// A public package's functions, types, constants and variables are for users, so
// the manual or an example names each. What only hame needs goes under internal/.
func TestEveryExportedNameIsDocumented(t *testing.T) {
	const root = "../.."
	documented, err := documentedIn(root)
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		private := []string{"internal", "dev", "cmd", "examples", "evals", "testdata", "sdkcheck"}
		if entry.IsDir() && (slices.Contains(private, entry.Name()) || entry.Name()[0] == '.') {
			return filepath.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		names, err := exportedIn(path)
		for _, name := range names {
			total++
			if !documented[name] {
				t.Errorf("%s exports %s: name it in docs/api.md or another page, or hide it", path[len(root)+1:], name)
			}
		}
		return err
	})
	if err != nil || total == 0 {
		t.Fatalf("%d names: %v", total, err)
	}
	t.Logf("%d names", total)
}

func exportedIn(path string) (names []string, _ error) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if node.Recv == nil {
				names = append(names, node.Name.Name)
			}
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
		case *ast.ValueSpec:
			for _, name := range node.Names {
				names = append(names, name.Name)
			}
		}
		return false
	})
	return slices.DeleteFunc(names, func(name string) bool { return !ast.IsExported(name) }), nil
}
