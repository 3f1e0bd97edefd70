// Package host is the one way that tools reach files and processes, so that a
// sandbox can take the place of the plain machine.
package host

import (
	"context"
	"os"
	"time"
)

// Host is a place where tools work. All its paths are as commands see them.
// It is safe for concurrent use.
type Host interface {
	Dirs() Dirs
	// Resolve makes path absolute against Dirs.Start, expands a leading "~",
	// and follows every link. The end of the path need not exist.
	Resolve(path string) (string, error)
	// OpenDir opens a folder whose path came from Resolve. It fails if any
	// part of the path has since become a link, so that what was judged is
	// what is opened. With create, it makes missing folders.
	OpenDir(dir string, create bool) (*os.Root, error)
	// Start runs a command in a process group of its own. ctx bounds the start alone.
	Start(ctx context.Context, cmd Command) (Process, error)
	// Close ends every process that was started, and all their children, and
	// removes Dirs.Temp.
	Close() error
}

// Dirs are a host's folders, absolute and free of links.
type Dirs struct {
	// Workspace is the project: the git root, else Start.
	Workspace string
	// Start is where commands and relative paths start.
	Start string
	// Temp is private scratch space that lasts until Close. It may not exist
	// before OpenDir creates it.
	Temp string
}

// Command is a program to start.
type Command struct {
	// Args is the program, looked up on PATH, and its arguments.
	Args []string
	Dir  string
	// Env holds NAME=value pairs that override the host's environment.
	Env []string
	// Output takes both standard output and standard error. The caller may
	// close it as soon as Start returns.
	Output *os.File
	// Input says what the command reads. By default that is nothing.
	Input Input
	// ReadOnly asks a host that confines commands to keep this one from writing the workspace.
	ReadOnly bool
	// Outside runs the command without confinement, with the user's own
	// environment. Only a gate's consent justifies it.
	Outside bool
	// Hosts are opened to this command and later ones: "name", "name:port", or
	// Packages. Only a person's consent justifies them.
	Hosts []string
}

// Input is where a command's standard input comes from.
type Input int

// The values of Input.
const (
	NoInput Input = iota
	// TerminalInput: Output is a terminal, which is the command's input and controls it.
	TerminalInput
	// SocketInput: Output is a socket, which carries a protocol both ways. Standard
	// error is discarded.
	SocketInput
)

// TerminalOpener is a Host whose commands do not see the machine's own terminals.
type TerminalOpener interface {
	// OpenTerminal makes a pseudo-terminal. The slave is for Command.Output.
	OpenTerminal() (master, slave *os.File, err error)
}

// Packages, in Command.Hosts, stands for the hosts of the user's package managers.
const Packages = "packages"

// Process is a started command.
type Process interface {
	// Wait returns when the command itself has ended, whatever its children
	// do. It is called once.
	Wait() (Exit, error)
	// Kill ends the command's whole process group at once, even after Wait.
	Kill() error
}

// Exit says how a command ended.
type Exit struct {
	// Code is the exit status, or 128 plus the signal that ended it.
	Code int
}

// Stopper is a Process that can be asked to end, so that a server may flush its data and
// remove its lock file.
type Stopper interface {
	// Stop sends SIGTERM to all that Kill would end, and kills what is left after grace. It
	// returns as soon as nothing is. Kill may be called meanwhile.
	Stop(grace time.Duration)
}

// Explainer is a Process that can tell what its host blocked.
type Explainer interface {
	// Explain is given the end of the output so far. It says what was blocked
	// since the last call and how to grant it, or returns "". Before the command
	// has ended, exit is the zero value.
	Explain(exit Exit, output string) string
}

// Reviewer is a Process whose host holds some changes back for the user's consent.
type Reviewer interface {
	// Review asks about the changes held so far, and makes those that the user
	// agrees to. It comes before Explain, which tells of the others.
	Review(ctx context.Context)
}

// Reacher is a Process whose host sees its connections.
type Reacher interface {
	// Reached names a host that the command has connected to, or returns "". Its
	// output may then hold a stranger's text.
	Reached() string
}
