package llamacpp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// onPath puts a shell script first on PATH.
func onPath(t *testing.T, name, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestABuildIsSlowWithNeitherAGPUNorVectorInstructions(t *testing.T) {
	const plain = "system_info: n_threads = 2 / 2 | CPU : SSE3 = 1 | LLAMAFILE = 1 |"
	for _, c := range []struct {
		devices, log, want string
		slow               bool
	}{
		{log: plain, want: "get a faster build with", slow: true},
		{log: plain + " AVX = 0 |", want: "several times slower", slow: true},
		{log: plain, devices: "  BLAS: OpenBLAS (0 MiB, 0 MiB free)", want: "several times slower", slow: true},
		{log: plain, devices: "  CUDA0: Some Card (8192 MiB, 8000 MiB free)", want: "(CUDA0: Some Card)"},
		{log: plain + " AVX = 1 | AVX2 = 1 | F16C = 1 |", want: "(AVX2)"},
		{log: "system_info: n_threads = 4 | CPU : NEON = 1 |", want: "(NEON)"},
		{log: "unknown option", want: "does not say"},
	} {
		onPath(t, "llama-server", `if [ "$1" = --list-devices ]; then printf 'Available devices:\n%s\n' '`+c.devices+`'; else echo '`+c.log+`' >&2; exit 1; fi`)
		got, err := CheckBuild(t.Context())
		if err != nil {
			got = err.Error()
		}
		if (err != nil) != c.slow || !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAMissingServerNamesHowToGetOne(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := CheckBuild(t.Context()); err == nil || !strings.Contains(err.Error(), "install-llama.sh") {
		t.Errorf("got %v", err)
	}
}

func TestTheServerAndTheConverterComeFromOneSource(t *testing.T) {
	script, err := os.ReadFile("../../../dev/scripts/install-llama.sh")
	if err != nil || !strings.Contains(string(script), "'"+sourcePackage+"'") {
		t.Errorf("install-llama.sh does not pin %s (%v)", sourcePackage, err)
	}
}
