// Package llamacpp gets an open model's weights and runs llama-server on them.
package llamacpp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

const (
	// usualWindow bounds the default window, since its memory is taken at once.
	usualWindow = 32768
	startTime   = 10 * time.Minute
)

// Options are the surroundings of a local model. Only Getenv and Notice must be set.
type Options struct {
	Getenv   func(string) string
	Notice   func(format string, args ...any)
	Progress func(file string, done, total int64)
	CacheDir string
	Window   int
}

// Server is a running llama-server.
type Server struct {
	URL, Key string
	Window   int
	process  *process
}

// Start serves a model on loopback. Its name is Default, a GGUF file, or a
// Hugging Face repository with an optional :QUANT.
func Start(ctx context.Context, name string, opts Options) (*Server, error) {
	program, err := findServer()
	if err != nil {
		return nil, err
	}
	file, err := weights(ctx, name, opts)
	if err != nil {
		return nil, err
	}
	trained, err := trainedWindow(file)
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://127.0.0.1:" + port, Key: rand.Text(), Window: cmp.Or(opts.Window, min(trained, usualWindow))}
	// The key goes in the environment, which other users cannot list.
	s.process, err = start([]string{"LLAMA_API_KEY=" + s.Key}, program, "--model", file,
		"--host", "127.0.0.1", "--port", port, "--ctx-size", strconv.Itoa(s.Window), "--parallel", "1", "--jinja")
	if err != nil {
		return nil, err
	}
	if err := s.await(ctx); err != nil {
		s.process.stop()
		return nil, err
	}
	return s, nil
}

// Close stops the server. It also stops if this process dies.
func (s *Server) Close() error {
	s.process.stop()
	return nil
}

func (s *Server) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTime, fmt.Errorf("llama-server did not load the model within %v", startTime))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/health", nil)
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+s.Key)
	for {
		if response, err := http.DefaultClient.Do(request); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.process.done:
			return fmt.Errorf("llama-server stopped while loading the model: %w", s.process.failure())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}

// trainedWindow reads a model's window from the start of its GGUF file.
func trainedWindow(file string) (int, error) {
	f, err := os.Open(file)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, 1<<18))
	if err != nil || !bytes.HasPrefix(head, []byte("GGUF")) {
		return 0, fmt.Errorf("%s is not a GGUF model file", file)
	}
	const uint32Type = "\x04\x00\x00\x00"
	if _, value, _ := bytes.Cut(head, []byte(".context_length"+uint32Type)); len(value) >= 4 {
		return int(binary.LittleEndian.Uint32(value)), nil
	}
	return usualWindow, nil
}
