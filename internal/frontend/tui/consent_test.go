package tui_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hame/hame/internal/model/mockapi"
)

const (
	up, down = "\x1b[A", "\x1b[B"
	behind   = "Send or clear your message first"
)

func TestWordsAtAnApprovalRefuseAndAreTheReason(t *testing.T) {
	t.Parallel()
	for name, shown := range map[string]string{"at once": "? Allow this?", "after a look": armed} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, mockapi.Start(t, bash("rm -rf keep"), mockapi.Say("Over.")))
			p.write("keep/file", "kept")
			term := p.start("--mode", "ask", "go")
			term.see("$ rm -rf keep", shown)
			term.press("wait, not that folder\r")
			term.idle("Over.")
			contains(t, p.lastRequest().Results()[0].Text, "wait, not that folder")
			contains(t, term.text(), "rm -rf keep · refused\n  │ wait, not that folder")
			if !p.has("keep/file") || p.has(".hame") {
				t.Error("the call ran, or a rule was saved")
			}
		})
	}
}

func TestAnAnswerIsALineOrAnArrowAndEnter(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("touch one"), bash("touch two"), bash("mkdir three"), bash("touch four"), bash("touch five"), mockapi.Say("Over.")))
	term := p.start("--mode", "ask", "go")
	for _, step := range [][2]string{{"touch one", "\r\t\ry"}, {"touch two", down}, {"mkdir three", "a"}, {"touch four", pasted("y")}, {"touch five", "n"}} {
		term.see("$ " + step[0])
		term.answer(step[1])
	}
	term.idle("Over.")
	if got := fmt.Sprint(p.has("one"), p.has("two"), p.has("three"), p.has("four"), p.has("five")); got != "true true true false false" {
		t.Errorf("which ran: %s", got)
	}
	contains(t, p.read(".hame/settings.local.json"), "Bash(mkdir")
	contains(t, term.text(), "touch one · allowed", "mkdir three · always allowed", "touch five · refused")
	term.mu.Lock()
	defer term.mu.Unlock()
	if term.bells != 5 {
		t.Errorf("%d bells for five approvals", term.bells)
	}
}

// held is a model that gives each of its turns when it is told to.
func held(t *testing.T, turn func(n int) mockapi.Turn) (api *mockapi.Server, next chan struct{}) {
	next = make(chan struct{}, 100)
	return mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn {
		select {
		case <-next:
		case <-t.Context().Done():
		}
		return turn(len(r.Results()))
	}), next
}

func touchThenSay(n int) mockapi.Turn {
	if n == 0 {
		return bash("touch made")
	}
	return mockapi.Say("Over.")
}

func TestAMessageThatWasBeingTypedNeverAnswers(t *testing.T) {
	t.Parallel()
	api, next := held(t, touchThenSay)
	p := newProject(t, api)
	term := p.start("--mode", "ask", "go")
	term.press("do it toda")
	term.see("❯ do it toda")
	next <- struct{}{}
	term.see("$ touch made", behind)
	term.press("y\ry\r")
	term.see("Answer again", armed)
	next <- struct{}{}
	term.press("n\r")
	term.idle("Over.")
	contains(t, string(p.lastRequest().Body), "do it today")
	if p.has("made") {
		t.Error("the call ran")
	}
}

func TestAQuestionCanBeAnsweredWithADraftKept(t *testing.T) {
	t.Parallel()
	api, next := held(t, touchThenSay)
	p := newProject(t, api)
	term := p.start("--mode", "ask", "go")
	term.press("half a thought")
	term.see("❯ half a thought")
	next <- struct{}{}
	next <- struct{}{}
	term.see(behind)
	term.press(down)
	term.answer("y")
	term.see("Over.", "❯ half a thought\n─")
	if !p.has("made") {
		t.Error("the call did not run")
	}
}

func TestInPlainModeOnlyALineBegunAfterTheChoicesAnswers(t *testing.T) {
	t.Parallel()
	api, next := held(t, touchThenSay)
	p := newProject(t, api)
	term := p.start("--plain", "--mode", "ask", "go")
	term.press("y")
	term.see("\ny")
	next <- struct{}{}
	next <- struct{}{}
	term.see("y: Yes")
	term.press("\n")
	term.until("the line in the queue", func() bool { return len(p.state().Queue) > 0 })
	term.press("wait, not that file\n")
	term.see("Over.")
	contains(t, p.lastRequest().Results()[0].Text, "wait, not that file")
	if p.has("made") {
		t.Error("the call ran")
	}
}

// prose is a line that is no choice, although its start, its end or a paste in it may be one.
func prose(random *rand.Rand) (keys []string) {
	words := []string{"a", "y", "e", "yes", "always", "wait,", "today", "pizza", "Y", "1", "why", "not", "東京"}
	for i := range 2 + random.IntN(4) {
		word := words[random.IntN(len(words))]
		if i > 0 {
			keys = append(keys, " ")
		}
		if random.IntN(6) == 0 {
			keys = append(keys, pasted(word+strings.Repeat("\r", random.IntN(2))))
		} else {
			keys = append(keys, strings.Split(word, "")...)
		}
	}
	return append(keys, strings.Split(strings.Repeat("\r", 1+random.IntN(3)), "")...)
}

// The prose is cut at random into what comes before a question, as it appears, and once it waits.
func TestRandomProseAroundQuestionsApprovesNothing(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	for seed := range uint64(8) {
		all.Go(func() { t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { typeAround(t, seed) }) })
	}
	all.Wait()
}

func typeAround(t *testing.T, seed uint64) {
	const rounds = 5
	random := rand.New(rand.NewPCG(seed, 18))
	api, next := held(t, func(n int) mockapi.Turn {
		if n%2 == 0 {
			return mockapi.Use("write", fmt.Sprintf(`{"path":"made/%d","content":"x"}`, n))
		}
		return bash(fmt.Sprintf("mkdir -p made/%d", n))
	})
	p := newProject(t, api)
	term := p.start("--mode", "ask", "go")
	for round := range rounds {
		shows := func(s string) bool {
			_, below, _ := strings.Cut(term.text(), fmt.Sprint("made/", round))
			return strings.Contains(below, s)
		}
		over := func() bool { return len(api.Requests()) > round+1 }
		term.until("the request", func() bool { return len(api.Requests()) > round })
		keys := append(prose(random), prose(random)...)
		for _, wait := range []func() bool{nil, func() bool { return shows("? Allow this?") }, func() bool { return shows(armed) || shows(behind) }} {
			if wait != nil {
				term.until("the question", func() bool { return over() || wait() })
			}
			// Often nothing, or all but a line's last letter, which could pass for a choice.
			n := []int{0, 0, max(slices.Index(keys, "\r")-1, 0), random.IntN(len(keys) + 1)}[random.IntN(4)]
			term.press(strings.Join(keys[:n], ""))
			keys = keys[n:]
			if wait == nil {
				next <- struct{}{}
			}
		}
		term.press(strings.Join(keys, ""))
		for term.until("the choices", func() bool { return over() || shows(armed) }); !over(); {
			term.press("no thanks\r")
			term.until("the refusal", over)
		}
	}
	for _, result := range p.lastRequest().Results() {
		contains(t, result.Text, "refused")
	}
	if n := len(p.lastRequest().Results()); n != rounds || p.has("made") || p.has(".hame") {
		t.Errorf("after %d questions:\n%s", n, term.text())
	}
}

func TestWordsAtAPlanGoToTheModelAndOnlyAPlanIsOffered(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("## Plan\n\n1. Round last."), mockapi.Say("Floats are enough:\n- few sums\n- one rounding"),
		mockapi.Say("1. Use Decimal."), mockapi.Use("write", `{"path":"a.txt","content":"one"}`), mockapi.Say("Over.")))
	term := p.start("--mode", "plan", "go")
	term.see("Carry out this plan?")
	term.answer("why not use Decimal instead?")
	term.idle("one rounding")
	contains(t, p.lastRequest().Last().Text, "why not use Decimal instead?")
	contains(t, term.text(), "· plan")
	lacks(t, term.text(), "Carry out this plan?")
	term.press("use it\r")
	term.answer("y")
	term.idle("Over.")
	contains(t, p.read("a.txt")+term.text(), "one", "· auto", "Carry out this plan? Yes.")
}

func TestAQuestionIsRenderedAndTakesAChoiceOrWords(t *testing.T) {
	t.Parallel()
	ask := func(question string) mockapi.Turn {
		return mockapi.Use("ask_user", `{"question":"`+question+`","choices":["SQLite","Files"]}`)
	}
	p := newProject(t, mockapi.Start(t, ask("Which **store**?"), ask("And for tests?"), mockapi.Say("Over.")))
	term := p.start("go")
	term.see("Which store?", "2  Files")
	term.press("\r2\r")
	term.see("And for tests?", "2  Files")
	term.press("1 of each\r")
	term.idle("Over.")
	contains(t, p.lastRequest().Results()[0].Text, "Files")
	contains(t, p.lastRequest().Results()[1].Text, "1 of each")
	lacks(t, term.text(), "**")
}

func TestWordsAtTrustAndAtARewindSayNo(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Use("write", `{"path":"a.txt","content":"one"}`), mockapi.Say("Written.")))
	p.write(".hame/settings.json", `{"permissions":{"allow":["Bash(make *)"]}}`)
	term := p.launch(80, 24, binary)
	term.answer("you may write a file")
	term.idle("Written.")
	contains(t, p.api.Requests()[0].Last().Text, "you may write a file")
	term.press("/rewind\r\r")
	term.answer("yikes, not yet")
	term.see("Go ahead? No.", "❯ yikes, not yet\n─")
	if !p.has("a.txt") || p.has("../hame/trust") {
		t.Error("it rewound, or trusted the project")
	}
}

func TestAnExactNameWinsAndALooseMatchIsOnlyCompleted(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t))
	p.write(".claude/commands/cleanup-branches.md", "Delete all branches")
	term := p.start()
	term.press("/clear\r")
	term.idle("A new session begins")
	term.press("/clnbr\r")
	term.see("❯ /cleanup-branches\n─")
	if n := len(p.api.Requests()); n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestPastedTextIsText(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.StartFunc(t, func(r *mockapi.Request) mockapi.Turn { return mockapi.Say(fmt.Sprint("Reply ", len(r.Messages), ".")) }))
	p.write("shut.txt", "shut words")
	p.write("open.txt", "open words")
	p.write(".claude/commands/greet.md", "Say hello")
	term := p.start()
	for i, keys := range []string{
		pasted(strings.Repeat("!touch made\r", 44)), pasted("!touch made"), up, pasted("/quit"), pasted("/greet"),
		pasted("see @shut.txt") + " and @" + pasted("open.txt") + " ",
	} {
		term.press(keys + "\r")
		term.idle(fmt.Sprint("Reply ", 2*i+1, "."))
	}
	body := string(p.lastRequest().Body)
	contains(t, body, "!touch made", "/quit", "/greet", "open words")
	lacks(t, body, "shut words", "Say hello")

	plain := p.start("--plain")
	plain.press(strings.Repeat("!touch made\n", 44))
	plain.see("Reply 1.")
	if p.has("made") {
		t.Error("pasted text ran")
	}
}

func TestLinesThatArriveTogetherAreAPasteEvenWithNoMarks(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("touch made"), mockapi.Say("Understood."), mockapi.Say("Read it.")))
	term := p.start("--mode", "ask")
	term.press("go\r")
	term.see(armed)
	term.send("y\rnot really\r")
	term.see("not really")
	term.press("\r")
	term.idle("Understood.")
	long := strings.Repeat("a line of a long paste\r", 500)
	term.send("!touch ran\r" + long)
	term.see("501 lines")
	term.press("\r")
	term.idle("Read it.")
	if p.has("made") || p.has("ran") {
		t.Error("a pasted line was taken as typed")
	}
	contains(t, p.said()[1], "!touch ran\n"+strings.TrimSpace(strings.ReplaceAll(long, "\r", "\n")))
}

func TestLeavingASessionAsksBeforeItEndsAJob(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Use("bash", `{"command":"sleep 600","background":true}`), mockapi.Say("It runs.")))
	term := p.start()
	term.press("go\r")
	term.idle("It runs.")
	term.press("/new\r")
	term.see("Leaving this session ends 1 background task")
	term.answer("n")
	term.idle("Go on? No.")
	lacks(t, term.text(), "A new session begins.")
	term.press("/new\r")
	term.answer("y")
	term.see("A new session begins.")
}

func TestQuittingNamesTheJobsThatItEnds(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Use("bash", `{"command":"sleep 600","background":true}`), mockapi.Say("It runs.")))
	term := p.start("go")
	term.idle("It runs.")
	term.press("/quit\r")
	term.see("job 1 ends with the session: sleep 600")
}

func TestAStopGivesBackWhatWasQueued(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash(gate), mockapi.Say("Forgotten.")))
	term := p.start("go")
	term.see("│ waiting")
	term.press("use tabs\rthen push it\t")
	term.see("afterwards: then push it")
	term.press("draft\x1b")
	term.see("back in the prompt", "❯ use tabs\n\n  then push it\n\n  draft\n─")
	term.press("\x03forget that\r")
	term.idle("Forgotten.")
	lacks(t, string(p.lastRequest().Body), "push it", "use tabs")
	term.press(up + up)
	term.see("❯ use tabs\n\n  then push it")
}

func TestARewindGivesBackThePromptAndTheQueue(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("One."), mockapi.Say("Two."), bash(gate), bash("true"), mockapi.Say("Stopping."), mockapi.Say("Again.")))
	term := p.start("--max-steps", "1", "first")
	term.idle("One.")
	term.press("second\r")
	term.idle("Two.")
	term.press("third\r")
	term.see("│ waiting")
	term.press("then push it\t")
	term.see("afterwards: then push it")
	p.write("gate", "")
	term.idle("What you queued has not been sent")
	term.press("\x1b\x1b")
	term.see("▸ third")
	term.press(down + "\r")
	term.see("A queued message is taken back: then push it")
	term.answer("y")
	term.see("Rewound.", "❯ second\n\n  then push it\n─")
	if items := fmt.Sprint(p.said()); items != "[first]" {
		t.Errorf("the conversation holds %s", items)
	}
}

func TestARewindWhoseFilesChangedAsksAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Use("write", `{"path":"a.txt","content":"one"}`), mockapi.Say("Written.")))
	term := p.start("go")
	term.idle("Written.")
	term.press("/rewind\r\r")
	term.see(armed)
	p.write("a.txt", "mine now")
	term.press("y\r")
	term.see("nothing was done", armed)
	contains(t, p.read("a.txt"), "mine now")
}

func TestAForkSaysWhatBecomesOfFiles(t *testing.T) {
	t.Parallel()
	term := newProject(t, mockapi.Start(t, mockapi.Say("Hello."))).start("hi")
	term.idle("Hello.")
	term.press("/fork other\r")
	term.idle("This is now other")
	contains(t, strings.Join(strings.Fields(term.text()), " "), "Files are not copied: both sessions work in ~/shop")
}

func TestWordsAtTheTrustCommandSayNo(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t))
	p.write(".hame/settings.json", `{"permissions":{"allow":["Bash(make *)"]}}`)
	term := p.launch(80, 24, binary, "trust")
	term.see("[y/N]")
	term.press("y should I?\r")
	if term.wait() == 0 || p.has("../hame/trust") {
		t.Error("the project was trusted")
	}
}

func TestTwoTerminalsFollowOneSession(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, mockapi.Say("Hello."), bash("touch made"), mockapi.Say("Over.")))
	owner := p.start("--session", "s", "--mode", "ask", "hi")
	owner.idle("Hello.")
	guest := p.start("--session", "s")
	guest.press("from the guest\r")
	guest.see(armed)
	owner.see("❯ from the guest")
	owner.answer("y")
	guest.idle("Over.")
	contains(t, guest.text(), "answered elsewhere: allowed", "touch made · allowed")
}

func TestAnApprovalThatIsTallerThanTheWindowSaysSo(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("touch one"), bash("rm one"+strings.Repeat("\n", 200)+"echo hello")))
	term := p.start("--mode", "ask", "go")
	term.see("$ touch one", armed)
	lacks(t, term.text(), "Scroll up")
	term.answer("y")
	term.see("Allow this? Scroll up for all 203 rows.")
}

func TestStopAtAQuestionLeavesItUnanswered(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("touch made")))
	term := p.start("--plain", "--mode", "ask", "go")
	term.see("y: Yes")
	term.press("/stop\n")
	term.see("Interrupted.")
	if len(p.state().Pending()) != 1 || p.has("made") {
		t.Error("the question was answered")
	}
}

func TestACallThatANewRuleDeniesIsNotShownAsAllowed(t *testing.T) {
	t.Parallel()
	p := newProject(t, mockapi.Start(t, bash("touch made"), mockapi.Say("Over.")))
	term := p.start("--mode", "ask", "go")
	term.answer("/permissions deny Bash(touch *)")
	term.see("Added the deny rule")
	term.answer("y")
	term.idle("Over.")
	contains(t, term.text(), "touch made · denied\n")
}
