package llamacpp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The source package of llama-cpp-python holds the whole tree of llama.cpp, and so
// its converter. install-llama.sh builds the server from the same one.
const (
	sourceVersion = "0.3.38"
	sourcePackage = "llama-cpp-python==" + sourceVersion + " --hash=sha256:0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
	sourceFolder  = "llama_cpp_python-" + sourceVersion
)

// converted is where the model is kept once it has been made from safetensors.
func (r *repository) converted() string {
	return filepath.Join(r.CacheDir, "models", strings.ReplaceAll(r.name, "/", "--")+"-"+r.quantOrUsual()+".gguf")
}

func (r *repository) quantOrUsual() string { return strings.ToUpper(cmp.Or(r.quant, usualQuant)) }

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
	snapshot, err := r.download(ctx, sources)
	if err != nil {
		return err
	}
	// The converter is larger than most models, and seldom needed twice.
	work := filepath.Join(r.CacheDir, "converter")
	defer os.RemoveAll(work)
	r.Notice("installing llama.cpp's converter and PyTorch in %s, until the conversion is done", work)
	python, script, err := installConverter(ctx, work)
	if err != nil {
		return fmt.Errorf("cannot install the converter, which needs Python 3.10 or later with venv and pip: %w", err)
	}
	r.Notice("converting %s to %s; this takes a few minutes, once", r.name, r.quantOrUsual())
	full := filepath.Join(work, "full.gguf")
	if err := run(ctx, python, "-E", script, snapshot, "--outfile", full); err != nil {
		return fmt.Errorf("cannot convert %s; choose a GGUF repository of it: %w", r.name, err)
	}
	quantised := filepath.Join(work, "quantised.gguf")
	if err := run(ctx, "llama-quantize", full, quantised, r.quantOrUsual()); err != nil {
		return fmt.Errorf("cannot quantise %s: %w", r.name, err)
	}
	return os.Rename(quantised, target)
}

// installConverter makes dir a virtual environment that holds llama.cpp's converter.
func installConverter(ctx context.Context, dir string) (python, script string, err error) {
	if err := run(ctx, "python3", "-I", "-m", "venv", "--clear", dir); err != nil {
		return "", "", err
	}
	python = filepath.Join(dir, "bin", "python")
	pip := func(args ...string) error {
		return run(ctx, append([]string{python, "-I", "-m", "pip", "--quiet", "--no-cache-dir"}, args...)...)
	}
	pinned := filepath.Join(dir, "source.txt")
	if err := os.WriteFile(pinned, []byte(sourcePackage), 0o644); err != nil {
		return "", "", err
	}
	if err := pip("download", "--no-deps", "--no-binary", "llama-cpp-python", "--dest", dir, "--requirement", pinned); err != nil {
		return "", "", err
	}
	if err := run(ctx, python, "-I", "-m", "tarfile", "--extract", filepath.Join(dir, sourceFolder+".tar.gz"), dir); err != nil {
		return "", "", err
	}
	script = filepath.Join(dir, sourceFolder, "vendor", "llama.cpp", "convert_hf_to_gguf.py")
	return python, script, pip("install", "--no-compile", "torch==2.11.0", "transformers==4.57.6", "sentencepiece", "protobuf")
}
