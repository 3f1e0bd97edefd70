package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/plugins"
	"github.com/hame/hame/internal/feature/setup"
)

// settings loads the settings of the current folder's workspace.
func (a *app) settings(trustAll bool) (*settings.Settings, error) {
	_, dirs, err := a.store()
	if err != nil {
		return nil, err
	}
	place, err := host.FindDirs("")
	if err != nil {
		return nil, asUsage(err)
	}
	s, err := settings.Load(dirs, place, trustAll)
	if err == nil {
		_, _ = plugins.Load(s) // for their servers; what is broken is reported by whoever needs it
	}
	return s, asUsage(err)
}

func (a *app) trustCommand() *cobra.Command {
	var show, revoke, yes bool
	cmd := a.withJSON(&cobra.Command{
		Use:   "trust",
		Short: "Trust this project's hooks, MCP servers and allow rules, as they are now",
		Long: `Trust this project's hooks, MCP servers, plugins, variables, allow rules and providers, as they are now.
Hooks and servers run outside the sandbox, so read them first. A file that changes needs trust again.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.settings(false)
			if err != nil {
				return err
			}
			requests := append([]settings.Request{}, setup.Requests(s)...)
			if !show && !revoke && !yes && len(requests) > 0 && a.interactive() && !a.confirm(cmd.Context(), describeRequests(requests)+"Trust these?") {
				return &exit{code: exitFailed}
			}
			change := s.Trust
			if revoke {
				change = s.Distrust
			}
			for i := 0; i < len(requests) && !show; i++ {
				if err := change(requests[i]); err != nil {
					return err
				}
				requests[i].Trusted = !revoke
			}
			return a.print(requests, func(w io.Writer) { fmt.Fprint(w, describeRequests(requests)) })
		},
	})
	cmd.Flags().BoolVar(&show, "show", false, "only show what needs trust")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the trust back")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}
