//go:build projects

package harness_test

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

// realProject is a public project, as its registry has it.
type realProject struct {
	name string
	// fetch unpacks it into the current folder.
	fetch string
	// work is what the model runs, one command to a line, and passed what its tests then print.
	work, passed string
	// afterwards must work in the user's own shell.
	afterwards string
	// hooks is set if it installs git hooks, which is a question of its own.
	hooks bool
}

const (
	pythonSource = `python3 -m pip download -q --no-deps --no-binary itsdangerous itsdangerous==2.2.0 && tar xf *.gz --strip-components 1 && rm *.gz`
	nodeSource   = `npm pack -s minimist@1.2.8 && tar xf *.tgz --strip-components 1 && rm *.tgz && npm pkg delete devDependencies scripts && npm pkg set devDependencies.tape=5`
	javaSource   = `mvn -q -B dependency:copy -Dartifact=org.codehaus.plexus:plexus-interpolation:1.27:zip:source-release -DoutputDirectory=.. && (cd .. && jar xf *.zip) && cp -r ../plexus-*/. .`
	// The Java project's own tests read this variable.
	javaHome = `JAVA_HOME=$(realpath "$(which java)" | sed s,/bin/java,,) `
)

func realProjects() []realProject {
	return []realProject{
		{
			name: "pip", fetch: pythonSource, passed: " passed",
			work:       "python3 -m venv .venv && .venv/bin/pip install -q -e . pytest freezegun\n.venv/bin/pytest -q",
			afterwards: ".venv/bin/pytest -q",
		},
		{
			name: "uv", fetch: pythonSource, passed: " passed",
			work:       "uv add -q --dev pytest freezegun\nuv build -q\nuvx -q pyflakes src/itsdangerous/signer.py\nuv run pytest -q",
			afterwards: ".venv/bin/pytest -q",
		},
		{
			name: "npm", fetch: nodeSource, passed: "# ok",
			work:       "npm install\nnpx tape 'test/*.js' | tail",
			afterwards: "npx tape test/bool.js",
		},
		{
			name: "pnpm", fetch: nodeSource, passed: "# ok",
			work:       "pnpm install\npnpm add -D semver\npnpm exec tape 'test/*.js' | tail",
			afterwards: "pnpm add -D ms && pnpm exec tape test/bool.js",
		},
		{
			name: "yarn", fetch: nodeSource, passed: "# ok",
			work:       "yarn install\nyarn -s tape 'test/*.js' | tail",
			afterwards: "yarn -s tape test/bool.js",
		},
		{
			name: "husky", fetch: nodeSource, passed: "the hook ran", hooks: true,
			work: "npm install -D husky && npx husky init && echo 'echo the hook ran' >.husky/pre-commit\nnpm install",
		},
		{
			name: "pre-commit", passed: "Passed", hooks: true,
			fetch: pythonSource + ` && echo '{repos: [{repo: local, hooks: [{id: a, name: a, language: system, entry: "true"}]}]}' >.pre-commit-config.yaml`,
			work:  "python3 -m venv .venv && .venv/bin/pip install -q pre-commit\n.venv/bin/pre-commit install",
		},
		{
			name: "go", passed: "ok  \tgithub.com/spf13/cobra/doc",
			fetch: `GOFLAGS=-modcacherw go mod download github.com/spf13/cobra@v1.8.1 && cp -r "$(go env GOMODCACHE)"/github.com/spf13/cobra@*/. . && chmod -R u+w .`,
			work:  "go build ./...\ngo test ./doc",
		},
		{
			name: "cargo", passed: "test result: ok",
			fetch: `cargo new -q ../stub && (cd ../stub && cargo add -q heck@=0.5.0 && cargo vendor -q >/dev/null) && cp -r ../stub/vendor/heck/. . && cargo add -q --dev itoa`,
			work:  "cargo build -q\ncargo test -q",
		},
		{
			name: "maven", fetch: javaSource, passed: "BUILD SUCCESS",
			work: javaHome + "mvn -B -ntp package | tail -20",
		},
		{
			name: "gradle", passed: "BUILD SUCCESSFUL",
			fetch: javaSource + ` && rm pom.xml && echo "plugins { id 'java' }; repositories { mavenCentral() }; test { useJUnitPlatform() }
				dependencies { testImplementation 'org.junit.jupiter:junit-jupiter:5.10.2'; testRuntimeOnly 'org.junit.platform:junit-platform-launcher' }" >build.gradle`,
			work: javaHome + "gradle --no-daemon test",
		},
	}
}

// asUser runs a script as the user would, with a given home.
func (p *project) asUser(home, script string) {
	p.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = p.dir
	cmd.Env = append(os.Environ(), "HOME="+home, "MAVEN_OPTS=-Duser.home="+home)
	if out, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestRealProjectsAreBuiltTestedAndCommittedWithOneQuestion(t *testing.T) {
	downloads := t.TempDir() // Not the project's home, whose caches must start empty.
	for _, real := range realProjects() {
		t.Run(real.name, func(t *testing.T) {
			p := newProject(t)
			t.Setenv("HOME", p.home)
			p.write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
			defer p.asUser(p.home, "chmod -R u+w ~") // Go's cache is read-only.
			p.asUser(downloads, real.fetch)
			p.asUser(p.home, `printf '%s\n' .venv node_modules target build dist .gradle >>.gitignore; git init -q; git add -A; git commit -qm source`)

			var turns []llmtest.Turn
			for _, command := range append(strings.Split(real.work, "\n"), "date >NOTES && git add -A && git commit -qm 'The work'") {
				turns = append(turns, llmtest.Call("bash", args{"command": "set -o pipefail; " + command, "timeout": 900}))
			}
			p.script(append(turns, llmtest.Say("Done."))...)
			asked := make(chan session.Question, 100)
			p.attend("Build it.", func(q session.Question) session.Answer {
				asked <- q
				return session.Answer{Allow: true}
			})

			seen := strings.TrimPrefix(p.sent(-1), p.request(-1).System)
			p.lacks(seen, "Exit status")
			p.lacks(seen, "Sandbox:")
			p.contains(seen, real.passed)
			p.contains(p.shell("git log --oneline"), "The work")
			p.lacks(p.shell("git ls-files; git status --short"), ".hame")
			p.contains(p.read(".hame/settings.local.json"), "WebFetch(domain:")
			close(asked)
			topics := map[string]bool{"protected files": !real.hooks}
			for q := range asked {
				if topics[q.Tool] {
					t.Errorf("a question too many: %+v", q)
				}
				topics[q.Tool] = true
			}
			if level := cmp.Or(os.Getenv("HAME_SANDBOX_LEVEL"), "namespaces"); string(p.open().Sandbox().Level) != level {
				t.Errorf("the sandbox's level was not %s", level)
			}
			p.asUser(p.home, real.afterwards)
		})
	}
}
