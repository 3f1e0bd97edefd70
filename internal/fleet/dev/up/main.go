// Command up is make fleet: it runs the servers, two workers and hame-fleet serve
// until it is interrupted. Its arguments are the binary, a file to write the
// fleet's variables to, and flags for serve.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/hame/hame/internal/fleet/dev"
)

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(binary, envFile string, flags []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	servers, err := dev.NewServers(ctx, true)
	if err != nil {
		return err
	}
	defer servers.Close()
	var exports strings.Builder
	for _, pair := range servers.Env() {
		fmt.Fprintf(&exports, "export '%s'\n", strings.ReplaceAll(pair, "'", `'\''`))
	}
	if err := os.WriteFile(envFile, []byte(exports.String()), 0o600); err != nil {
		return err
	}
	defer os.Remove(envFile)
	fmt.Printf("Temporal is at %s. In another shell:\n  . %s && %s submit tasks.jsonl --model MODEL\nCtrl-C stops the fleet, and removes its data.\n", servers.Address(), envFile, binary)
	exited := make(chan struct{}, 3)
	worker := []string{"worker", "--drain", "2s"}
	for _, args := range [][]string{worker, worker, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)} {
		cmd := exec.Command(binary, args...)
		cmd.Env = append(os.Environ(), servers.Env()...)
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		p, err := dev.Start(cmd)
		if err != nil {
			return err
		}
		defer p.Stop(syscall.SIGTERM)
		go func() { exited <- <-p.Exited }()
	}
	select {
	case <-ctx.Done():
		return nil
	case <-exited:
		return errors.New("a process of the fleet has stopped")
	}
}
