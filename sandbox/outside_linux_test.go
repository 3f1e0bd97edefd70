//go:build outside

package sandbox

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const required = true

func TestBubblewrap(t *testing.T) { basics(t, Bubblewrap) }

func TestGoBuild(t *testing.T) {
	w := newWorld(t)
	w.write("project/go.mod", "module example.com/a\n\ngo 1.22\n")
	w.write("project/main.go", "package main\n\nfunc main() { println(\"built\") }\n")
	w.onHost("go build -o /dev/null") // The host's cache is then warm.
	if out := w.open(Config{}).works("go build -x -o a 2>&1; ./a", "built"); strings.Contains(out, "-p runtime ") {
		t.Error("the host's cache was not used")
	}
}

// registry serves one package to the sandbox, as a private mirror would.
func (w *world) registry() (Config, string) {
	w.write("dep/package/package.json", `{"name": "dep", "version": "1.0.0"}`)
	w.write("dep/package/index.js", `console.log("from dep")`)
	w.onHost("tar czf ../dep/dep.tgz -C ../dep package")
	site := httptest.NewServer(http.FileServer(http.Dir(w.root + "/dep")))
	w.Cleanup(site.Close)
	w.write("home/.npmrc", "registry="+site.URL+"\naudit=false\nupdate-notifier=false\n")
	return Config{Hosts: func(host string, _ int) (bool, bool, string) { return host == "127.0.0.1", true, "" }}, site.URL + "/dep.tgz"
}

func TestNpmCi(t *testing.T) {
	w := newWorld(t)
	config, dep := w.registry()
	w.write("project/package.json", `{"name": "a", "dependencies": {"dep": "`+dep+`"}}`)
	w.onHost("npm install --package-lock-only; rm -r ~/.npm/_cacache")
	w.open(config).works(`npm ci; node -e 'require("dep")'`, "from dep")
}

func TestPnpmWorkspace(t *testing.T) {
	w := newWorld(t)
	config, dep := w.registry()
	w.write("project/package.json", `{"name": "root"}`)
	w.write("project/pnpm-workspace.yaml", "packages: [a, b]\n")
	w.write("project/a/package.json", `{"name": "a", "version": "1.0.0", "dependencies": {"dep": "`+dep+`"}}`)
	w.write("project/a/index.js", `require("dep")`)
	w.write("project/b/package.json", `{"name": "b", "dependencies": {"a": "workspace:*"}, "scripts": {"test": "node -e 'require(\"a\")'"}}`)
	w.open(config).works("pnpm install; pnpm -r test; test ! -e .pnpm-store", "from dep")
}

func TestPythonsServersAndPoolsWorkAtEachVersion(t *testing.T) {
	atEachVersion(t, func(t *testing.T, level Level) {
		w := newWorld(t)
		w.write("project/test_a.py", pythonTests)
		w.open(Config{}, level).works("pytest -q", "4 passed")
	})
}

const pythonTests = `import http.server, multiprocessing, os, pty, pytest, threading, urllib.request

def test_loopback(tmp_path):
    (tmp_path / "a").write_text("a")
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    assert urllib.request.urlopen(f"http://localhost:{server.server_port}/README").read() == b"hello\n"

@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_processes(method):
    context = multiprocessing.get_context(method)
    with context.Pool(2) as pool, context.Manager() as manager:
        assert pool.map(abs, manager.list([-1])) == [1]

def test_terminal():
    assert os.isatty(pty.openpty()[1])
`

func TestLFSWorksUnasked(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level Level) {
		w := newWorld(t)
		w.onHost("git lfs install --skip-repo")
		u := &user{}
		w.open(u.config(), level)
		w.works("git lfs track '*.bin'; echo large >a.bin; git add -A; git commit -qm large; git lfs ls-files", "a.bin")
		w.works("git checkout -q HEAD^; git checkout -q main; cat a.bin", "large")
		if u.asked != nil {
			t.Errorf("asked %+v", u.asked)
		}
	})
}
