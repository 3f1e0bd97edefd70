package fleetcli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hame/hame/internal/fleet"
	"github.com/hame/hame/internal/frontend/cli"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (a *app) submitCommand() *cobra.Command {
	var policy service.Policy
	var batch fleet.Batch
	cmd := &cobra.Command{
		Use:   "submit TASKS.jsonl",
		Short: "Run a file of tasks, and write a result for each",
		Long: `Run a file of tasks, one JSON object a line; "-" reads standard input. Results go to
standard output as JSON Lines, and progress to standard error. Submitting the same
file again starts nothing twice: it waits for the same sessions. Exit 0 if all are done.`,
		Example: `  echo '{"prompt": "Fix the typos.", "git": "https://example.com/site.git"}' | hame-fleet submit - > results.jsonl`,
		Args:    cli.ArgCount(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var digest string
			batch.Tasks, digest, err = readTasks(args[0])
			if err != nil {
				return cli.Usage("%s: %w", args[0], err)
			}
			batch.Name = cmp.Or(batch.Name, digest)
			if err := session.CheckID(batch.Name); err != nil || len(batch.Name) > 80 {
				return cli.Usage("--batch must be up to 80 bytes, with no slash or leading dot")
			}
			if ask := policy.Options.OnAsk; ask != "pause" && ask != "deny" {
				return cli.Usage("--on-ask must be pause or deny")
			}
			batch.Patches = cmp.Or(batch.Patches, "patches-"+batch.Name)
			s, err := a.openService(cmd.Context(), policy, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
			if err != nil {
				return err
			}
			p := &progress{results: cmd.OutOrStdout(), log: cmd.ErrOrStderr(), total: len(batch.Tasks)}
			fmt.Fprintf(p.log, "Batch %s has %s. They wait until a worker has room.\n", text.Safe(batch.Name), text.Count(p.total, "task"))
			batch.Report = p.report
			if err := s.Submit(cmd.Context(), batch); err != nil {
				fmt.Fprintln(p.log, "The tasks that have started go on. Give the same command to wait for them again.")
				return err
			}
			if p.paused > 0 {
				fmt.Fprintln(p.log, "Answer the paused tasks with `hame-fleet approve SESSION`, `deny` or `answer`, or on the page of `hame-fleet serve`. Then give the same command again.")
			}
			if p.done < p.total {
				return fmt.Errorf("%s did not end as done; `hame-fleet why SESSION` says why", text.Count(p.total-p.done, "task"))
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&batch.Name, "batch", "", "the `NAME` that the sessions' names begin with (default a digest of the tasks)")
	flags.StringVar(&batch.Patches, "patches", "", "the `DIR` for the tasks' patches (default patches-BATCH)")
	flags.BoolVar(&batch.Wait, "wait", false, "wait for the tasks that pause, too")
	flags.StringVar(&policy.Options.OnAsk, "on-ask", "pause", "what a call that needs approval does: `pause|deny`")
	cli.AgentFlags(cmd, &policy.Options)
	return cmd
}

func readTasks(path string) ([]fleet.Task, string, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, "", err
	}
	if path == "-" {
		return fleet.ReadTasks(os.Stdin, dir)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	return fleet.ReadTasks(file, dir)
}

type progress struct {
	results, log                  io.Writer
	total, finished, done, paused int
}

func (p *progress) report(o fleet.Outcome) error {
	news := fmt.Sprintf("%s, %s", o.Status, text.Count(o.Steps, "step"))
	p.finished++
	if o.Status == session.Done {
		p.done++
	} else {
		news += ": " + text.Line(o.Reason, 200)
	}
	if len(o.Omitted) > 0 {
		news += "; " + omittedNote(o.Omitted)
	}
	if o.Status == session.Paused {
		p.paused++
	}
	fmt.Fprintf(p.log, "[%d/%d] %s: %s\n", p.finished, p.total, o.ID, text.Safe(news))
	encoder := json.NewEncoder(p.results)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(o)
}

func omittedNote(paths []string) string {
	return "the patch lacks the changes to files of over 32 MB: " + text.Line(strings.Join(paths, ", "), 1000)
}
