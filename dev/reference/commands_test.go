package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/hame/hame/dev/manual"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/fleet/fleetcli"
	"github.com/hame/hame/internal/frontend/cli"
)

func TestTheCommandsInBlocksAreUnderstood(t *testing.T) {
	count := 0
	for _, page := range manual.Pages(t) {
		for _, block := range page.Blocks {
			for _, words := range commandsIn(t, scriptOf(block)) {
				count++
				if err := checkCommand(t, words, true); err != nil {
					t.Errorf("%s: %q: %v", page.Path, words, err)
				}
			}
		}
	}
	if count == 0 {
		t.Error("found no command")
	}
}

func TestTheCommandsAndFlagsInProseExist(t *testing.T) {
	all := append(leaves(cli.Command()), leaves(fleetcli.Command())...)
	all = append(all, cli.Command(), fleetcli.Command())
	othersFlags := []string{"--no-sandbox", "--dangerously-skip-permissions", "--yolo", "--sandbox", "--allowedTools",
		"--disallowedTools", "--output-format", "--json-schema", "--output-schema", "--max-turns", "--max-budget-usd"}
	for _, page := range manual.Pages(t) {
		for _, span := range regexp.MustCompile("`([^`\n]+)`").FindAllStringSubmatch(page.Prose, -1) {
			words := strings.Fields(span[1])
			if len(words) == 0 {
				continue
			}
			if err := checkCommand(t, words, false); err != nil {
				t.Errorf("%s: %s: %v", page.Path, span[0], err)
			}
			name, isFlag := strings.CutPrefix(words[0], "--")
			if isFlag && !slices.Contains(othersFlags, words[0]) && !slices.ContainsFunc(all, func(c *cobra.Command) bool { return c.Flag(name) != nil }) {
				t.Errorf("%s: no command has %s", page.Path, words[0])
			}
		}
	}
}

func TestAWrongCommandIsNoticed(t *testing.T) {
	for _, line := range []string{"hame run --max-costs 2", "hame sessions lst", "hame rewnd fix", "hame why a b", "hame --mode fast", "hame-fleet sumbit x", "make tests"} {
		if checkCommand(t, strings.Fields(line), true) == nil {
			t.Errorf("%s passed", line)
		}
	}
}

// scriptOf returns the shell code in a block.
func scriptOf(block manual.Block) string {
	prefix, ok := map[string]string{"sh": ``, "sh outside": ``, "console": `\$ `, "crontab": `(?:[\d*,/-]+ +){5}`}[block.Kind]
	if !ok {
		return ""
	}
	var script strings.Builder
	for _, match := range regexp.MustCompile(`(?m)^`+prefix+`(.*\n)`).FindAllStringSubmatch(block.Code, -1) {
		script.WriteString(match[1])
	}
	return script.String()
}

// commandsIn returns the words of each simple command. One with a substitution stays as written.
func commandsIn(t *testing.T, script string) (commands [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	testkit.Must(t, err)
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				value, err := expand.Literal(&expand.Config{NoUnset: true}, word)
				if err != nil {
					value = script[word.Pos().Offset():word.End().Offset()]
				}
				words = append(words, value)
			}
			commands = append(commands, words)
		}
		return true
	})
	return commands
}

// checkCommand knows hame, hame-fleet and make. Prose may leave out arguments and values.
func checkCommand(t *testing.T, words []string, complete bool) error {
	var root *cobra.Command
	switch filepath.Base(words[0]) {
	case "hame":
		root = cli.Command()
	case "hame-fleet":
		root = fleetcli.Command()
	case "make":
		return checkTargets(t, words[1:])
	default:
		return nil
	}
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(words[1:])
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if cmd.HasSubCommands() && len(rest) > 0 && regexp.MustCompile(`^[a-z]+$`).MatchString(rest[0]) {
		return fmt.Errorf("%s has no command %s", cmd.CommandPath(), rest[0])
	}
	if complete {
		if err := cmd.ParseFlags(rest); err != nil {
			return err
		}
		return cmd.ValidateArgs(cmd.Flags().Args())
	}
	for _, word := range rest {
		if name, ok := strings.CutPrefix(word, "--"); ok && cmd.Flag(name) == nil {
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), word)
		}
	}
	return nil
}

func checkTargets(t *testing.T, words []string) error {
	paths, _ := filepath.Glob(manual.Root + "/dev/mk/*.mk")
	var makefiles string
	for _, path := range append(paths, manual.Root+"/Makefile") {
		content, err := os.ReadFile(path)
		testkit.Must(t, err)
		makefiles += "\n" + string(content)
	}
	for _, word := range words {
		if !strings.Contains(word, "=") && !strings.Contains(makefiles, "\n"+word+":") {
			return fmt.Errorf("there is no target %s", word)
		}
	}
	return nil
}
