//go:build fleet

package e2e

import (
	"io"
	"os/exec"
	"strings"
	"testing"
)

func TestNoFileOfTasksExhaustsSubmit(t *testing.T) {
	t.Parallel()
	task := func(prompt, schema string) string { return `{"prompt":"` + prompt + `","schema":` + schema + "}\n" }
	for want, piece := range map[string]string{
		"longer than 4 MB":     strings.Repeat("a", 1<<16),
		"100000 tasks":         `{"prompt":"Go."}` + "\n",
		"larger than 512 MB":   task(strings.Repeat("a", 3<<20), "{}"),
		"is larger than 512":   "#" + strings.Repeat("a", 1<<16) + "\n",
		"more than 200 deep":   task("Go.", strings.Repeat(`{"not":`, 9000)+"{}"+strings.Repeat("}", 9000)),
		"the limit of 250000 ": task("Go.", `{"anyOf":[`+strings.Repeat("{},", 1e6)+"{}]}"),
	} {
		// 2 GB of data and 40 s of processor time. With no database named, nothing could start.
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -d 2000000; ulimit -t 40; exec "$0" submit -`, binary)
		cmd.Env = []string{"HOME=" + t.TempDir()}
		in := ok(cmd.StdinPipe())(t)
		go func() {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(in, piece)
			}
		}()
		said, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(said), want) {
			t.Errorf("want %q; got %v: %.500s", want, cmd.ProcessState, said)
		}
	}
}
