package registries

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// finderWith has shell scripts for package managers, and no others.
func finderWith(t *testing.T, scripts map[string]string) *Finder {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/bash\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return NewFinder(t.Context(), func() []string { return []string{dir} })
}

func TestIndexesComeFromWhatManagersPrintOrTryToReach(t *testing.T) {
	f := finderWith(t, map[string]string{
		"npm":    `echo 'registry = "https://NPM.example/"'; echo '@team:registry = "https://me:word@team.example/"'; echo 'homepage = "https://other.example"'`,
		"mvn":    `echo '[ERROR] Cannot access central (https://maven.example/m2) in offline mode'; exit 1`,
		"uv":     `exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}; printf 'CONNECT python.example:443 HTTP/1.1\r\nHost: python.example:443\r\n\r\n' >&3; read <&3`,
		"gradle": `echo repository https://gradle.example/m2`,
		"cargo":  `exit 1`,
	})
	want := []string{"maven.example", "npm.example", "python.example", "team.example"}
	if got := f.Indexes(); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	f.Expect([]string{"./gradlew", "test"})
	if got := f.Indexes(); !slices.Contains(got, "gradle.example") {
		t.Errorf("once Gradle is used: %v", got)
	}
}

func serveIndex(t *testing.T, pages map[string]string) *url.URL {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, pages[r.URL.Path]) }))
	t.Cleanup(server.Close)
	index, _ := url.Parse(server.URL)
	return index
}

func TestAnIndexNamesItsDownloads(t *testing.T) {
	index := serveIndex(t, map[string]string{
		"/simple/pip/":   `<a href="https://wheels.example/pip-1.whl#sha256=00">pip</a>`,
		"/semver/latest": `{"dist": {"tarball": "https://tarballs.example/semver.tgz"}}`,
		"/config.json":   `{"dl": "https://crates.example/files"}`,
	})
	got := slices.Concat(sampleWheel(t.Context(), index), sampleTarball(t.Context(), index), sampleCrate(t.Context(), index))
	const want = "https://wheels.example/pip-1.whl https://tarballs.example/semver.tgz https://crates.example/files/libc/0.2.100/download"
	if strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
}

func TestAnIndexCannotOpenAPrivateHost(t *testing.T) {
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the private host was reached") }))
	defer private.Close()
	index := serveIndex(t, map[string]string{"/semver/latest": `{"dist": {"tarball": "` + private.URL + `/semver.tgz"}}`})
	f := finderWith(t, map[string]string{"npm": `echo 'registry = "` + index.String() + `"'`})
	if got := f.Downloads(); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}
