// Package executor is the long-lived process that starts confined commands,
// and the messages that it exchanges with its parent.
package executor

import (
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/journal"
)

// Name is the program name that makes a binary act as the executor.
const Name = "hame-sandbox"

// Version changes with the messages, since the two sides may be two binaries.
const Version = 6

// Kind is what a Mount does to its path.
type Kind int

// The kinds, in the order that they apply to one path.
const (
	Readable Kind = iota // Show Source, read-only.
	Writable             // Show Source, writable except in read-only commands.
	Scratch              // Show Source, always writable.
	Overlay              // Keep changes in the folder Source.
	Pin                  // Forbid renaming and removal.
	Track                // Make read-only, until the parent allows a Change.
	Protect              // Make read-only.
	Hide                 // Show as empty.
	Deny                 // Refuse to open.
)

// Mount is one change to the view of the file system.
type Mount struct {
	Kind   Kind
	Path   string
	Source string `json:",omitempty"`
	// Lower is the folder that an Overlay shows, if that is not its Path.
	Lower string `json:",omitempty"`
	// Late is set for a Scratch mount that waits until its Path exists.
	Late bool `json:",omitempty"`
}

// Setup is the first message.
type Setup struct {
	Version int
	// Mount is set if the executor arranges its own namespaces, and Shared if
	// it has none at all.
	Mount, Shared bool
	Mounts        []Mount
	// The parent judges each Change to a Watched path, to one that matches Globs,
	// or to one that has one of Names as a part.
	Watched, Globs, Names []string
	// Landlock is the version of Landlock to use.
	Landlock int
	// Canary is a file that the user may write, and a command must not.
	Canary string
	// With Shared, these are the proxy's port, and what stands in for /dev/shm.
	ProxyPort    int
	SharedMemory string
	Processes    int
	Memory       int64
}

// paths returns those of the mounts of some kinds.
func (s *Setup) paths(kinds ...Kind) (paths []string) {
	for _, m := range s.Mounts {
		if slices.Contains(kinds, m.Kind) {
			paths = append(paths, m.Path)
		}
	}
	return paths
}

// Action is what a system call does to a path.
type Action int

// The actions.
const (
	Read Action = iota
	Write
	MakeDir
	MakeNode // A symbolic link, a socket or a pipe.
	Link     // A hard link, to From.
	Rename   // From is the old name.
	Remove
	Chmod
	SetAttributes // The owner, times or extended attributes.
)

// Change is a system call that waits for the parent's verdict.
type Change struct {
	Action Action
	// Path and From have no links in them, unless as their last part.
	Path, From []byte
	// ByGit is set if the caller is a git program that commands cannot have written.
	ByGit bool
}

// The verdicts on a Change.
const (
	Allow  = iota
	Refuse // The call fails.
	Done   // The call succeeds and does nothing: the parent has seen to it.
)

// Message is a request, a reply or a notice.
type Message struct {
	Op    string `json:",omitempty"` // Empty in a reply.
	ID    int    `json:",omitempty"` // Pairs a reply with its request.
	Error string `json:",omitempty"`

	Setup    *Setup         `json:",omitempty"`
	Args     [][]byte       `json:",omitempty"` // Bytes, since JSON would mend text that is not UTF-8.
	Env      [][]byte       `json:",omitempty"`
	Path     string         `json:",omitempty"`
	Paths    []string       `json:",omitempty"`
	Covers   []Mount        `json:",omitempty"`
	ReadOnly bool           `json:",omitempty"`
	Input    host.Input     `json:",omitempty"`
	Job      int            `json:",omitempty"`
	Code     int            `json:",omitempty"`
	Grace    time.Duration  `json:",omitempty"`
	Address  netip.AddrPort `json:",omitzero"`
	Change   *Change        `json:",omitempty"`
	// Unsettled says that the parent has yet to check the outcome of Changes that it
	// allowed, so that their Track mounts must be off.
	Unsettled bool `json:",omitempty"`
	// Lift takes every Track mount off, for a command whose calls cannot be watched.
	Lift bool `json:",omitempty"`

	Span    *journal.Span    `json:",omitempty"`
	Summary *journal.Summary `json:",omitempty"`
	Risk    *journal.Risk    `json:",omitempty"`
	// Idle says that no process is left, and that the journal has nothing to seal.
	Idle bool `json:",omitempty"`

	// File travels beside the message. Its receiver closes it.
	File *os.File `json:"-"`
}

// The operations.
const (
	OpSetup    = "setup"    // The reply has the proxy's listener, the overlays that failed, and Code 1 if calls are watched.
	OpEnv      = "env"      // The environment of all later commands.
	OpStart    = "start"    // Covers are those that are new, and Paths are watched beside Setup.Watched.
	OpTerminal = "terminal" // The reply has the master of a new pseudo-terminal.
	OpKill     = "kill"     // Ends a job's process group.
	OpStop     = "stop"     // Asks it to end, and kills it after Grace. The reply comes when it has ended.
	OpExit     = "exit"     // A job has ended.
	OpOpened   = "opened"   // A server listens inside.
	OpClosed   = "closed"   // It no longer does.
	OpDial     = "dial"     // The reply has a connection to a server inside.
	OpServes   = "serves"   // The reply has Code 1 if only commands listen on this port of the host.
	OpReach    = "reach"    // May a command reach this address on the host's loopback?
	OpBridge   = "bridge"   // The reply has a listener inside.
	OpChange   = "change"   // The reply's Code is the verdict.
	OpFolder   = "folder"   // The reply has the folder Path, as commands see it.
	OpFill     = "fill"     // A command is about to move or remove Path, so no overlay may stay in it.
	OpBlocked  = "blocked"  // A command tried to write Path, or to reach Address, where it cannot.

	OpOutside    = "outside"    // File is a socket on which to ask for OpAttributes. It comes before OpJournals.
	OpAttributes = "attributes" // The reply's Args has those of Args, as the parent sees them.
	OpJournals   = "journals"   // File is the store in which changes under Paths are saved.
	OpSpan       = "span"       // Seals the journal and begins Span. The reply has the Summary.
	OpRisk       = "risk"       // A change could not be taken back. The reply's Code is the verdict.
)

// Bytes converts words for a Message.
func Bytes(words []string) [][]byte {
	out := make([][]byte, len(words))
	for i, w := range words {
		out[i] = []byte(w)
	}
	return out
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
