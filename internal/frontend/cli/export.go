package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hame/hame/internal/files/atomicfile"
	"github.com/hame/hame/internal/frontend/web"
	"github.com/hame/hame/internal/inspect/export"
	"github.com/hame/hame/session"
)

func exportFormats() map[string]func(export.Source, context.Context, io.Writer) error {
	return map[string]func(export.Source, context.Context, io.Writer) error{
		"markdown": export.Source.Markdown,
		"md":       export.Source.Markdown,
		"jsonl":    export.Source.JSONL,
		"atif":     export.Source.ATIF,
		"html":     web.Export,
	}
}

// formatOf returns the format that a file's name asks for, or "".
func formatOf(path string) string {
	return map[string]string{
		".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html", ".json": "atif", ".atif": "atif", ".jsonl": "jsonl",
	}[strings.ToLower(filepath.Ext(path))]
}

func (a *app) exportCommand() *cobra.Command {
	var format, path string
	cmd := a.sessionCommand(&cobra.Command{
		Use:   "export SESSION",
		Short: "Write a session out, with secrets redacted",
		Long:  "Write a session out, with secrets redacted. The form follows the name given to --out; else it is Markdown, or with --json ATIF.",
	}, upToDamage(func(ctx context.Context, store session.Store, id string, _ []string) error {
		h, err := a.harness()
		if err != nil {
			return err
		}
		defer h.Close()
		format = cmp.Or(format, formatOf(path))
		if a.json {
			format = cmp.Or(format, "atif")
		}
		write := exportFormats()[cmp.Or(format, "markdown")]
		source := export.Source{Store: store, ID: id, Redact: exportMask(ctx, h, store, id), Version: Version()}
		if path == "" {
			out := bufio.NewWriter(a.stdout)
			return errors.Join(write(source, ctx, out), out.Flush())
		}
		var out bytes.Buffer
		if err := write(source, ctx, &out); err != nil {
			return err
		}
		return atomicfile.Write(path, out.Bytes(), 0o600)
	}))
	choice(cmd, &format, "format", "the form to write", slices.Sorted(maps.Keys(exportFormats()))...)
	cmd.Flags().StringVarP(&path, "out", "o", "", "write to this `FILE`, not to standard output")
	return cmd
}
