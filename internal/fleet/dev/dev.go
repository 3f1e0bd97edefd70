// Package dev runs a fleet's servers and processes on loopback, for trying it out
// and for tests. It finds postgres, initdb and temporal on PATH.
package dev

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	random "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

const startTimeout = 2 * time.Minute

// Process is a program that was started here.
type Process struct {
	*os.Process
	// Exited is closed when it has.
	Exited chan struct{}
}

// Start starts a command.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd.Process, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its log says why
		close(p.Exited)
	}()
	return p, nil
}

// Stop sends a signal and waits for the exit, with a kill after a minute.
func (p *Process) Stop(signal syscall.Signal) {
	if p == nil {
		return
	}
	_ = p.Signal(signal) // it may have gone already
	select {
	case <-p.Exited:
	case <-time.After(time.Minute):
		_ = p.Kill()
		<-p.Exited
	}
}

// Servers are PostgreSQL and Temporal, with their data in a temporary folder.
// Each can be stopped and started again.
type Servers struct {
	Dir                string
	Postgres, Temporal *Process

	outlast                              bool
	password, postgresPort, temporalPort string
	owner                                *syscall.Credential // of PostgreSQL, which refuses root
}

// NewServers starts both. With outlast, a Ctrl-C does not reach them.
func NewServers(ctx context.Context, outlast bool) (*Servers, error) {
	s := &Servers{outlast: outlast, password: rand.Text(), postgresPort: freePort(20_000), temporalPort: freePort(25_000)}
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Servers) start(ctx context.Context) (err error) {
	s.Dir, err = os.MkdirTemp("", "hame-fleet-")
	if err != nil {
		return err
	}
	s.Dir, err = filepath.EvalSymlinks(s.Dir)
	if err != nil {
		return err
	}
	if err := s.initPostgres(); err != nil {
		return err
	}
	if err := s.StartPostgres(ctx); err != nil {
		return err
	}
	return s.StartTemporal(ctx)
}

// freePort looks below the ports of outgoing connections, one of which could take
// a server's while it restarts.
func freePort(from int) string {
	for {
		port := strconv.Itoa(from + random.N(5000))
		l, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			l.Close()
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return port
		}
	}
}

// Database returns the URL of one of PostgreSQL's databases; "postgres" exists.
func (s *Servers) Database(name string) string {
	return fmt.Sprintf("postgres://hame:%s@127.0.0.1:%s/%s?sslmode=disable", s.password, s.postgresPort, name)
}

// Address is Temporal's.
func (s *Servers) Address() string { return "127.0.0.1:" + s.temporalPort }

// Env points hame-fleet at the servers.
func (s *Servers) Env() []string {
	return []string{
		"HAME_FLEET_DATABASE=" + s.Database("postgres"), "HAME_FLEET_WORKSPACES=" + filepath.Join(s.Dir, "workspaces"),
		"TEMPORAL_ADDRESS=" + s.Address(), "TEMPORAL_NAMESPACE=default", "TEMPORAL_TLS=false",
	}
}

func (s *Servers) initPostgres() error {
	home := filepath.Join(s.Dir, "postgres")
	secret := filepath.Join(home, "password")
	if err := errors.Join(os.Mkdir(home, 0o700), os.WriteFile(secret, []byte(s.password), 0o600)); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		const nobody = 65534
		uid := nobody
		gid := nobody
		if u, err := user.Lookup("postgres"); err == nil {
			uid, _ = strconv.Atoi(u.Uid)
			gid, _ = strconv.Atoi(u.Gid)
		}
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := errors.Join(os.Chmod(s.Dir, 0o711), os.Chown(home, uid, gid), os.Chown(secret, uid, gid)); err != nil {
			return err
		}
	}
	out, err := s.asOwner("initdb", "-D", "data", "-U", "hame", "--pwfile", secret, "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	return nil
}

func (s *Servers) asOwner(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = filepath.Join(s.Dir, "postgres")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

// StartPostgres returns when it answers.
func (s *Servers) StartPostgres(ctx context.Context) (err error) {
	cmd := s.asOwner("postgres", "-D", "data", "-h", "127.0.0.1", "-p", s.postgresPort, "-k", "", "-N", "200")
	s.Postgres, err = s.serve(ctx, "postgres", cmd, func(ctx context.Context) error {
		conn, err := pgx.Connect(ctx, s.Database("postgres"))
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
	return err
}

// StartTemporal returns when it answers.
func (s *Servers) StartTemporal(ctx context.Context) (err error) {
	cmd := exec.Command("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", s.temporalPort, "--log-level", "error",
		"--db-filename", filepath.Join(s.Dir, "temporal.db"), "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL",
		"--dynamic-config-value", "matching.numTaskqueueReadPartitions=1", "--dynamic-config-value", "matching.numTaskqueueWritePartitions=1")
	cmd.Env = []string{"HOME=" + s.Dir, "TEMPORAL_VERSION_CHECK_DISABLED=1", "GOGC=400"}
	s.Temporal, err = s.serve(ctx, "temporal", cmd, func(ctx context.Context) error {
		c, err := s.Dial(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		_, err = c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: client.DefaultNamespace})
		return err
	})
	return err
}

// Dial returns a client of Temporal that logs nothing.
func (s *Servers) Dial(ctx context.Context) (client.Client, error) {
	return client.DialContext(ctx, client.Options{HostPort: s.Address(), Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
}

// Log opens a file in Dir for a process's output.
func (s *Servers) Log(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(s.Dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
}

func (s *Servers) serve(ctx context.Context, name string, cmd *exec.Cmd, ready func(context.Context) error) (*Process, error) {
	output, err := s.Log(name)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid = s.outlast
	p, err := Start(cmd)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for err = ready(ctx); err != nil; err = ready(ctx) {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-p.Exited:
		case <-ctx.Done():
		}
		said, _ := os.ReadFile(output.Name())
		return p, fmt.Errorf("%s did not start: %w\n%s", name, err, said[max(len(said)-2000, 0):])
	}
	return p, nil
}

// Close stops the servers, and removes their data.
func (s *Servers) Close() {
	s.Temporal.Stop(syscall.SIGKILL)
	s.Postgres.Stop(syscall.SIGQUIT)
	os.RemoveAll(s.Dir)
}
