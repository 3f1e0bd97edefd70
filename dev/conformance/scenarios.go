package conformance

type scenario struct {
	name string
	play func(*play)
}

// answers checks that the session takes a new prompt. It also shows that nothing
// ran by itself before that.
func (p *play) answers() {
	p.Helper()
	p.Prompt(say("plain"))
	p.expect("queued", "read plain", "done")
}

func basicScenarios() []scenario {
	approval := func(allow bool, outcome string) func(*play) {
		return func(p *play) {
			p.Prompt(say("guarded"))
			paused := p.expect("queued", "read guarded", "paused question")
			p.Answer(paused.Pending()[0].ID, allow)
			p.expect(outcome, "done")
		}
	}
	return []scenario{
		{"an approval goes on with the run", approval(true, "call ok")},
		{"a refusal goes on with the run", approval(false, "call denied")},
		{"a cancel ends the run", func(p *play) {
			p.hold("hold")
			p.Cancel()
			p.expect("cancelled cancel")
			p.answers()
		}},
		{"a budget ends the run", func(p *play) {
			p.Prompt(say("too-long"))
			p.expect("queued", "read too-long", "call ok", "call ok", "call ok", "limit steps")
			p.answers()
		}},
	}
}

func steeringScenarios() []scenario {
	steer := func(p *play) {
		p.hold("hold")
		p.FrontEnd.(Steerer).Steer(say("aside"))
		p.expect("queued")
	}
	return []scenario{
		{"steering is read in the same run", func(p *play) {
			steer(p)
			close(p.released)
			p.expect("read aside", "done")
		}},
		{"after a cancel, steering waits for the next prompt", func(p *play) {
			steer(p)
			if p.cancelAndReturn() {
				return
			}
			p.Prompt(say("plain"))
			p.expect("queued", "read aside", "read plain", "done")
		}},
	}
}

// cancelAndReturn cancels a run behind which one message waits. For a Returner it plays
// the scenario's end, and says so.
func (p *play) cancelAndReturn() bool {
	p.Cancel()
	returner, returns := p.FrontEnd.(Returner)
	if !returns {
		p.expect("cancelled cancel")
		return false
	}
	p.expect("withdrawn", "cancelled cancel")
	returner.Discard()
	p.answers()
	return true
}

func queueScenarios() []scenario {
	// queue leaves a follow-up behind a run that the model holds, and returns its Seq.
	queue := func(p *play, word string) (Queuer, int64) {
		q := p.FrontEnd.(Queuer)
		p.hold(word)
		q.FollowUp(say("next"))
		return q, p.expect("queued").Queue[0].Seq
	}
	return []scenario{
		{"a follow-up starts the next run", func(p *play) {
			queue(p, "hold")
			close(p.released)
			p.expect("done", "read next", "done")
		}},
		{"a withdrawn message is never read", func(p *play) {
			q, seq := queue(p, "hold")
			q.Withdraw(seq)
			p.expect("withdrawn")
			close(p.released)
			p.expect("done")
			p.answers()
		}},
		{"after a cancel, a follow-up waits", func(p *play) {
			q, seq := queue(p, "hold")
			if p.cancelAndReturn() {
				return
			}
			q.Withdraw(seq)
			p.expect("withdrawn")
			p.answers()
		}},
		{"after a limit, a follow-up waits until the run is resumed and done", func(p *play) {
			q, _ := queue(p, "hold-long")
			close(p.released)
			p.expect("call ok", "call ok", "call ok", "limit steps")
			q.Resume()
			p.expect("done", "read next", "done")
		}},
	}
}
