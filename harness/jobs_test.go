package harness_test

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func bashWith(a args) llmtest.Turn { return llmtest.Call("bash", a) }

func TestTheUserAndThenTheModelHearOnceThatAJobEnded(t *testing.T) {
	const secret = "sk-live-9f8e7d6c5b4a39281706"
	var p *project
	notices := make(chan string, 4)
	letItEnd := func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
		p.must(os.WriteFile(p.dir+"/go", []byte("\n"), 0))
		testkit.InOrder(t, <-notices, "Job 1 ended with exit status 3")
		return bashWith(args{"command": "true"})(ctx, req)
	}
	p = newProject(t, bashWith(args{"command": "read <go; cat .env; exit 3", "background": true}), letItEnd, bashWith(args{"command": ":"}), llmtest.Say("Done."))
	p.write(".env", "API_KEY="+secret+"\n")
	p.must(syscall.Mkfifo(p.dir+"/go", 0o600))
	p.options.Observe = func(u hame.Update) {
		if u.Event == nil {
			return
		}
		if notice, ok := u.Event.Data.(*session.Noticed); ok {
			notices <- notice.Text
		}
	}
	p.run("Go.", session.Done)
	testkit.InOrder(t, p.sent(2), "Job 1 ended with exit status 3", "API_KEY=[redacted")
	testkit.Equal(t, strings.Count(p.sent(3), "ended with exit status"), 1)
}

func TestAResumeNamesTheLostJobsAndDoesNotReuseTheirNumbers(t *testing.T) {
	start := bashWith(args{"command": "sleep 300", "background": true})
	p := newProject(t, start, start, bashWith(args{"job": 2, "command": "kill"}), llmtest.Say("Up."), start, llmtest.Say("Up again."))
	p.run("Go.", session.Done)
	testkit.InOrder(t, strings.Join(p.notices, "\n"), "job 1 ends with the session")
	p.run("Go on.", session.Done)
	testkit.InOrder(t, p.sent(-1), "Go on.", "this job is no longer running: job 1 (sleep 300).", "Started job 3")
}

func TestTheModelHearsOnceOfAJobThatOutlivedARewind(t *testing.T) {
	p := newProject(t, bashWith(args{"command": "sleep 300", "background": true}), llmtest.Say("Up."), bash("true"), llmtest.Say("Seen."))
	s := p.open()
	_, err := s.Run(p.Context(), hame.Input{Text: "Go."})
	p.must(err)
	p.lacks(p.sent(-1), "rewound")
	p.must(s.Log().Append(p.Context(), session.FromUser, &session.Rewound{To: s.State().Run.Seq - 1}))
	_, err = s.Run(p.Context(), hame.Input{Text: "Again."})
	p.must(err)
	p.equal(strings.Count(p.sent(-1), "Job 1, from steps that the user has rewound, is still running: sleep 300"), 1)
}

func TestRulesSeeTheWorkdirAndWhatIsTyped(t *testing.T) {
	p := newProject(t,
		bashWith(args{"command": "rm kept", "workdir": "vault"}),
		bashWith(args{"command": `while read -p '$ ' line; do echo "Read $line"; done`, "tty": true}),
		bashWith(args{"job": 1, "input": "tou"}),
		bashWith(args{"job": 1, "input": "ch made\n"}),
		bashWith(args{"job": 1, "input": "\x15print(6 * 7)\n"}),
		llmtest.Say("Done."))
	p.write("vault/kept", "x")
	p.write("~/.hame/settings.json", `{"permissions": {"deny": ["Bash(touch *)", "Edit(./vault/**)"]}}`)
	result := p.run("Go.", session.Done)
	testkit.Equal(t, len(result.Denied), 2)
	testkit.Equal(t, p.read("vault/kept"), "x")
	testkit.InOrder(t, p.sent(-1), "touch made", "Read print(6 * 7)")
}

func TestInputForACommandOutsideTheSandboxIsAskedAbout(t *testing.T) {
	p := newProject(t, bashWith(args{"command": "printf '> '; read", "tty": true, "outside": true}), bashWith(args{"job": 1, "input": "ls\n"}))
	s := p.open()
	result, _ := s.Run(t.Context(), hame.Input{Text: "Go."})
	p.must(s.Answer(t.Context(), result.Pending[0].ID, session.Answer{Allow: true}))
	result, _ = s.Run(t.Context(), hame.Input{})
	testkit.Equal(t, result.Status, session.Paused)
	testkit.InOrder(t, result.Pending[0].Reason, "typed at a command that runs outside")
}

func TestASecretThatWrapsOnATerminalIsMasked(t *testing.T) {
	secret := "sk-live-" + strings.Repeat("9f8e7d6c5b4a", 15)
	p := newProject(t, bashWith(args{"command": "cat .env", "tty": true}), llmtest.Say("Done."))
	p.write(".env", "API_KEY="+secret+"\n")
	p.run("Go.", session.Done)
	testkit.InOrder(t, p.sent(-1), "API_KEY=[redacted")
	testkit.Equal(t, strings.Contains(p.sent(-1), "9f8e7d"), false)
}

func TestATerminalAndHameCallWorkAtEveryLevelOfTheSandbox(t *testing.T) {
	for _, level := range []string{"namespaces", "bubblewrap", "landlock"} {
		t.Run(level, func(t *testing.T) {
			t.Setenv("HAME_SANDBOX_LEVEL", level)
			const script = `tty; echo a >/dev/stderr; echo b >/dev/tty; hame call read '{"path":"c"}'; read -p '? ' d; echo "got $d"`
			p := newProject(t, bashWith(args{"command": script, "tty": true, "until": `^\?`}), bashWith(args{"job": 1, "input": "d\n"}), llmtest.Say("Done."))
			p.write("c", "content\n")
			p.run("Go.", session.Done)
			testkit.InOrder(t, p.sent(-1), "tool:/dev/", "\na\nb\ncontent\n", "got d")
		})
	}
}
