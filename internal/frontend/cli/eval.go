package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/internal/eval"
)

func (a *app) evalCommand() *cobra.Command {
	var opts harness.Options
	var other string
	var only []string
	config := eval.Config{Progress: a.say}
	cmd := a.withJSON(&cobra.Command{
		Use:   "eval DIR",
		Short: "Run a folder of tasks, and report passes, tokens, cost and time",
		Long: `Run a folder of tasks, and report passes, tokens, cost and time. A task is a folder with prompt.md,
the starting files in tree/, and check.sh, which the agent never sees and which exits 0 for good work.`,
		Example: "  hame eval evals/tasks --model openai/gpt-6-luna --repeat 3",
		Args:    ArgCount(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if config.Repeat < 1 || config.Repeat > 1000 || config.Parallel < 1 {
				return usage("--repeat takes 1 to 1000, and --parallel at least 1")
			}
			if opts.Worktree || opts.Compare || opts.Attempts > 0 && other != "" {
				return usage("a trial is scored in its own folder, so it takes no --worktree or --compare, and --command no --attempts")
			}
			if config.Tasks, err = eval.Load(args[0], only); err != nil {
				return asUsage(err)
			}
			h, err := a.harness()
			if err != nil {
				return err
			}
			defer h.Close()
			opts.Budget.Time = cmp.Or(opts.Budget.Time, 30*time.Minute)
			config.Confined = opts.Mode != "full"
			config.Agent = eval.Command(other, opts.Budget.Time)
			if other == "" {
				model, err := h.OpenModel(cmd.Context(), opts)
				if err != nil {
					return asUsage(err)
				}
				// The server that hame starts answers one request at a time.
				if model.Info().Provider == "local" && !cmd.Flags().Changed("parallel") {
					config.Parallel = 1
				}
				config.Agent = eval.Harness(h, opts)
			}
			report, err := eval.Run(cmd.Context(), config)
			if err != nil {
				return err
			}
			return a.print(report, report.Write)
		},
	})
	agentFlags(cmd, &opts)
	f := cmd.Flags()
	f.IntVar(&config.Repeat, "repeat", 1, "try each task `N` times")
	f.IntVar(&config.Parallel, "parallel", 4, "run `N` trials at once; 1 with a local/… model")
	f.StringSliceVar(&only, "only", nil, "run only the tasks with these `names`")
	f.BoolVar(&config.Keep, "keep", false, "keep the folders of failed trials")
	f.StringVar(&other, "command", "", "score another agent: a shell `COMMAND` that finds its task in $PROMPT, and runs without a sandbox")
	return cmd
}
