package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tailscale/hujson"

	"github.com/hame/hame/dev/manual"
	"github.com/hame/hame/dev/testkit"
)

func TestTheGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate()
	testkit.Must(t, err)
	for path, want := range files {
		if got, _ := os.ReadFile(filepath.Join(manual.Root, path)); string(got) != want {
			t.Errorf("%s is stale: run `make reference`", path)
		}
	}
}

func TestASettingAndItsDescriptionNeedEachOther(t *testing.T) {
	keys := slices.DeleteFunc(descriptions(), func(k key) bool { return k.path == "undo.ask" })
	_, err := settingsSchema(append(keys, key{path: "undo.never"}))
	if err == nil {
		t.Fatal("no error")
	}
	testkit.InOrder(t, err.Error(), "describe undo.ask", "undo.never is described")
}

// validate holds a settings file to the schema that is shipped.
func validate(t *testing.T, file string) error {
	shipped, err := os.ReadFile(manual.Root + "/docs/settings.schema.json")
	testkit.Must(t, err)
	var schema jsonschema.Schema
	testkit.Must(t, json.Unmarshal(shipped, &schema))
	resolved, err := schema.Resolve(nil)
	testkit.Must(t, err)
	plain, err := hujson.Standardize([]byte(file))
	testkit.Must(t, err)
	var value any
	testkit.Must(t, json.Unmarshal(plain, &value))
	return resolved.Validate(value)
}

func TestTheManualsSettingsFitTheSchema(t *testing.T) {
	count := 0
	for _, page := range manual.Pages(t) {
		for _, example := range page.Settings() {
			count++
			if err := validate(t, example); err != nil {
				t.Errorf("%s: %v", page.Path, err)
			}
		}
	}
	if count == 0 {
		t.Error("found no example")
	}
}

func TestTheSchemaTakesEachFormOfASetting(t *testing.T) {
	testkit.Must(t, validate(t, `{"$schema": "x", "monitor": "a/b", "fallback": "a/b", "router": {"model": "a/b"}, "env": {"N": 1},
		"mcpServers": {"s": {"command": ["x", "y"], "oauth": false, "enabled_tools": ["t"]}}}`))
	testkit.Must(t, validate(t, `{"monitor": {"model": "a/b", "strict": true}, "idleTimeout": "1h30m"}`))
}

func TestTheSchemaRefusesMistakes(t *testing.T) {
	for file, named := range map[string]string{
		`{"permisions": {}}`:                                     "permisions",
		`{"permissions": {"denny": []}}`:                         "denny",
		`{"hooks": {"PreTooluse": []}}`:                          "PreTooluse",
		`{"hooks": {"Stop": [{"hooks": [{"comand": "true"}]}]}}`: "comand",
		`{"models": {"a/b": {"windows": 1}}}`:                    "windows",
		`{"budget": {"time": "soon"}}`:                           "soon",
		`{"theme": "blue"}`:                                      "blue",
	} {
		if err := validate(t, file); err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("%s: got %v", file, err)
		}
	}
}
