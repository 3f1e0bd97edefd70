//go:build dist

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// release is dist/, served as GitHub serves a release.
type release struct{ version, checksum string }

// publish points HAME_RELEASES at dist/. Each file passes through alter, if there is one.
func (u *user) publish(alter func(name string, content []byte) []byte) release {
	suffix := "-" + runtime.GOOS + "-" + runtime.GOARCH + ".tar.gz"
	archives, _ := filepath.Glob("../../dist/*" + suffix)
	u.equal(len(archives), 1)
	archive, err := os.ReadFile(archives[0])
	u.must(err)
	version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(archives[0]), "hame-"), suffix)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder, name := path.Split(r.URL.Path)
		content, err := os.ReadFile("../../dist/" + name)
		if err != nil || folder != "/latest/download/" && folder != "/download/"+version+"/" {
			http.NotFound(w, r)
			return
		}
		if alter != nil {
			content = alter(name, content)
		}
		w.Write(content)
	}))
	u.Cleanup(server.Close)
	u.env = append(u.env, "HAME_RELEASES="+server.URL)
	return release{version, fmt.Sprintf("%x", sha256.Sum256(archive))}
}

// script is a command with the user's environment and folder, but another program.
func (u *user) script(program string, args ...string) *command {
	c := u.command(args...)
	var err error
	c.Path, err = exec.LookPath(program)
	u.must(err)
	c.Args[0] = program
	return c
}

// install pipes the script to sh, as the README does.
func (u *user) install(code int, args ...string) string {
	u.Helper()
	script, err := os.ReadFile("../../dist/install.sh")
	u.must(err)
	c := u.script("sh", append([]string{"-s"}, args...)...)
	c.Stdin = strings.NewReader(string(script))
	u.wait(c, code)
	return c.out.String() + c.errs.String()
}

func TestShippedInstallScriptInstallsTheLatestOrANamedRelease(t *testing.T) {
	u := newUser(t, bash("echo $((6 * 7)) > made"))
	r := u.publish(nil)
	u.contains(u.install(0), r.version, "Add "+u.home+"/.local/bin to your PATH")
	u.contains(u.wait(u.script(u.home+"/.local/bin/hame", "--version"), 0).out.String(), r.version)

	u.write("bin/hame", "an older one")
	u.env = append(u.env, "HAME_INSTALL_DIR=bin", "HAME_SHA256="+r.checksum)
	u.install(0, r.version)
	u.doesTheMainJob()
}

func TestShippedInstallScriptLeavesTheOldProgramWhenItFails(t *testing.T) {
	archive := func(change func([]byte) []byte) func(string, []byte) []byte {
		return func(name string, content []byte) []byte {
			if name == "SHA256SUMS" {
				return content
			}
			return change(content)
		}
	}
	for name, c := range map[string]struct {
		alter              func(string, []byte) []byte
		env, version, want string
	}{
		"a changed archive":   {alter: archive(func(b []byte) []byte { return append(b, 0) }), want: "has the checksum"},
		"a cut archive":       {alter: archive(func(b []byte) []byte { return b[:len(b)/2] }), want: "has the checksum"},
		"another pinned sum":  {env: "HAME_SHA256=" + strings.Repeat("0", 64), want: "not 0000"},
		"a page for the sums": {alter: func(string, []byte) []byte { return []byte("<html>") }, want: "lists no archive"},
		"no such release":     {version: "v99.0.0", want: "cannot download"},
		"a path as a version": {version: "../v1", want: "usage"},
		"another scheme":      {env: "HAME_RELEASES=file:///nowhere", want: "must begin with https://"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.publish(c.alter)
			u.write("my bin/hame", "an older one")
			u.env = append(append(u.env, "HAME_INSTALL_DIR=my bin"), strings.Fields(c.env)...)
			u.contains(u.install(1, c.version), "hame was not installed", c.want)
			left, _ := os.ReadDir(u.dir + "/my bin")
			u.equal([]any{len(left), u.read("my bin/hame")}, []any{1, "an older one"})
		})
	}
}

func TestShippedInstallScriptTakesTheArchiveOfItsMachine(t *testing.T) {
	for machine, want := range map[string]string{"Darwin arm64": "darwin-arm64", "Darwin x86_64": "darwin-amd64", "Linux aarch64": "linux-arm64"} {
		t.Run(machine, func(t *testing.T) {
			u := newUser(t)
			u.publish(func(string, []byte) []byte { return nil })
			u.write("fake/uname", "#!/bin/sh\nset -- $1 "+machine+"\nif [ $1 = -s ]; then echo $2; else echo $3; fi\n")
			u.must(os.Chmod(u.dir+"/fake/uname", 0o755))
			u.env = append(u.env, "PATH="+u.dir+"/fake:"+os.Getenv("PATH"))
			u.contains(u.install(1), "no archive for "+want)
		})
	}
}
