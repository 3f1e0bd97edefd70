package host_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/hame/hame/host"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDirsAndLinks(t *testing.T) {
	dirs, err := host.FindDirs(t.TempDir())
	must(t, err)
	top := dirs.Start
	must(t, os.MkdirAll(top+"/a/b", 0o755))
	must(t, os.WriteFile(top+"/.git", []byte("gitdir: elsewhere"), 0o644))
	for name, target := range map[string]string{"link": "a/b", "dangling": top + "/new", "loop": "loop"} {
		must(t, os.Symlink(target, top+"/"+name))
	}
	h, err := host.NewLocal(top + "/link")
	must(t, err)
	defer h.Close()
	if dirs := h.Dirs(); dirs.Workspace != top || dirs.Start != top+"/a/b" {
		t.Errorf("%+v", dirs)
	}
	t.Setenv("HOME", top)
	if dirs, _ := host.FindDirs(top + "/link"); dirs.Workspace != top+"/a/b" {
		t.Errorf("a repository at home made %s the workspace", dirs.Workspace)
	}
	for path, want := range map[string]string{"x/y": "/a/b/x/y", "~/link/../c": "/a/c", "../../dangling": "/new", "~/none/../link": "/a/b"} {
		if got, err := h.Resolve(path); got != top+want {
			t.Errorf("%s gave %s, %v", path, got, err)
		}
	}
	if _, err := h.Resolve("~/loop"); err == nil {
		t.Error("a loop was resolved")
	}
	if _, err := h.OpenDir(top+"/link/made", true); err == nil {
		t.Error("a folder was made through a link")
	}
	temp, err := h.OpenDir(h.Dirs().Temp, true)
	must(t, err)
	defer temp.Close()
	if info, _ := temp.Stat("."); info.Mode().Perm() != 0o700 {
		t.Errorf("Temp has mode %v", info.Mode())
	}
	must(t, h.Close())
	if _, err := os.Stat(h.Dirs().Temp); err == nil {
		t.Error("Temp outlived Close")
	}
}

func TestX3ChildrenEndAfterKill9(t *testing.T) {
	if os.Getenv("BE_HAME") != "" {
		h, err := host.NewLocal("")
		must(t, err)
		script := "sleep 300 & "
		if runtime.GOOS == "linux" { // A child in a group of its own.
			script += "set -m; sleep 300 &"
		}
		process, err := h.Start(t.Context(), host.Command{Args: []string{"bash", "-c", script}, Output: os.Stdout})
		must(t, err)
		process.Wait()
		os.Stdout.WriteString("started\n")
		time.Sleep(time.Minute)
	}
	read, write, err := os.Pipe()
	must(t, err)
	hame := exec.Command(os.Args[0], "-test.run", t.Name())
	hame.Env, hame.Stdout = append(os.Environ(), "BE_HAME=1"), write
	must(t, hame.Start())
	write.Close()
	read.SetReadDeadline(time.Now().Add(15 * time.Second))
	if line, err := bufio.NewReader(read).ReadString('\n'); line != "started\n" {
		t.Error(line, err)
	}
	hame.Process.Kill()
	hame.Wait()
	if _, err := io.ReadAll(read); err != nil {
		t.Error("a child still holds the pipe:", err)
	}
}
