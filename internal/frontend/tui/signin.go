package tui

import (
	"context"
	"errors"
	"strings"

	"github.com/hame/hame/internal/config/logins"
	"github.com/hame/hame/internal/frontend/tui/editor"
	"github.com/hame/hame/internal/process/browser"
	"github.com/hame/hame/llm/provider"
)

// firstRun offers the ways to get a model.
func (m *model) firstRun() {
	leave := func() { m.quit(OpenError{provider.ErrNoModel}) }
	l, err := m.logins()
	if err != nil {
		m.quit(OpenError{err})
		return
	}
	d := &dialog{title: "No key or local server was found. Which model should hame use?", cancel: leave}
	var others []choice
	for _, account := range provider.Accounts(l.Config) {
		switch {
		case account.Model == "":
		case len(d.choices) < usualAccounts:
			d.choices = append(d.choices, m.signInChoice(l, account))
		default:
			others = append(others, m.signInChoice(l, account))
		}
	}
	d.choices = append(d.choices,
		choice{label: "A local model", detail: "download about 2.5 GB, and run it here", do: func() { m.openWith(provider.LocalDefault) }},
		choice{label: "Another provider", detail: "Bedrock, Vertex, xAI, Mistral and more", do: func() {
			m.show(&dialog{title: "Provider", search: true, choices: others, cancel: m.firstRun})
		}},
		choice{label: "Look again", detail: "for Ollama, llama.cpp, LM Studio or vLLM", do: m.reopen})
	m.showGuarded(d)
}

// usualAccounts is how many providers the first list shows.
const usualAccounts = 6

func (m *model) logins() (*logins.Logins, error) {
	notice := func(message string) { m.box.post(func() { m.note(message) }) }
	return logins.Open(m.Options.Dir, m.Options.Trust, provider.Config{BaseURL: m.Options.BaseURL, Notice: notice})
}

func (m *model) reopen() { m.open(m.Session, m.Options, true) }

// openWith opens the session with a model, which then becomes the user's own.
func (m *model) openWith(name string) {
	opts := m.Options
	opts.Model = name
	m.open(m.Session, opts, true)
}

func (m *model) signInChoice(l *logins.Logins, account provider.Account) choice {
	switch account.Provider {
	case "chatgpt":
		return choice{label: "Continue with ChatGPT", detail: "use your plan; sign in with a browser", do: func() { m.signInByBrowser(l, account) }}
	case "openrouter":
		return choice{label: account.Label, detail: "sign in with a browser, or store an API key", do: func() { m.signInByBrowser(l, account) }}
	case "bedrock", "vertex":
		return choice{label: account.Label, detail: "use the cloud's own credentials", do: func() { m.openWith(account.Model) }}
	}
	return choice{label: account.Label, detail: "store an API key", do: func() { m.askKey(l, account) }}
}

func (m *model) askKey(l *logins.Logins, account provider.Account) {
	m.show(&dialog{
		title: "Your " + account.Label + " API key", placeholder: "paste it; only you can read its file", secret: true,
		cancel: m.firstRun,
		typed:  func(key editor.Draft) { m.storeKey(l, account, strings.TrimSpace(key.Text)) },
	})
}

func (m *model) storeKey(l *logins.Logins, account provider.Account, key string) {
	if key == "" {
		m.firstRun()
		return
	}
	m.begin("Checking the key", func(ctx context.Context) func() {
		err := l.StoreKey(ctx, account.Provider, key, true)
		return func() { m.signedIn(err, "The key is stored.") }
	})
}

func (m *model) signedIn(err error, message string) {
	if errors.Is(err, context.Canceled) || !m.check(err) {
		m.firstRun()
		return
	}
	m.note(message)
	m.reopen()
}

// signInByBrowser waits for the browser, and meanwhile takes the address at which it ended.
func (m *model) signInByBrowser(l *logins.Logins, account provider.Account) {
	flow, err := l.Begin(account.Provider)
	if !m.check(err) {
		m.firstRun()
		return
	}
	m.note("To sign in, open this address:")
	m.log.Print(flow.URL)
	browser.Open(flow.URL)
	ctx, cancel := context.WithCancel(m.ctx)
	var key string
	d := &dialog{title: "Waiting for the browser", placeholder: "if it is on another machine, paste the address at which it ends", secret: true, cancel: cancel}
	d.typed = func(line editor.Draft) {
		pasted := strings.TrimSpace(line.Text)
		if logins.IsKey(account.Provider, pasted) {
			key = pasted
			cancel()
		} else if !m.check(flow.Paste(pasted)) {
			d.input = editor.Editor{}
			m.show(d)
		}
	}
	m.show(d)
	m.spawn(func() func() {
		defer cancel()
		defer flow.Close()
		err := flow.Wait(ctx)
		return func() {
			m.dialog = nil
			if key != "" {
				m.storeKey(l, account, key)
			} else {
				m.signedIn(err, "Signed in to "+account.Label+".")
			}
		}
	})
}
