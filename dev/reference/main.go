// Command reference writes docs/reference.md and docs/settings.schema.json from the
// code. Run it from the repository's root, with `make reference`.
//
// Its tests hold the whole manual to the code: links, command lines and examples of
// settings. dev/e2e runs the manual's commands and programs.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"

	"github.com/hame/hame/internal/fleet/fleetcli"
	"github.com/hame/hame/internal/frontend/cli"
)

const opening = `# Reference

` + "`make reference`" + ` generates this page from the code: [commands](#commands), [slash commands](#slash-commands), [settings](#settings) and [the fleet's commands](#fleet-commands).
`

func main() {
	log.SetFlags(0)
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range files {
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the files by their paths.
func generate() (map[string]string, error) {
	schema, err := settingsSchema(descriptions())
	if err != nil {
		return nil, err
	}
	encoded, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		return nil, err
	}
	page := &strings.Builder{}
	page.WriteString(opening)
	commands := newCommandList(page, cli.Command())
	commands.writeOwn()
	writeSlashCommands(page)
	writeSettings(page, descriptions())
	commands.writeFleet(fleetcli.Command())
	return map[string]string{"docs/reference.md": page.String(), "docs/settings.schema.json": string(encoded) + "\n"}, nil
}
