// Package callpipe carries `hame call` from a command to the session that runs it.
//
// It uses a script and named pipes in the host's temporary folder. Those work at every
// level of the sandbox, with no hame binary, and through programs that close the
// descriptors that they inherit. The script writes NAME.call, announces it on the pipe
// "requests", and waits on the pipe NAME.done for NAME.result.
package callpipe

import (
	"bufio"
	"bytes"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hame/hame/host"
)

// Folder is the name of the pipes' folder in the host's temporary one.
const Folder = ".hame-calls"

const (
	maxCall    = 4 << 20
	maxWaiting = 256
)

//go:embed hame.sh
var script string

// Server takes the calls of one host's commands.
type Server struct {
	host host.Host

	mu      sync.Mutex
	dir     *os.Root
	pipe    *os.File
	callers map[string]*Caller
}

// New returns a server, which makes nothing until a command starts.
func New(h host.Host) *Server { return &Server{host: h, callers: map[string]*Caller{}} }

// Caller is one command, with all that it starts.
type Caller struct {
	// Env are the variables that the command needs, and Bin the folder that must lead its PATH.
	Env []string
	Bin string
	// Requests are the calls that wait for an answer.
	Requests chan *Request

	server *Server
	token  string
}

// Request is one call.
type Request struct {
	dir  *os.Root
	name string
}

// Caller prepares for a command.
func (s *Server) Caller() (*Caller, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := filepath.Join(s.host.Dirs().Temp, Folder)
	if !s.intact() {
		if err := s.listen(path); err != nil {
			return nil, err
		}
	}
	c := &Caller{server: s, token: rand.Text(), Requests: make(chan *Request, maxWaiting)}
	c.Env = []string{"HAME_CALLER=" + c.token, "HAME_CALL=" + path + "/bin/hame"}
	c.Bin = path + "/bin"
	s.callers[c.token] = c
	return c, nil
}

// intact is false at first, and after a command has emptied the temporary folder.
func (s *Server) intact() bool {
	if s.dir == nil {
		return false
	}
	_, err := s.dir.Lstat("requests")
	return err == nil
}

func (s *Server) listen(path string) (err error) {
	s.stop()
	s.dir, err = s.host.OpenDir(path, true)
	if err != nil {
		return err
	}
	err = errors.Join(s.dir.RemoveAll("requests"), s.dir.RemoveAll("bin"), s.dir.Mkdir("bin", 0o700), s.writeScript(), makePipe(s.dir, "requests"))
	if err == nil {
		// Open for writing too, so that it does not end with each script.
		s.pipe, err = openAs(s.dir, "requests", os.O_RDWR, fs.ModeNamedPipe)
	}
	if err != nil {
		s.stop()
		return err
	}
	go s.serve(s.dir, s.pipe)
	return nil
}

// writeScript keeps other goroutines from forking meanwhile: a child would hold the file
// open for writing, and then nobody could run it.
func (s *Server) writeScript() error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return s.dir.WriteFile("bin/hame", []byte(script), 0o700)
}

func (s *Server) serve(dir *os.Root, pipe *os.File) {
	lines := bufio.NewReader(pipe)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		token, name, _ := strings.Cut(string(line), " ")
		if refusal := s.queue(token, &Request{dir, name}); refusal != "" {
			(&Request{dir, name}).Answer(refusal, true)
		}
	}
}

const ended = "hame call works only while the command that started it runs, or is a job."

func (s *Server) queue(token string, r *Request) (refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.callers[token]
	if c == nil {
		return ended
	}
	select {
	case c.Requests <- r:
		return ""
	default:
		return fmt.Sprintf("%d calls wait already; make fewer at once.", maxWaiting)
	}
}

// Close refuses the calls that wait, and all later ones.
func (c *Caller) Close() {
	c.server.mu.Lock()
	delete(c.server.callers, c.token)
	c.server.mu.Unlock()
	for {
		select {
		case r := <-c.Requests:
			r.Answer(ended, true)
		default:
			return
		}
	}
}

// Close ends the server.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

func (s *Server) stop() {
	if s.dir != nil {
		s.pipe.Close()
		s.dir.Close()
	}
	s.dir = nil
	s.pipe = nil
}

// Call is what a script asks for.
type Call struct {
	Tool string
	Args []byte
	// Dir is the script's folder, as it sees it.
	Dir string
}

// Call fails if the script has gone.
func (r *Request) Call() (Call, error) {
	file, err := openAs(r.dir, r.name+".call", os.O_RDONLY, 0)
	if err != nil {
		return Call{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxCall+1))
	if len(data) > maxCall {
		return Call{}, fmt.Errorf("the arguments of a call may have %d MB", maxCall>>20)
	}
	tool, rest, _ := bytes.Cut(data, []byte{0})
	dir, args, _ := bytes.Cut(rest, []byte{0})
	return Call{Tool: string(tool), Args: bytes.TrimSpace(args), Dir: string(dir)}, err
}

// Answer gives the script its result. Nothing happens if it has gone.
func (r *Request) Answer(result string, failed bool) {
	done, err := openAs(r.dir, r.name+".done", os.O_WRONLY, fs.ModeNamedPipe)
	if err != nil {
		return
	}
	defer done.Close()
	if result != "" && !strings.HasSuffix(result, "\n") {
		result += "\n"
	}
	file, err := r.dir.OpenFile(r.name+".result", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = file.WriteString(result)
		file.Close()
	}
	status := "0\n"
	if failed || err != nil {
		status = "1\n"
	}
	done.SetWriteDeadline(time.Now().Add(time.Second))
	done.WriteString(status)
}

// openAs never waits, and insists on the kind of file, since commands can write the folder.
func openAs(dir *os.Root, name string, flag int, kind fs.FileMode) (*os.File, error) {
	file, err := dir.OpenFile(name, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || info.Mode().Type() != kind {
		file.Close()
		return nil, fmt.Errorf("%s was replaced", name)
	}
	return file, nil
}
