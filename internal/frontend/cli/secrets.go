package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// vault knows the secrets of the environment and of the current folder's project.
func (a *app) vault() (*secrets.Vault, host.Dirs, error) {
	_, dirs, err := a.store()
	if err != nil {
		return nil, host.Dirs{}, err
	}
	place, err := host.FindDirs("")
	return secrets.New(dirs.Data, place.Workspace, place.Start).AddEnvironment(os.Environ()), place, asUsage(err)
}

// exportMask also knows the secrets of the session's project, which an older log may hold.
func exportMask(ctx context.Context, h *harness.Harness, store session.Store, id string) func(string) string {
	var folders []string
	if state, err := session.Load(ctx, store, id); err == nil && state.Place().Workspace != "" { // Else the export fails too.
		folders = []string{state.Place().Workspace, state.Place().Dir}
	}
	return secrets.New(h.DataDir(), folders...).Add("key", "hame", h.Secrets()...).Export
}

func (a *app) secretsCommand() *cobra.Command {
	cmd := a.withJSON(&cobra.Command{
		Use:   "secrets",
		Short: "List the secrets that the model gets stand-ins for, or reveal one to it",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			vault, place, err := a.vault()
			if err != nil {
				return err
			}
			return a.printSecrets(vault.List(), place.Workspace)
		},
	})
	cmd.AddCommand(
		a.revealCommand("reveal", "Let the model, and so its provider and the log, see a secret from now on", true),
		a.revealCommand("hide", "Give the model a stand-in for a revealed secret again", false),
	)
	return cmd
}

func (a *app) revealCommand(verb, short string, on bool) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     verb + " NAME|STAND-IN",
		Short:   short,
		Example: fmt.Sprintf("  hame secrets %s DB_PASSWORD\n  hame secrets %[1]s '[redacted:5f0c91ab]'", verb),
		Args:    ArgCount(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			vault, place, err := a.vault()
			if err != nil {
				return err
			}
			chosen, err := chooseSecret(vault.List(), args[0])
			if err != nil {
				return err
			}
			if err := vault.Reveal(chosen.StandIn, on); err != nil {
				return err
			}
			chosen.Revealed = on
			if !on {
				a.say("Sessions that have seen it still hold it, and send it when they go on. Rewind or remove those, or change the secret.")
			}
			return a.printSecrets([]secrets.Secret{chosen}, place.Workspace)
		},
	})
}

func chooseSecret(all []secrets.Secret, word string) (secrets.Secret, error) {
	standIns := secrets.StandIns(secrets.Prefix + strings.TrimPrefix(strings.Trim(word, "[]"), secrets.Prefix[1:]) + "]")
	all = slices.DeleteFunc(all, func(s secrets.Secret) bool { return s.Name != word && !slices.Contains(standIns, s.StandIn) })
	switch {
	case len(all) == 1:
		return all[0], nil
	case len(all) > 1:
		return secrets.Secret{}, usage("%d secrets are named %s; `hame secrets` shows their stand-ins, so name one of those", len(all), word)
	case len(standIns) == 1: // A session may have found it in a command's output.
		return secrets.Secret{StandIn: standIns[0]}, nil
	}
	return secrets.Secret{}, usage("there is no secret named %q here; `hame secrets` lists them", word)
}

func (a *app) printSecrets(all []secrets.Secret, workspace string) error {
	return a.print(all, func(w io.Writer) {
		if len(all) == 0 {
			fmt.Fprintln(w, "No secret was found in the environment or in this project's files.")
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for _, s := range all {
			state := "hidden"
			if s.Revealed {
				state = "revealed"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.StandIn, state, text.Line(s.Name, 60), text.Line(strings.TrimPrefix(s.Source, workspace+"/"), 200))
		}
		table.Flush()
	})
}
