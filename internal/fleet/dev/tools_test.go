package dev

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The link lies in the checkout, which the user who runs PostgreSQL may not enter.
func TestInstalledToolsAreFoundAgainByTheirOwnPath(t *testing.T) {
	checkout := t.TempDir()
	env := t.TempDir()
	script, err := filepath.Abs("../../../dev/scripts/fleet-tools.sh")
	err = errors.Join(err, os.Mkdir(env+"/bin", 0o755), os.Mkdir(checkout+"/.tools", 0o755), os.Symlink(env, checkout+"/.tools/fleet"))
	for _, program := range []string{"temporal", "postgres", "initdb", "only-here"} {
		err = errors.Join(err, os.WriteFile(env+"/bin/"+program, nil, 0o755))
	}
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", script, "sh", "-c", "command -v only-here")
	cmd.Dir = checkout
	if out, err := cmd.CombinedOutput(); string(out) != env+"/bin/only-here\n" {
		t.Errorf("got %s, %v", out, err)
	}
}
