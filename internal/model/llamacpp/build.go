package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"time"
)

const (
	installAdvice = "`brew install llama.cpp`, a release from https://github.com/ggml-org/llama.cpp, or hame's dev/scripts/install-llama.sh"
	// describeTime allows for a GPU's first start, which compiles its kernels.
	describeTime = 30 * time.Second
)

func findServer() (string, error) {
	program, err := exec.LookPath("llama-server")
	if err != nil {
		return "", errors.New("local models need llama.cpp, and llama-server is not on PATH; get it with " + installAdvice)
	}
	return program, nil
}

// CheckBuild describes the llama-server on PATH. It fails if there is none, or
// if that uses neither a GPU nor vector instructions.
func CheckBuild(ctx context.Context) (string, error) {
	program, err := findServer()
	if err != nil {
		return "", err
	}
	gpu := regexp.MustCompile(`(?m)^\s*(\S.*) \([1-9]\d* MiB`).FindStringSubmatch(output(ctx, program, "--list-devices"))
	if gpu != nil {
		return fmt.Sprintf("%s (%s)", program, gpu[1]), nil
	}
	// No option only lists the features. The server logs them, and then fails to listen.
	log := output(ctx, program, "--verbose", "--model", os.DevNull, "--host", os.DevNull+"/none.sock")
	features := regexp.MustCompile(`system_info: .*`).FindString(log)
	if features == "" {
		return program + " (it does not say how it was built)", nil
	}
	vectors := regexp.MustCompile(` (AVX512|AVX2|AVX|NEON|VSX|VXE|RISCV_V|LASX) = 1`).FindAllStringSubmatch(features, -1)
	if vectors == nil {
		return "", fmt.Errorf("%s uses neither a GPU nor vector instructions, so local models run several times slower than they could; "+
			"get a faster build with %s", program, installAdvice)
	}
	return fmt.Sprintf("%s (%s)", program, vectors[len(vectors)-1][1]), nil
}

// output returns what a program prints, however it ends.
func output(ctx context.Context, program string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, describeTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	printed, _ := cmd.CombinedOutput()
	return string(printed)
}
