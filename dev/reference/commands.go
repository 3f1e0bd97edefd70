package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hame/hame/internal/frontend/tui"
)

// commandList writes commands with their flags. Those that `hame run` has too are
// explained there alone.
type commandList struct {
	page      *strings.Builder
	root, run *cobra.Command
}

func newCommandList(page *strings.Builder, root *cobra.Command) *commandList {
	run, _, _ := root.Find([]string{"run"})
	return &commandList{page: page, root: root, run: run}
}

func (l *commandList) writeOwn() {
	l.page.WriteString("\n## Commands\n\n`hame COMMAND --help` says more, and `hame completion bash` (or `zsh`, `fish`) prints completions. ")
	fmt.Fprintf(l.page, "Each command takes `--json`, except %s.\n", strings.Join(withoutJSON(l.root), ", "))
	l.page.WriteString("\n```text\n")
	l.write(l.root)
	l.page.WriteString("```\n")
	for _, group := range l.root.Groups() {
		fmt.Fprintf(l.page, "\n### %s\n\n```text\n", group.ID)
		for _, cmd := range leaves(l.root) {
			if groupOf(cmd) == group.ID {
				l.write(cmd)
			}
		}
		l.page.WriteString("```\n")
	}
}

// writeFleet only names the commands that hame has too.
func (l *commandList) writeFleet(fleet *cobra.Command) {
	var shared []string
	l.page.WriteString("\n## Fleet commands\n\n```text\n")
	l.write(fleet)
	for _, cmd := range fleet.Commands() {
		own, _, _ := l.root.Find([]string{cmd.Name()})
		if own != l.root && !slices.ContainsFunc(flagsOf(cmd), func(f *pflag.Flag) bool { return own.Flags().Lookup(f.Name) == nil }) {
			shared = append(shared, "`"+cmd.Name()+"`")
			continue
		}
		l.write(cmd, own)
	}
	fmt.Fprintf(l.page, "```\n\nIt also has hame's %s.\n", strings.Join(shared, ", "))
}

// write leaves out the help of each flag that run, or a twin in hame, has explained.
func (l *commandList) write(cmd *cobra.Command, twins ...*cobra.Command) {
	fmt.Fprintf(l.page, "%s\n    %s\n", strings.Replace(cmd.UseLine(), " [flags]", "", 1), cmd.Short)
	var ofRun, repeated []string
	for _, f := range flagsOf(cmd) {
		switch {
		case cmd != l.run && has(l.run, f):
			ofRun = append(ofRun, "--"+f.Name)
		case slices.ContainsFunc(twins, func(twin *cobra.Command) bool { return has(twin, f) }):
			repeated = append(repeated, "--"+f.Name)
		default:
			fmt.Fprintf(l.page, "    %s\n", flagLine(f))
		}
	}
	if len(ofRun) > len(flagsOf(l.run))/2 {
		ofRun = []string{"hame run's model, permission and budget flags"}
	}
	if also := append(ofRun, repeated...); also != nil {
		fmt.Fprintf(l.page, "    Also: %s\n", strings.Join(also, ", "))
	}
}

func has(cmd *cobra.Command, f *pflag.Flag) bool {
	other := cmd.Flags().Lookup(f.Name)
	return other != nil && !other.Hidden && other.Usage == f.Usage
}

func flagLine(f *pflag.Flag) string {
	value, help := pflag.UnquoteUsage(f)
	name := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		help += " (default " + f.DefValue + ")"
	}
	return fmt.Sprintf("%-28s  %s", name, help)
}

func flagsOf(cmd *cobra.Command) (flags []*pflag.Flag) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden && f.Name != "json" {
			flags = append(flags, f)
		}
	})
	return flags
}

// leaves returns the commands below cmd that do more than hold others.
func leaves(cmd *cobra.Command) (all []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		if !sub.Hidden && (!sub.HasSubCommands() || sub.Flags().HasFlags()) {
			all = append(all, sub)
		}
		all = append(all, leaves(sub)...)
	}
	return all
}

func groupOf(cmd *cobra.Command) string {
	for cmd.Parent().HasParent() {
		cmd = cmd.Parent()
	}
	return cmd.GroupID
}

func withoutJSON(root *cobra.Command) (names []string) {
	for _, cmd := range leaves(root) {
		if cmd.Flag("json") == nil {
			names = append(names, "`"+cmd.CommandPath()+"`")
		}
	}
	return names
}

func writeSlashCommands(page *strings.Builder) {
	page.WriteString("\n## Slash commands\n\n```text\n")
	for name, help := range tui.Commands {
		fmt.Fprintf(page, "/%-12s %s\n", name, help)
	}
	page.WriteString("```\n")
}
