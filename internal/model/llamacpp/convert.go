package llamacpp

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed convert.py
var convertScript string

// ggufPackage is llama.cpp's own Python package for writing its files.
const ggufPackage = "gguf==0.19.0"

// converted is where the model is kept once it has been made from safetensors.
func (r *repository) converted() string {
	return filepath.Join(r.CacheDir, "models", strings.ReplaceAll(r.name, "/", "--")+"-"+r.quantOrUsual()+".gguf")
}

// quantOrUsual prefers Q8_0: only small models are converted, which fewer bits harm,
// and builds of llama.cpp without AVX, such as conda-forge's, run it four times as fast.
func (r *repository) quantOrUsual() string { return strings.ToUpper(cmp.Or(r.quant, "Q8_0")) }

// convert downloads safetensors and makes a quantised GGUF file of them.
func (r *repository) convert(ctx context.Context, sources []file) error {
	for _, program := range []string{"python3", "llama-quantize"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s has only safetensors, and converting them needs %s on PATH; install it, or choose a GGUF repository", r.name, program)
		}
	}
	target := r.converted()
	unlock, err := r.lock(ctx, filepath.Dir(target))
	if err != nil {
		return err
	}
	defer unlock()
	if exists(target) {
		return nil
	}
	python, err := r.python(ctx)
	if err != nil {
		return fmt.Errorf("cannot install the converter (it needs Python's venv module and pip): %w", err)
	}
	// The small files show whether the large ones are worth getting.
	small := slices.DeleteFunc(slices.Clone(sources), func(f file) bool { return filepath.Ext(f.Path) == ".safetensors" })
	snapshot, err := r.download(ctx, small)
	if err != nil {
		return err
	}
	if err := run(ctx, python, "-I", "-c", convertScript, snapshot); err != nil {
		return fmt.Errorf("cannot convert %s: %w", r.name, err)
	}
	if _, err := r.download(ctx, sources); err != nil {
		return err
	}
	r.Notice("converting %s to %s; this takes a few minutes, once", r.name, r.quantOrUsual())
	full, partial := target+".full", target+".incomplete"
	defer os.Remove(full)
	defer os.Remove(partial)
	if err := run(ctx, python, "-I", "-c", convertScript, snapshot, full); err != nil {
		return fmt.Errorf("cannot convert %s: %w", r.name, err)
	}
	if err := run(ctx, "llama-quantize", full, partial, r.quantOrUsual()); err != nil {
		return fmt.Errorf("cannot quantise %s: %w", r.name, err)
	}
	return os.Rename(partial, target)
}

// python returns an interpreter that has ggufPackage, installing it once.
func (r *repository) python(ctx context.Context) (string, error) {
	venv := filepath.Join(r.CacheDir, "converter")
	python, ready := filepath.Join(venv, "bin", "python"), filepath.Join(venv, ggufPackage)
	if exists(python) && exists(ready) {
		return python, nil
	}
	r.Notice("installing the Python package %s in %s, to convert %s", ggufPackage, venv, r.name)
	if err := run(ctx, "python3", "-I", "-m", "venv", "--clear", venv); err != nil {
		return "", err
	}
	if err := run(ctx, python, "-I", "-m", "pip", "install", "--quiet", ggufPackage); err != nil {
		return "", err
	}
	return python, os.WriteFile(ready, nil, 0o644)
}
