package mcpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/process/child"
	"github.com/hame/hame/internal/text"
)

// maxTail is how much of a server's standard error is kept, for messages.
const maxTail = 2000

// process is a local server as a transport. Unlike the SDK's, it passes over lines
// that are no messages, and leaves nothing running.
type process struct {
	child    *child.Process
	messages chan jsonrpc.Message
	readErr  error // set before messages is closed
	unwanted chan struct{}
	ending   sync.Once
	writing  sync.Mutex
	drained  chan struct{}

	mu   sync.Mutex
	tail string
}

func (s *server) startProcess(ctx context.Context) (*process, error) {
	cmd := host.Command{Args: append([]string{s.Command}, s.Args...), Dir: cmp.Or(s.Dir, ".")}
	env, err := s.computed(ctx, s.Env)
	if err != nil {
		return nil, err
	}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if env["PATH"] != "" { // The program is looked up on the server's own PATH.
		cmd.Args = append([]string{"/usr/bin/env"}, cmd.Args...)
	}
	started, err := s.pool.children.Start(ctx, cmd)
	if err != nil {
		return nil, err
	}
	p := &process{child: started, messages: make(chan jsonrpc.Message), unwanted: make(chan struct{}), drained: make(chan struct{})}
	go p.listen(s.repair)
	go p.drain()
	go func() {
		<-started.Done
		_ = started.Kill() // What it left behind would keep its output open.
		time.AfterFunc(closeTime, started.Close)
	}()
	return p, nil
}

// computed puts a command's output in place of each value like "!cmd".
func (s *server) computed(ctx context.Context, values map[string]string) (_ map[string]string, err error) {
	all := map[string]string{}
	for name, value := range values {
		if command, ok := strings.CutPrefix(value, "!"); ok && s.Commands {
			value, err = s.output(ctx, command)
			if err != nil {
				return nil, fmt.Errorf("the command for %s: %w", name, err)
			}
		}
		all[name] = value
	}
	return all, nil
}

func (s *server) output(ctx context.Context, command string) (string, error) {
	result, err := s.pool.children.Run(ctx, host.Command{Args: []string{"sh", "-c", command}, Dir: cmp.Or(s.Dir, ".")}, nil)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("exit status %d: %s", result.Code, text.Line(result.Stderr, 300))
	}
	return strings.TrimSpace(result.Stdout), err
}

func (p *process) drain() {
	defer close(p.drained)
	buffer := make([]byte, 16<<10)
	for {
		n, err := p.child.Stderr.Read(buffer)
		p.mu.Lock()
		p.tail = text.Tail(p.tail+string(buffer[max(0, n-maxTail):n]), maxTail)
		p.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (p *process) ended() bool {
	select {
	case <-p.child.Done:
		return true
	default:
		return false
	}
}

// explain adds the program's exit status and the end of its standard error, unless the
// error came from the server itself.
func (p *process) explain(said string, err error) string {
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !errors.Is(err, sdk.ErrConnectionClosed) && !errors.Is(err, io.EOF) {
		return answer.Message
	}
	if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		select {
		case <-p.drained:
			p.await()
			if p.ended() && !errors.Is(err, bufio.ErrTooLong) {
				said = fmt.Sprintf("it exited with status %d", p.child.Code)
			}
		case <-time.After(closeTime):
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if tail := strings.TrimSpace(p.tail); tail != "" {
		said += "; its last output was:\n" + strings.ToValidUTF8(tail, "")
	}
	return said
}

func (p *process) await() {
	select {
	case <-p.child.Done:
	case <-time.After(closeTime):
	}
}

// end asks the server to end, by closing its input, and then makes sure.
func (p *process) end() {
	p.ending.Do(func() {
		close(p.unwanted)
		p.child.Stdin.Close()
		p.await()
		_ = p.child.Kill() // it has no error
	})
}

// listen passes the server's messages on, to whichever connection is open.
func (p *process) listen(repair func([]byte) []byte) {
	defer close(p.messages)
	lines := bufio.NewScanner(p.child.Stdout)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		start := max(bytes.IndexByte(lines.Bytes(), '{'), 0) // A banner may lack its newline.
		if message, err := jsonrpc.DecodeMessage(repair(bytes.Clone(lines.Bytes()[start:]))); err == nil {
			select {
			case p.messages <- message:
			case <-p.unwanted:
			}
		}
	}
	p.readErr = cmp.Or(lines.Err(), io.EOF)
	if p.readErr == bufio.ErrTooLong {
		p.readErr = fmt.Errorf("it sent a message larger than the limit of %d MiB", maxMessage>>20)
	}
}

// connection can be closed without ending the process, for another handshake.
type connection struct {
	*process
	closed chan struct{}
	once   sync.Once
}

func (p *process) Connect(context.Context) (sdk.Connection, error) {
	return &connection{process: p, closed: make(chan struct{})}, nil
}

func (c *connection) SessionID() string { return "" }

func (c *connection) Close() error {
	c.once.Do(func() { close(c.closed) })
	return nil
}

func (c *connection) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message, ok := <-c.messages:
		if !ok {
			return nil, c.readErr
		}
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	}
}

func (p *process) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	written := make(chan error, 1)
	go func() { // A message goes whole or not at all, and the server may not be reading.
		p.writing.Lock()
		defer p.writing.Unlock()
		err := ctx.Err()
		if err == nil {
			_, err = p.child.Stdin.Write(append(data, '\n'))
		}
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
