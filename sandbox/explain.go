package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/files/nofollow"
	"github.com/hame/hame/sandbox/internal/executor"
)

const (
	keptBlocks = 32
	askOutside = "ask to run this one command outside the sandbox"
)

// blocks are the latest things that the sandbox itself refused.
type blocks struct {
	mu     sync.Mutex
	count  int
	latest []string
}

func (b *blocks) add(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count++
	b.latest = append(b.latest[max(0, len(b.latest)-keptBlocks):], text)
}

func (b *blocks) mark() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.count
}

func (b *blocks) since(mark int) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.latest[max(0, len(b.latest)-(b.count-mark)):])
}

// process is a confined command.
type process struct {
	host.Process
	sandbox  *Sandbox
	args     []string
	dir      string
	since    int
	readOnly bool
}

// Explain implements host.Explainer.
func (p *process) Explain(exit host.Exit, output string) string {
	notes := p.sandbox.blocks.since(p.since)
	refused, lower := len(notes) > 0, strings.ToLower(output)
	const fileErrors = "read-only file system|permission denied|operation not permitted|resource busy|erofs|eacces|only add regular files|unsupported file type"
	if containsAny(lower, fileErrors) {
		for line := range strings.Lines(output) {
			if len(notes) < 8 && containsAny(strings.ToLower(line), fileErrors) {
				notes = append(notes, p.explainLine(line))
			}
		}
	}
	if exit.Code != 0 {
		for _, word := range pathWords(strings.Join(p.args, " ")) {
			if path := p.locate(word); p.sandbox.hides(path) && exists(path) {
				notes = append(notes, path+" is hidden, as are all keys and hame's own data; if it is needed, "+askOutside)
			}
		}
		switch {
		case refused:
		case containsAny(lower, "network is unreachable|enetunreach|could not resolve host|name resolution|eai_again"):
			notes = append(notes, "the only network is the proxy in HTTPS_PROXY, which this program did not use; point it there, or "+askOutside)
		case containsAny(lower, "connection refused|econnrefused|couldn't connect to server|could not connect to server"):
			notes = append(notes, "localhost is the sandbox's own; if the server runs on the host, the user can open it with --allow 'WebFetch(domain:localhost:PORT)'")
		case containsAny(lower, "fork: retry|fork: resource temporarily|cannot fork|can't start new thread"):
			notes = append(notes, "the limit on processes may have been reached; end some, or "+askOutside)
		case containsAny(lower, "cannot allocate|out of memory|memory exhausted|memoryerror|failed to allocate"):
			notes = append(notes, "the limit on memory may have been reached; if more is needed, "+askOutside)
		}
	}
	var lines []string
	for _, note := range notes {
		if note != "" && !slices.Contains(lines, "Sandbox: "+note+".") {
			lines = append(lines, "Sandbox: "+note+".")
		}
	}
	return strings.Join(lines, "\n")
}

func pathWords(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n:,;|&<>()[]'\"`‘’", r) })
	return words[:min(len(words), 64)]
}

func (p *process) locate(word string) string {
	return real(nofollow.Absolute(strings.Replace(word, "$HOME", "~", 1), p.dir, p.sandbox.home))
}

// explainLine finds the path that an error is about. The last word that fits
// wins, since the first is often the program.
func (p *process) explainLine(line string) string {
	s, l := p.sandbox, p.sandbox.layout()
	readOnly := containsAny(strings.ToLower(line), "read-only|erofs")
	for _, word := range slices.Backward(pathWords(line)) {
		switch path := p.locate(word); {
		case s.denied.covers(path):
			return "reading " + path + " is denied by a Read rule, which only the user can change"
		case s.hides(path):
			return path + " is hidden, as are all keys and hame's own data; if it is needed, " + askOutside
		case executor.WithinAny(path, l.protected):
			return path + " is protected, since it configures git or an agent; change it with a file tool, which asks the user, or " + askOutside
		case strings.Contains(word, "/") && !executor.WithinAny(path, l.writable) && (readOnly || !s.mapsTemp()):
			return fmt.Sprintf("%s is outside the writable folders; the user can grant it with --add-dir %s, or you can %s", path, filepath.Dir(path), askOutside)
		}
	}
	if readOnly && p.readOnly {
		return "the workspace is read-only in plan mode"
	} else if readOnly {
		return "only the workspace and /tmp are writable; the user can add a folder with --add-dir, or you can " + askOutside
	}
	return ""
}
