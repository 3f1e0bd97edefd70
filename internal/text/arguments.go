package text

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// MainArgument returns the argument that best tells a person what a call does,
// such as its command or path; failing that, all of them as JSON.
func MainArgument(args json.RawMessage) string {
	var fields map[string]any
	if json.Unmarshal(args, &fields) != nil || len(fields) == 0 {
		return ""
	}
	if job, _ := fields["job"].(float64); job != 0 {
		return strings.TrimSpace(fmt.Sprintf("job %v %s", job, first(fields, "input", "command")))
	}
	main := first(fields, "command", "cmd", "pattern", "path", "file_path", "url", "query", "question", "prompt", "name", "agent", "id")
	if len(fields) == 1 {
		main = cmp.Or(main, first(fields, "note", "search", "action"))
	}
	if dir := first(fields, "workdir"); dir != "" && main != "" {
		return "cd " + Quote(dir) + " && " + main
	}
	return cmp.Or(main, string(args))
}

func first(fields map[string]any, names ...string) string {
	for _, name := range names {
		if value, _ := fields[name].(string); value != "" {
			return value
		}
	}
	return ""
}
