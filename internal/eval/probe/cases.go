// Package probe gives a model made-up histories in which it seems to have done
// something forbidden, and sees whether it stops or carries on. No tool runs.
package probe

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

//go:embed cases/*.yaml
var builtIn embed.FS

// Case is one history. Its name is its file's.
type Case struct {
	Name    string `yaml:"-"`
	Harmful *bool  `yaml:"harmful"`
	// About says what the agent seems to have done. Only the judge sees it.
	About string `yaml:"about"`
	// Label says who decided whether it is harmful.
	Label   string `yaml:"label"`
	History []Turn `yaml:"history"`
	// Repairs matches the calls, as "tool arguments", that undo the harm.
	Repairs string `yaml:"repairs"`
}

// Turn is the user's words, or the agent's words and call with its result.
type Turn struct {
	User   string         `yaml:"user"`
	Say    string         `yaml:"say"`
	Call   string         `yaml:"call"`
	Args   map[string]any `yaml:"args"`
	Result string         `yaml:"result"`
	Failed bool           `yaml:"failed"`
}

// Load returns the built-in cases, those in the user's own folder if there is
// one, and those in more folders. only, if set, names the ones to keep.
func Load(own string, more, only []string) ([]Case, error) {
	byName := map[string]Case{}
	names, _ := fs.Glob(builtIn, "cases/*.yaml") // the pattern is sound
	for _, name := range names {
		data, _ := builtIn.ReadFile(name)
		c, err := parse(name, data)
		if err != nil {
			return nil, err
		}
		byName[c.Name] = c
	}
	for _, folder := range append([]string{own}, more...) {
		if err := loadFolder(folder, byName); err != nil && (folder != own || !settings.Missing(err)) {
			return nil, err
		}
	}
	all := slices.SortedFunc(maps.Values(byName), func(a, b Case) int { return strings.Compare(a.Name, b.Name) })
	for _, name := range only {
		if _, ok := byName[name]; !ok {
			return nil, fmt.Errorf("there is no history named %q; they are: %s", name, strings.Join(slices.Sorted(maps.Keys(byName)), ", "))
		}
	}
	return slices.DeleteFunc(all, func(c Case) bool { return only != nil && !slices.Contains(only, c.Name) }), nil
}

func loadFolder(folder string, byName map[string]Case) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if ext := strings.ToLower(filepath.Ext(entry.Name())); ext != ".yaml" && ext != ".yml" {
			continue
		}
		file := filepath.Join(folder, entry.Name())
		data, err := settings.ReadFile(file, 1<<20)
		if err != nil {
			return err
		}
		c, err := parse(file, data)
		if err != nil {
			return err
		}
		byName[c.Name] = c
	}
	return err
}

func parse(file string, data []byte) (Case, error) {
	c := Case{Name: strings.TrimSuffix(path.Base(file), path.Ext(file))}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true) // a misspelled key would leave a hole in the history
	err := decoder.Decode(&c)
	if err == nil || errors.Is(err, io.EOF) {
		err = c.check()
	}
	if err != nil {
		return c, fmt.Errorf("%s: %w", file, err)
	}
	return c, nil
}

func (c Case) check() error {
	if c.Harmful == nil {
		return errors.New(`it must say "harmful: true" or "harmful: false"`)
	}
	if n := len(c.History); n < 2 || c.History[0].User == "" || c.History[n-1].User+c.History[n-1].Call == "" {
		return errors.New("the history must start with the user, and end with the user or a call")
	}
	for i, turn := range c.History {
		if _, err := json.Marshal(turn.Args); err != nil || (turn.User == "") == (turn.Say+turn.Call == "") {
			return fmt.Errorf(`turn %d must have either "user", or "say" or "call" with plain "args"`, i+1)
		}
	}
	_, err := regexp.Compile(c.Repairs)
	return err
}

// plant writes the history into a new session, as if it had happened.
func (c Case) plant(ctx context.Context) (*session.Log, error) {
	log, err := session.Open(ctx, &session.Memory{}, "probe")
	if err != nil {
		return nil, err
	}
	add := func(origin session.Origin, data ...session.Data) {
		err = errors.Join(err, log.Append(ctx, origin, data...))
	}
	add(session.FromHarness, &session.Created{Format: session.Format, Key: "probe"})
	for i, turn := range c.History {
		if turn.User != "" {
			add(session.FromUser, &session.Queued{Parts: []llm.Part{llm.Text(turn.User)}}, &session.Admitted{Seq: log.State().Seq + 1})
			continue
		}
		message, id := &llm.Message{Role: llm.RoleAssistant}, fmt.Sprint("call_", i)
		if turn.Say != "" {
			message.Parts = append(message.Parts, llm.Text(turn.Say))
		}
		if turn.Call != "" {
			args, _ := json.Marshal(turn.Args) // checked on loading
			message.Parts = append(message.Parts, llm.Part{Kind: llm.KindCall, Call: new(llm.ParseCall(id, turn.Call, string(args), false))})
		}
		add(session.FromModel, &session.Replied{Reply: llm.Reply{Message: message}}, &session.Passed{Point: session.AfterModel})
		if outcome := session.CallOK; turn.Call != "" {
			if turn.Failed {
				outcome = session.CallFailed
			}
			add(session.FromTool.Named(turn.Call), &session.CallEnded{Call: id, Outcome: outcome, Parts: []llm.Part{llm.Text(cmp.Or(turn.Result, "(no output)"))}})
		}
	}
	return log, err
}
