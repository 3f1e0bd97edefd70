package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/skills"
)

func (a *app) skillsCommand() *cobra.Command {
	var opts harness.Options
	list := a.withJSON(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the skills here, and say why any is skipped", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			h, err := a.harness()
			if err != nil {
				return err
			}
			defer h.Close()
			all, err := h.Skills(opts)
			if err != nil {
				return asUsage(err)
			}
			return a.print(append([]skills.Skill{}, all...), func(w io.Writer) { writeSkills(w, all) })
		},
	})
	list.Flags().BoolVar(&opts.Trust, "trust", false, "follow the project's links out of the workspace")
	return parent("skills", "List the Agent Skills", list)
}

func writeSkills(w io.Writer, all []skills.Skill) {
	if len(all) == 0 {
		fmt.Fprintln(w, "No skills. Put one in .agents/skills/NAME/SKILL.md.")
	}
	for _, s := range all {
		fmt.Fprintf(w, "%s (%s)\n  %s\n", s.Name, s.Path, text.Line(s.Description, 4096))
	}
}
