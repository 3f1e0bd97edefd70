package server_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/hame/hame/client"
	"github.com/hame/hame/internal/model/mockapi"
	"github.com/hame/hame/session"
)

// spawn starts hame serve as a process, and points the site's client at it.
func (s *site) spawn(api *mockapi.Server, flags ...string) *exec.Cmd {
	self, err := os.Executable()
	s.must(err)
	cmd := exec.Command(self, append([]string{
		"serve", "--json", "--listen", "127.0.0.1:0", "--model", "openai-chat/test", "--base-url", api.BaseURL("openai-chat"), "--context-window", "100000",
	}, flags...)...)
	cmd.Dir = s.root
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.top + "/home", "HAME_HOME=" + s.data}
	cmd.Stderr = &s.log
	out, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	s.Cleanup(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
	s.Client = &client.Client{}
	if err := json.NewDecoder(out).Decode(s.Client); err != nil {
		s.Fatal(err, s.logged())
	}
	return cmd
}

func TestRunsGoOnAfterASignal(t *testing.T) {
	for signal, told := range map[syscall.Signal]string{syscall.SIGKILL: "unknown", syscall.SIGTERM: "interrupted"} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t)
			api := mockapi.Start(t, mockapi.Use("bash", `{"command":"echo ran >> count; echo up; sleep 5"}`), mockapi.Say("Done."))
			flags := []string{"--mode", "full", "--drain", "10ms"}
			cmd := s.spawn(api, flags...)
			s.ok(s.Create(s.ctx, client.Create{Name: "a"}))
			for u, err := range s.Watch(s.ctx, "a", 0) {
				s.must(err)
				if u.Delta != nil && u.Delta.Output != "" {
					break
				} else if u.Event != nil && u.Event.Seq == 1 {
					s.ok(s.Send(s.ctx, "a", client.Message{Text: "go"}))
				}
			}
			s.must(cmd.Process.Signal(signal))
			if err := cmd.Wait(); signal == syscall.SIGTERM && err != nil {
				t.Errorf("the drain ended with %v", err)
			}
			s.spawn(api, flags...)
			s.reaches("a", session.Done)
			count, _ := os.ReadFile(s.root + "/count")
			if _, steps := s.raw("GET", "/v1/sessions/a/steps", ""); string(count) != "ran\n" || !strings.Contains(steps, `"outcome":"`+told) {
				t.Errorf("the command left %q, and the steps are %s", count, steps)
			}
			if strings.Contains(s.logged(), s.Token) {
				t.Error("the token is in the log")
			}
		})
	}
}
