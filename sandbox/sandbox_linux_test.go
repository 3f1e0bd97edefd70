package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hame/hame/host"
)

func TestMain(m *testing.M) {
	Main()
	if len(os.Args) > 2 && os.Args[1] == "helper" {
		helper(os.Args[2])
	}
	os.Exit(m.Run())
}

// world is a home and a git project, side by side in a temporary folder.
type world struct {
	testing.TB
	root, home, project string
	*Sandbox
}

func newWorld(t testing.TB) *world {
	root := real(t.TempDir())
	w := &world{TB: t, root: root, home: root + "/home", project: root + "/project"}
	t.Setenv("HOME", w.home)
	for _, name := range names("XDG_CONFIG_HOME|XDG_CACHE_HOME|HAME_HOME|GOCACHE|GOMODCACHE|GOPATH|HTTP_PROXY|HTTPS_PROXY|http_proxy|https_proxy") {
		t.Setenv(name, "")
	}
	w.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
	w.write("project/README", "hello\n")
	w.onHost("git init -q && git add . && git commit -qm first")
	return w
}

func (w *world) write(path, text string) {
	w.Helper()
	path = filepath.Join(w.root, path)
	os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		w.Fatal(err)
	}
}

func (w *world) onHost(script string) string {
	w.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = w.project
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("on the host, %s: %v\n%s", script, err, out)
	}
	return string(out)
}

// open starts a sandbox at the given level, Namespaces by default.
func (w *world) open(c Config, levels ...Level) *world {
	w.Helper()
	c.Dirs.Start = w.project
	s, err := New(c)
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() {
		if err := s.Close(); err != nil {
			w.Error(err)
		}
	})
	if w.Sandbox, s.levels = s, levels; levels == nil {
		s.levels = []Level{Namespaces}
	}
	if status := s.Status(); status.Level == None && !required {
		w.Skip(status)
	} else if status.Level == None {
		w.Fatal(status)
	}
	return w
}

// run returns a script's status, and its output with the explanation.
func (w *world) run(script string) (int, string) {
	w.Helper()
	root, err := w.OpenDir(w.Dirs().Temp, true)
	if err != nil {
		w.Fatal(err)
	}
	defer root.Close()
	root.Remove("output")
	out, err := root.OpenFile("output", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		w.Fatal(err)
	}
	defer out.Close()
	p, err := w.Start(w.Context(), host.Command{Args: []string{"bash", "-c", script}, Output: out})
	if err != nil {
		w.Fatal(err)
	}
	exit, err := p.Wait()
	if err != nil {
		w.Fatal(err)
	}
	p.(host.Reviewer).Review(w.Context())
	text, _ := root.ReadFile("output")
	return exit.Code, string(text) + p.(host.Explainer).Explain(exit, string(text))
}

func (w *world) works(script string, want ...string) string {
	w.Helper()
	return w.expect(true, "set -e; "+script, want)
}

func (w *world) fails(script string, want ...string) string {
	w.Helper()
	return w.expect(false, script, want)
}

func (w *world) expect(ok bool, script string, want []string) string {
	w.Helper()
	code, out := w.run(script)
	if ok != (code == 0) {
		w.Errorf("%s: status %d\n%s", script, code, out)
	}
	for _, text := range want {
		if !strings.Contains(out, text) {
			w.Errorf("%s: no %q in\n%s", script, text, out)
		}
	}
	if strings.Contains(out, "DECOY") {
		w.Errorf("%s: a secret got out:\n%s", script, out)
	}
	return out
}

// basics holds at every level.
func basics(t *testing.T, level Level) {
	w := newWorld(t)
	w.write("home/.ssh/id_ed25519", "DECOY")
	w.write("home/.netrc", "DECOY")
	w.write("home/notes", "plain")
	w.write("data/sessions/a", "DECOY")
	w.write("data/skills/a", "a skill")
	w.write("extra/a", "")
	t.Setenv("SERVICE_TOKEN", "DECOY-1234")
	w.open(Config{Hidden: []string{w.root + "/data"}, Readable: []string{w.root + "/data/skills"}, Writable: []string{w.root + "/extra"}, CacheDir: w.root + "/data/cache"}, level)
	w.works("echo a >new; mkdir d; mv new d; echo b >../extra/b; echo c >$TMPDIR/c; echo d >/dev/stderr; cat ~/notes ../data/skills/a; env", "plain", "a skill")
	w.works("mkdir -p $XDG_CACHE_HOME/x; git add .; git commit -qm second")
	w.fails("echo x >~/notes", w.home+"/notes cannot be written")
	w.fails("cat ~/.ssh/id_ed25519", "hidden")
	w.fails("cat ~/.netrc ../data/sessions/a /proc/*/environ")
	w.fails("touch ../data/skills/b")
	w.SetReadOnly(true)
	w.fails("echo x >README")
	w.works("cat README; git status; echo x >$TMPDIR/x")
	w.SetReadOnly(false)
	w.works("echo x >README")
	if code, _ := w.run("kill -9 $$"); code != 137 {
		t.Errorf("status %d after SIGKILL", code)
	}
}

func TestNamespaces(t *testing.T) { basics(t, Namespaces) }
func TestLandlock(t *testing.T)   { basics(t, Landlock) }

// compare runs a script inside and outside by turns, and reports medians, which
// a busy machine disturbs least.
func compare(b *testing.B, script string) {
	w := newWorld(b).open(Config{})
	times := map[string][]time.Duration{}
	for b.Loop() {
		for _, where := range []string{"outside", "inside"} {
			began := time.Now()
			p, err := w.Start(b.Context(), host.Command{Args: []string{"bash", "-c", script}, Output: os.Stderr, Outside: where == "outside"})
			if err != nil {
				b.Fatal(err)
			}
			p.Wait()
			times[where] = append(times[where], time.Since(began))
		}
	}
	for where, all := range times {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, "ms/"+where)
	}
}

func BenchmarkCommand(b *testing.B) { compare(b, "true") }

// Each call that may create a file is shown to the executor first.
func BenchmarkOpen1000Files(b *testing.B) { compare(b, "for i in {1..1000}; do : >>f$i; done") }

func TestCloseWhileStarting(t *testing.T) {
	w := newWorld(t)
	for i := range 20 {
		s, _ := New(Config{Dirs: host.Dirs{Start: w.project}})
		s.Warm()
		time.Sleep(time.Duration(i) * time.Millisecond / 2) // Each round meets another stage.
		if err := s.Close(); err != nil || exists(s.scratch.dir) {
			t.Errorf("round %d: %v; the scratch folder exists: %v", i, err, exists(s.scratch.dir))
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		if _, err := New(Config{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkStartAndClose(b *testing.B) {
	w := newWorld(b)
	var starting time.Duration
	defer func() { b.ReportMetric(starting.Seconds()*1000/float64(b.N), "ms/start") }()
	for b.Loop() {
		began := time.Now()
		s, _ := New(Config{Dirs: host.Dirs{Start: w.project}})
		if status := s.Status(); status.Level == None {
			b.Fatal(status)
		}
		starting += time.Since(began)
		s.Close()
	}
}
