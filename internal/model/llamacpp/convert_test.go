package llamacpp

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// safetensorsHub serves a repository with no GGUF file. Python is played by a
// script, which runs converter in place of llama.cpp's.
func safetensorsHub(t *testing.T, converter string) Options {
	const content = "tensors"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/tree/main") {
			fmt.Fprintf(w, `[{"path":"model.safetensors","size":%d,"lfs":{"oid":"%x"}}]`, len(content), sha256.Sum256([]byte(content)))
		} else {
			fmt.Fprint(w, content)
		}
	}))
	t.Cleanup(server.Close)
	onPath(t, "python3", `case "$*" in
*"-m venv"*) mkdir -p "$5/bin" && cp "$0" "$5/bin/python" ;;
*convert_hf_to_gguf.py*) `+converter+` ;;
esac`)
	onPath(t, "llama-quantize", `echo "$(cat "$1") as $3" >"$2"`)
	env := map[string]string{"HF_ENDPOINT": server.URL, "HOME": t.TempDir()}
	return Options{Getenv: func(name string) string { return env[name] }, Notice: func(string, ...any) {}, CacheDir: t.TempDir()}
}

func TestSafetensorsAreConvertedOnceAndTheConverterIsRemoved(t *testing.T) {
	opts := safetensorsHub(t, `cp "$3/model.safetensors" "$5"`)
	file, err := weights(t.Context(), "a/b", opts)
	if got, _ := os.ReadFile(file); err != nil || string(got) != "tensors as Q4_K_M\n" {
		t.Fatalf("got %q, %v", got, err)
	}
	if exists(filepath.Join(opts.CacheDir, "converter")) {
		t.Error("the converter was left behind")
	}
	onPath(t, "python3", "exit 1")
	if again, err := weights(t.Context(), "a/b", opts); again != file || err != nil {
		t.Errorf("the second time: %s, %v", again, err)
	}
}

func TestAFailedConversionSaysWhyAndLeavesNoModel(t *testing.T) {
	opts := safetensorsHub(t, `echo half >"$5"; echo "Model X is not supported"; exit 1`)
	_, err := weights(t.Context(), "a/b", opts)
	if err == nil || !strings.Contains(err.Error(), "Model X is not supported") || !strings.Contains(err.Error(), "GGUF repository") {
		t.Errorf("got %v", err)
	}
	if file := newRepository("a/b", opts).cached(); file != "" {
		t.Errorf("%s is taken for the model", file)
	}
}
