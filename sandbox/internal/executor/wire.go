// Package executor is the long-lived process that starts confined commands,
// and the messages that it exchanges with its parent.
package executor

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Name is the program name that makes a binary act as the executor.
const Name = "hame-sandbox"

// Version changes with the messages, since the two sides may be two binaries.
const Version = 1

// Kind is what a Mount does to its path.
type Kind int

// The kinds, in the order that they apply to one path.
const (
	Readable Kind = iota // Show Source, read-only.
	Writable             // Show Source, writable except in read-only commands.
	Scratch              // Show Source, always writable.
	Overlay              // Keep changes in the folder Source.
	Pin                  // Forbid renaming and removal.
	Protect              // Make read-only.
	Hide                 // Show as empty.
	Deny                 // Refuse to open.
)

// Mount is one change to the view of the file system.
type Mount struct {
	Kind   Kind
	Path   string
	Source string `json:",omitempty"`
}

// Setup is the first message.
type Setup struct {
	Version int
	// Mount is set if the executor arranges its own namespaces, and Shared if
	// it has none at all.
	Mount, Shared bool
	Mounts        []Mount
	// Guarded paths may not be created. Configs are those of git, and Hooks
	// its folders of hooks.
	Guarded, Configs, Hooks []string
	// Canary is a file that the user may write, and a command must not.
	Canary    string
	ProxyPort int // With Shared.
	Processes int
	Memory    int64
}

// Message is a request, a reply or a notice.
type Message struct {
	Op    string `json:",omitempty"` // Empty in a reply.
	ID    int    `json:",omitempty"` // Pairs a reply with its request.
	Error string `json:",omitempty"`

	Setup    *Setup   `json:",omitempty"`
	Args     [][]byte `json:",omitempty"` // Bytes, since JSON would mend text that is not UTF-8.
	Env      [][]byte `json:",omitempty"`
	Path     string   `json:",omitempty"`
	Paths    []string `json:",omitempty"`
	Covers   []Mount  `json:",omitempty"`
	ReadOnly bool     `json:",omitempty"`
	Job      int      `json:",omitempty"`
	Code     int      `json:",omitempty"`
	Port     int      `json:",omitempty"`

	// File travels beside the message. Its receiver closes it.
	File *os.File `json:"-"`
}

// The operations.
const (
	OpSetup  = "setup"  // The reply has the proxy's listener, the overlays that failed, and Code 1 if calls are watched.
	OpEnv    = "env"    // The environment of all later commands.
	OpStart  = "start"  // Covers are those that are new.
	OpKill   = "kill"   // Ends a job's process group.
	OpExit   = "exit"   // A job has ended.
	OpOpened = "opened" // A server listens inside.
	OpClosed = "closed" // It no longer does.
	OpDial   = "dial"   // The reply has a connection to a server inside.
	OpReach  = "reach"  // May a command reach this port of the host?
	OpBridge = "bridge" // The reply has a listener inside.
	OpConfig = "config" // Git wants to replace its config by the lock file.
)

const (
	maxMessage  = 32 << 20
	callTimeout = 30 * time.Second
)

// ErrGone says that the other side has ended.
var ErrGone = errors.New("the sandbox's executor has ended")

// Conn is either end of the socket pair.
type Conn struct {
	socket *net.UnixConn
	done   chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan Message
}

// NewConn takes over a socket.
func NewConn(f *os.File) (*Conn, error) {
	defer f.Close()
	c, err := net.FileConn(f)
	if err != nil {
		return nil, err
	}
	socket, ok := c.(*net.UnixConn)
	if !ok {
		return nil, errors.New("not a Unix socket")
	}
	return &Conn{socket: socket, done: make(chan struct{}), waiting: map[int]chan Message{}}, nil
}

// Done is closed once Serve has returned.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close ends Serve on both sides.
func (c *Conn) Close() { c.socket.Close() }

// Send sends m without waiting for a reply.
func (c *Conn) Send(m Message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	data := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	var rights []byte
	if m.File != nil {
		rights = syscall.UnixRights(int(m.File.Fd()))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.socket.SetWriteDeadline(time.Now().Add(callTimeout))
	n, _, err := c.socket.WriteMsgUnix(data, rights, nil)
	if err == nil && n < len(data) {
		_, err = c.socket.Write(data[n:])
	}
	if err != nil {
		c.Close()
		return ErrGone
	}
	return nil
}

// Reply answers request with m, or with err, and closes m's file.
func (c *Conn) Reply(request, m Message, err error) {
	if m.ID = request.ID; err != nil {
		m.Error = err.Error()
	}
	c.Send(m) // A failure ends Serve.
	m.File.Close()
}

// Call sends m and waits for the reply. A side that stays silent is cut off.
func (c *Conn) Call(m Message) (Message, error) {
	reply := make(chan Message, 1)
	c.mu.Lock()
	c.lastID++
	m.ID = c.lastID
	c.waiting[m.ID] = reply
	c.mu.Unlock()
	if err := c.Send(m); err != nil {
		return Message{}, err
	}
	defer time.AfterFunc(callTimeout, c.Close).Stop()
	select {
	case m = <-reply:
	case <-c.done:
		if len(reply) == 0 {
			return Message{}, ErrGone
		}
		m = <-reply
	}
	if m.Error != "" {
		return m, errors.New(m.Error)
	}
	return m, nil
}

// Serve hands requests and notices to handle, in order, until either side
// closes. handle must not wait for a reply.
func (c *Conn) Serve(handle func(Message)) {
	defer close(c.done)
	defer c.Close()
	for {
		m, err := c.receive()
		if err != nil {
			return
		}
		if m.Op != "" {
			handle(m)
			continue
		}
		c.mu.Lock()
		if reply, ok := c.waiting[m.ID]; ok {
			reply <- m
			delete(c.waiting, m.ID)
		}
		c.mu.Unlock()
	}
}

func (c *Conn) receive() (m Message, err error) {
	head, control := make([]byte, 4), make([]byte, syscall.CmsgSpace(4))
	n, controlLen, _, _, err := c.socket.ReadMsgUnix(head, control)
	if err != nil {
		return m, err
	}
	if parts, _ := syscall.ParseSocketControlMessage(control[:controlLen]); len(parts) > 0 {
		if fds, _ := syscall.ParseUnixRights(&parts[0]); len(fds) > 0 {
			m.File = os.NewFile(uintptr(fds[0]), "received")
		}
	}
	if _, err := io.ReadFull(c.socket, head[n:]); err != nil {
		return m, err
	}
	size := binary.BigEndian.Uint32(head)
	if size > maxMessage {
		return m, errors.New("message too large")
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c.socket, body); err != nil {
		return m, err
	}
	err = json.Unmarshal(body, &m)
	return m, err
}

// Bytes converts words for a Message.
func Bytes(words []string) [][]byte {
	out := make([][]byte, len(words))
	for i, w := range words {
		out[i] = []byte(w)
	}
	return out
}

// Within reports whether a clean path is dir or lies under it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny is Within for a list of folders.
func WithinAny(path string, dirs []string) bool {
	for _, dir := range dirs {
		if Within(path, dir) {
			return true
		}
	}
	return false
}

// Override returns a copy of env in which pairs replace those of their names.
func Override(env, pairs []string) []string {
	env = slices.Clone(env)
	for _, pair := range pairs {
		if name := pair[:strings.IndexByte(pair, '=')+1]; name != "" {
			env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name) }), pair)
		}
	}
	return env
}
