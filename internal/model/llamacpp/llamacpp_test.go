package llamacpp

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// hub serves one repository, and breaks off its first download halfway.
type hub struct {
	name    string
	content []byte
	corrupt bool
	env     map[string]string
	notices []string
	done    int64

	mu     sync.Mutex
	ranges []string
}

func (h *hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !strings.Contains(r.URL.Path, h.name) || r.Header.Get("Authorization") != "Bearer dummy":
		w.WriteHeader(http.StatusForbidden)
	case strings.HasSuffix(r.URL.Path, "/tree/main"):
		fmt.Fprintf(w, `[{"path":"../m-Q4_K_M.gguf","oid":"0"},{"path":"m-Q8_0.gguf","oid":"0"},{"path":"m-Q4_K_M.gguf","size":%d,"lfs":{"oid":"%x"}}]`, len(h.content), sha256.Sum256(h.content))
	case strings.HasPrefix(r.URL.Path, "/api/"):
		fmt.Fprint(w, `{"sha":"abc"}`)
	case h.corrupt:
		w.Write(bytes.ToLower(h.content))
	default:
		if h.ranges = append(h.ranges, r.Header.Get("Range")); len(h.ranges) == 1 {
			w.Write(h.content[:len(h.content)/2])
			return
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(h.content))
	}
}

func (h *hub) start(t *testing.T) Options {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	h.content = bytes.Repeat([]byte("GGUF"), 1000)
	h.env = map[string]string{"HF_ENDPOINT": server.URL, "HOME": t.TempDir(), "HF_HOME": t.TempDir(), "HF_TOKEN": "dummy"}
	return Options{
		Getenv:   func(name string) string { return h.env[name] },
		Notice:   func(format string, args ...any) { h.notices = append(h.notices, fmt.Sprintf(format, args...)) },
		Progress: func(_ string, done, _ int64) { h.done = done },
	}
}

func TestTheDefaultFallsBackResumesAndIsCached(t *testing.T) {
	h := &hub{name: defaults()[1]}
	opts := h.start(t)
	file, err := weights(t.Context(), Default, opts)
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(file); !bytes.Equal(got, h.content) || !strings.HasPrefix(file, h.env["HF_HOME"]) || h.done != 4000 {
		t.Errorf("%s has %d bytes, and progress got to %d", file, len(got), h.done)
	}
	if !slices.Equal(h.ranges, []string{"", "bytes=2000-"}) || !strings.Contains(h.notices[0], "trying "+h.name) {
		t.Errorf("asked for %q and said %q", h.ranges, h.notices)
	}
	h.env["HF_HUB_OFFLINE"] = "1"
	if again, err := weights(t.Context(), h.name+":q4_k_m", opts); again != file {
		t.Errorf("offline: %s, %v", again, err)
	}
	if _, err := weights(t.Context(), h.name+":Q8_0", opts); err == nil || !strings.Contains(err.Error(), "HF_HUB_OFFLINE") {
		t.Errorf("offline and not cached: %v", err)
	}
}

func TestBadNamesAndFilesAreExplained(t *testing.T) {
	opts := (&hub{name: "a/b", corrupt: true}).start(t)
	for name, want := range map[string]string{"a/b": "checksum", "a/b:Q2_K": "m-Q8_0.gguf", "x/y": "HF_TOKEN", "../x": "neither", "x/y.gguf": "neither"} {
		if _, err := weights(t.Context(), name, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestSplitModelsAreTakenWhole(t *testing.T) {
	files := []file{{Path: "mmproj-Q4_K_M.gguf"}, {Path: "q/m-Q4_K_M-00002-of-00002.gguf"}, {Path: "q/m-Q4_K_M-00001-of-00002.gguf"}}
	if got := chooseGGUF(files, ""); !slices.Equal(got, []file{files[2], files[1]}) || chooseGGUF(files[:2], "") != nil {
		t.Errorf("got %v", got)
	}
}

func TestAServerThatFailsShowsItsOutput(t *testing.T) {
	dir := t.TempDir()
	model := filepath.Join(dir, "m.gguf")
	for file, content := range map[string]string{
		model: "GGUFllama.context_length\x04\x00\x00\x00\x00\x20\x00\x00", filepath.Join(dir, "llama-server"): "#!/bin/sh\necho \"$@\"; exit 1",
	} {
		if err := os.WriteFile(file, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	if _, err := Start(t.Context(), model, Options{}); err == nil || !strings.Contains(err.Error(), "--ctx-size 8192") {
		t.Errorf("got %v", err)
	}
}

// The leash is closed here as the system would close it after kill -9.
func TestAProcessAndItsChildrenEndWithTheLeash(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := start(nil, "sh", "-c", `trap "" TERM; sleep 600 >"$0" & wait`, fifo)
	if err != nil {
		t.Fatal(err)
	}
	held, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	p.leash.Close()
	if _, err := io.ReadAll(held); err != nil { // It returns when the child is gone.
		t.Error(err)
	}
	if <-p.done; p.err == nil {
		t.Error("the process was not killed")
	}
}
