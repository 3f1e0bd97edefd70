package sandbox

import (
	"context"
	"time"
)

// serverPatience is how long a server that was just started may take to listen.
const serverPatience = 10 * time.Second

// Server says who listens on a port of the host's loopback.
type Server int

// The values of Server.
const (
	NoServer      Server = iota
	CommandServer        // One that a confined command started.
	OtherServer          // The user's, or one that cannot be told from it.
)

// Serves reports whether a port of the host's loopback leads to a server that a
// command started, and to no other.
func (s *Sandbox) Serves(port int) bool {
	r := s.confined.Load()
	return r != nil && (*r).serves(port)
}

// Port is one on which a command listens, and the one of the host's loopback that leads to it.
type Port struct {
	Inside  int `json:"inside"`
	Outside int `json:"outside"`
}

// Ports lists the commands' servers, where they have a network of their own.
func (s *Sandbox) Ports() []Port {
	if r := s.confined.Load(); r != nil {
		return (*r).published()
	}
	return nil
}

// AwaitServer says who listens on a port. If nobody does, it gives a command that
// has just started the time to.
func (s *Sandbox) AwaitServer(ctx context.Context, port int) Server {
	for {
		listening := mayListen(port)
		switch {
		case s.Serves(port):
			return CommandServer
		case listening:
			return OtherServer
		case ctx.Err() != nil || time.Since(time.Unix(0, s.lastStart.Load())) > serverPatience:
			return NoServer
		}
		time.Sleep(25 * time.Millisecond)
	}
}
