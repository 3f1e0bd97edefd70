package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/frontend/server"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// Backend is what a server serves. Close is called after the drain.
type Backend struct {
	Service service.Service
	Store   session.Store
	// Roots hold the workspaces that the backend makes itself.
	Roots service.Roots
	Close func() error
}

type serveFlags struct {
	service.Config
	listen                string
	roots, hosts, origins []string
	grace                 time.Duration
	json                  bool
}

// ServeCommand returns the serve command over the backend that open gives. It
// drains and returns when its context ends.
func ServeCommand(open func(context.Context, service.Config) (Backend, error)) *cobra.Command {
	f := &serveFlags{}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the HTTP API and the web page",
		Long: `Serve the HTTP API under /v1/, and the web page. Clients need the token in HAME_TOKEN;
without one, a token is made and printed. The model and policy flags are the most that a
client can have. Logs go to stderr as JSON.`,
		Example: "  hame serve\n  HAME_TOKEN=… hame serve --listen 127.0.0.1:9000 --root ~/src --mode ask --max-cost 5",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
			return f.serve(cmd.Context(), cmd.OutOrStdout(), open)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:4263", "the `ADDRESS` to listen on; port 0 picks a free one")
	flags.StringArrayVar(&f.roots, "root", nil, "a `DIR` that workspaces may lie in (repeatable; default this workspace)")
	flags.IntVar(&f.MaxRunning, "max-running", service.DefaultMaxRunning, "how many sessions may work at once, as `N`")
	flags.StringArrayVar(&f.hosts, "host", nil, "a further `NAME` by which the server may be called (repeatable)")
	flags.StringArrayVar(&f.origins, "origin", nil, "let pages of this `ORIGIN` call the API (repeatable)")
	flags.BoolVar(&f.Always, "allow-always", false, `let an answer of "always" save its rule in the project`)
	flags.DurationVar(&f.grace, "drain", 8*time.Second, "how long running calls may take to finish on shutdown")
	agentFlags(cmd, &f.Options)
	flags.BoolVar(&f.json, "json", false, "print the address as JSON")
	return cmd
}

func (f *serveFlags) serve(ctx context.Context, out io.Writer, open func(context.Context, service.Config) (Backend, error)) error {
	if err := f.check(); err != nil {
		return asUsage(err)
	}
	// A command that inherited the token could approve its own calls.
	token := strings.TrimSpace(os.Getenv("HAME_TOKEN"))
	made := ""
	os.Unsetenv("HAME_TOKEN")
	if token == "" {
		made = rand.Text()
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return usage("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	backend, err := open(ctx, f.Config)
	if err != nil {
		return err
	}
	defer backend.Close()
	f.Roots = append(f.Roots, backend.Roots...)
	name, _, _ := net.SplitHostPort(f.listen) // Listen has read it
	s, err := server.New(server.Config{
		Service: backend.Service, Store: backend.Store, Policy: f.Policy, Token: cmp.Or(token, made),
		Hosts: append(f.hosts, cmp.Or(name, "localhost")), Origins: f.origins, Version: Version(), Log: f.Log,
	})
	if err != nil {
		return err
	}
	f.announce(out, listener.Addr().(*net.TCPAddr), made)
	return s.Serve(ctx, listener, f.grace)
}

// check settles the roots, and the folder of sessions that name none.
func (f *serveFlags) check() error {
	if f.MaxRunning < 1 || f.grace < 0 {
		return fmt.Errorf("--max-running must be above zero, and --drain not below it")
	}
	for i, origin := range f.origins {
		u, err := url.Parse(origin)
		if err != nil || u.Scheme == "" || u.Host == "" || strings.Trim(u.Path, "/") != "" {
			return fmt.Errorf("--origin %s: give a scheme and a host, such as https://tools.example.com", origin)
		}
		f.origins[i] = strings.ToLower(u.Scheme + "://" + u.Host)
	}
	here, err := host.FindDirs("")
	if err != nil {
		return err
	}
	if len(f.roots) == 0 {
		f.roots = []string{here.Workspace}
	}
	f.Roots, err = service.NewRoots(f.roots...)
	if err != nil {
		return err
	}
	f.Options.Dir, err = f.Roots.Enter(here.Start)
	if err != nil {
		f.Options.Dir, err = f.Roots.Enter(f.Roots[0])
	}
	return err
}

// announce prints the address. A token that was made goes in the fragment, which
// browsers never send.
func (f *serveFlags) announce(out io.Writer, bound *net.TCPAddr, token string) {
	f.Log.Info("listening", "address", bound.String(), "roots", f.Roots)
	if !bound.IP.IsLoopback() {
		f.Log.Warn("other machines can reach the server, and it has no TLS; put a proxy with TLS in front")
	}
	address := "http://" + bound.String()
	if bound.IP.IsUnspecified() {
		address = fmt.Sprintf("http://localhost:%d", bound.Port)
	}
	switch {
	case f.json:
		_ = writeJSON(out, struct { // a closed output ends the command by itself
			URL   string `json:"url"`
			Token string `json:"token,omitempty"`
		}{address, token})
	case token != "":
		fmt.Fprintf(out, "Open %s/#token=%s\nToken: %s\n", address, token, token)
	default:
		fmt.Fprintf(out, "Open %s/\nThe token is the one in HAME_TOKEN.\n", address)
	}
}

// localBackend runs sessions in this process, starting with those that the last
// server left unfinished.
func localBackend(ctx context.Context, config service.Config) (Backend, error) {
	h, err := harness.New(harness.Config{Notice: func(message string) { config.Log.Info("notice", "text", message) }})
	if err != nil {
		return Backend{}, asUsage(err)
	}
	if _, err := h.Resolve(config.Options); err != nil {
		return Backend{}, asUsage(err)
	}
	local := service.NewLocal(h, config)
	go func() {
		if err := local.Recover(ctx); err != nil {
			config.Log.Error("unfinished runs cannot be found", "error", err)
		}
	}()
	return Backend{Service: service.Forward(local), Store: h.Store(), Close: h.Close}, nil
}
