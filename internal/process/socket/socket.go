// Package socket makes Unix sockets that only this user can reach.
package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Listener accepts this user's connections, and removes its file on Close.
type Listener struct {
	listener *net.UnixListener
	path     string
}

// Listen replaces whatever socket is at path; the caller must know that to be stale.
func Listen(path string) (*Listener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	name, release, err := shortName(path)
	if err != nil {
		return nil, err
	}
	defer release()
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: name, Net: "unix"})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	return &Listener{l, path}, nil
}

// Accept passes over the connections of other users, whom a folder's mode should have stopped.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.listener.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if isOwn(conn) {
			return conn, nil
		}
		conn.Close()
	}
}

// Close stops listening.
func (l *Listener) Close() error { return errors.Join(os.Remove(l.path), l.listener.Close()) }

// Dial connects to a socket of this user's.
func Dial(path string) (net.Conn, error) {
	name, release, err := shortName(path)
	if err != nil {
		return nil, err
	}
	defer release()
	conn, err := net.DialTimeout("unix", name, time.Second)
	if err == nil && !isOwn(conn.(*net.UnixConn)) {
		return nil, errors.Join(fmt.Errorf("%s belongs to another user", path), conn.Close())
	}
	return conn, err
}

func isOwn(conn *net.UnixConn) (own bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	err = raw.Control(func(fd uintptr) {
		uid, err := peer(int(fd))
		own = err == nil && uid == os.Geteuid()
	})
	return err == nil && own
}
