package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/llm"
)

func (a *app) modelsCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "models [TEXT]",
		Short: "List the known models, with window, price and what kind each is",
		Long:  "List the known models, or those whose name holds TEXT. A model that is not listed works too.",
		Args:  ArgCount(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			h, err := a.harness()
			if err != nil {
				return err
			}
			defer h.Close()
			models, err := h.Models(harness.Options{})
			if err != nil {
				return asUsage(err)
			}
			models = slices.DeleteFunc(models, func(m llm.Info) bool {
				return len(args) > 0 && !strings.Contains(strings.ToLower(m.Name()), strings.ToLower(args[0]))
			})
			return a.print(models, func(w io.Writer) { writeModels(w, models) })
		},
	})
}

func writeModels(w io.Writer, models []llm.Info) {
	t := table(w)
	fmt.Fprintln(t, "MODEL\tWINDOW\t$/M IN\t$/M OUT\tCAPABILITY\tWEIGHTS\tQUANTISATION\tHOSTING")
	for _, m := range models {
		window := "-"
		in := "-"
		out := "-"
		if m.Window > 0 {
			window = fmt.Sprintf("%dK", m.Window/1000)
		}
		if m.Price != nil {
			in = fmt.Sprintf("%.4g", m.Price.Input)
			out = fmt.Sprintf("%.4g", m.Price.Output)
		}
		fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", m.Name(), window, in, out,
			cmp.Or(m.Capability, "-"), cmp.Or(m.Weights, "-"), cmp.Or(m.Quantisation, "-"), cmp.Or(m.Hosting, "-"))
	}
	t.Flush()
}
