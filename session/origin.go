package session

import "strings"

// Origin says who caused an event or wrote a text: a kind, and perhaps a
// colon and a name, as in "web:example.com".
type Origin string

// The kinds of Origin.
const (
	FromUser       Origin = "user"
	FromModel      Origin = "model"
	FromHarness    Origin = "harness"
	FromMiddleware Origin = "middleware"
	FromTool       Origin = "tool"
	FromProject    Origin = "project"
	FromWeb        Origin = "web"
	FromMCP        Origin = "mcp"
	FromSubagent   Origin = "subagent"
	FromRemote     Origin = "remote"
)

// Named returns the origin with a name after its kind.
func (o Origin) Named(name string) Origin { return o.Kind() + ":" + Origin(name) }

// Kind returns the origin without its name.
func (o Origin) Kind() Origin {
	kind, _, _ := strings.Cut(string(o), ":")
	return Origin(kind)
}

// Name returns the origin's name, if it has one.
func (o Origin) Name() string {
	_, name, _ := strings.Cut(string(o), ":")
	return name
}

// Outside reports whether a stranger may have written the text.
func (o Origin) Outside() bool {
	kind := o.Kind()
	return kind == FromWeb || kind == FromMCP || kind == FromRemote
}
