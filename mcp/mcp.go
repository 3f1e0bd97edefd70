// Package mcp gives an agent the tools of Model Context Protocol servers.
//
//	tools, stop, err := mcp.Connect(ctx, mcp.Server{Name: "files", Command: "mcp-server-filesystem", Args: []string{"."}})
//	defer stop()
//	agent := &hame.Agent{Model: model, Tools: tools}
//
// Package harness reads servers from the usual files, and also follows their changes.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/mcpconfig"
	"github.com/hame/hame/internal/feature/mcpclient"
)

// Server is a program to start, outside any sandbox, or a URL to reach.
type Server struct {
	// Name becomes part of its tools' names: mcp__NAME__TOOL.
	Name string

	Command string
	Args    []string
	// Env is added to this process's environment.
	Env map[string]string
	// Dir is where the command starts.
	Dir string

	URL     string
	Headers map[string]string
	// SSE asks for the older HTTP transport at once, and not as a fall-back.
	SSE bool
}

// Connect starts the servers side by side, and returns their tools. The error
// names each server that failed; the others' tools come with it. Always call
// stop, which ends the servers and all that they started. ctx bounds the start alone.
func Connect(ctx context.Context, servers ...Server) (tools []hame.Tool, stop func() error, err error) {
	var configs []mcpconfig.Server
	for _, s := range servers {
		configs = append(configs, mcpconfig.Given(mcpconfig.Launch(s), "."))
	}
	pool := mcpclient.New(configs, mcpclient.Options{})
	pool.Start(nil)
	pool.Wait(ctx)
	for _, s := range pool.Status() {
		if s.State != mcpclient.Connected {
			err = errors.Join(err, fmt.Errorf("the MCP server %s: %s", s.Name, cmp.Or(s.Reason, "it has not answered yet")))
		}
	}
	return pool.Tools(), pool.Close, err
}
