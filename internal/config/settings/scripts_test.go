package settings

import (
	"strings"
	"testing"
)

func TestScriptsAreWhatCommandsRunAndNotWhatTheyWorkOn(t *testing.T) {
	s := &Settings{Workspace: t.TempDir() + "/my project"}
	for entry, want := range map[string]string{
		`"command": "\"$CLAUDE_PROJECT_DIR\"/a/b.sh data.json >> log.txt"`:          "a/b.sh",
		`"command": "cd tools && timeout 5 python3.12 -u check.py src/main.py"`:     "check.py tools/check.py",
		`"command": "bash $(git rev-parse --show-toplevel)/bin/guard"`:              "bin/guard",
		`"command": "python -m ruff check src/main.py; /usr/bin/true"`:              "",
		`"command": "uv", "args": ["run", "server.py", "--db", "x.db"], "cwd": "s"`: "s/server.py",
		`"command": ["node", "${workspaceFolder}/dist/index.js"]`:                   "dist/index.js",
		`"command": "npx", "args": ["@scope/server", "."]`:                          "",
		`"command": "sh", "args": ["-c", "./run --fast"]`:                           "run",
		`"url": "http://h", "headersHelper": "./token.sh"`:                          "token.sh",
	} {
		if got := strings.ReplaceAll(strings.Join(s.scriptsIn([]byte(`{"a": [{`+entry+`}]}`)), " "), s.Workspace+"/", ""); got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
