// Package memory keeps the agent's notes on a project as plain files, and lets
// it search the project's past sessions.
package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/config/frontmatter"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/memory/recall"
	"github.com/hame/hame/internal/feature/pinned"
	"github.com/hame/hame/internal/files/atomicfile"
	"github.com/hame/hame/internal/model/arguments"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// maxNote bounds a note that the agent saves, and maxTotal all that are loaded.
const maxNote, maxTotal = 4000, 32_000

// Memory is one project's.
type Memory struct {
	// Workspace is the folder that stands for all of the repository's worktrees.
	Dir, Workspace string
	// earlier has the notes that the first release kept for one linked worktree.
	earlier string
}

// In returns the memory of a workspace, under hame's data folder. A repository's
// worktrees share one.
func In(data, workspace string) Memory {
	dir := func(workspace string) string {
		return filepath.Join(data, "memory", fmt.Sprintf("%s-%.4x", slug(filepath.Base(workspace)), sha256.Sum256([]byte(workspace))))
	}
	m := Memory{Workspace: settings.Repository(workspace)}
	m.Dir = dir(m.Workspace)
	if m.Workspace != workspace {
		m.earlier = dir(workspace)
	}
	return m
}

// files maps the names of the notes to their paths. An earlier note whose name is taken
// gets another.
func (m Memory) files() map[string]string {
	all := map[string]string{}
	for _, dir := range []string{m.Dir, m.earlier} {
		entries, _ := os.ReadDir(dir) // there is none until a note is saved
		for _, e := range entries {
			name, ok := strings.CutSuffix(e.Name(), ".md")
			if all[name] != "" {
				name += "-in-this-worktree"
			}
			if ok {
				all[name] = filepath.Join(dir, e.Name())
			}
		}
	}
	return all
}

func slug(s string) string {
	words := strings.FieldsFunc(strings.ToLower(text.Head(s, 60)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	return strings.Join(words, "-")
}

func (m Memory) notes() (notes []pinned.Note, problems []string, total int) {
	files := m.files()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		d, err := frontmatter.Read(files[name])
		if err != nil {
			problems = append(problems, "a note is skipped: "+err.Error())
		} else if total+len(d.Text) > maxTotal {
			problems = append(problems, fmt.Sprintf("the note %s is skipped: the notes in %s take more than %d bytes", name, m.Dir, maxTotal))
		} else if d.Text != "" {
			total += len(d.Text)
			said := fmt.Sprintf("Your saved note %q, which may be out of date:\n%s\n", name, d.Text)
			notes = append(notes, pinned.Note{Name: name, Origin: session.FromProject.Named("memory/" + name + ".md"), Text: said})
		}
	}
	return notes, problems, total
}

// Middleware gives the main agent the notes before each message of the user.
func (m Memory) Middleware() hame.Middleware {
	return hame.Middleware{Name: "memory", OnInput: func(_ context.Context, r *hame.Run, parts []llm.Part) (_ []llm.Part, err error) {
		if r.Session().Parent() != nil {
			return parts, nil
		}
		notes, problems, _ := m.notes()
		for _, problem := range problems {
			err = errors.Join(err, r.Notice(problem))
		}
		return parts, errors.Join(err, pinned.Sync(r, "memory", notes))
	}}
}

// Tool returns the tool that saves notes and searches past sessions.
func (m Memory) Tool() hame.Tool {
	tool := hame.Tool{
		Name: "memory", Repeatable: true,
		Description: "Save a short note for later sessions in this project, or search past sessions. A name replaces that note; with no note, it deletes it.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"note":{"type":"string"},"name":{"type":"string"},"search":{"type":"string"}}}`),
		Access: func(*hame.Call) ([]session.Access, error) {
			return []session.Access{{Kind: session.Internal, Target: "memory"}}, nil
		},
		Run: func(ctx context.Context, c *hame.Call) (out hame.Output, err error) {
			in, err := hame.Args[struct{ Note, Name, Search string }](c)
			in.Note = strings.TrimSpace(in.Note)
			switch {
			case err != nil:
			case in.Search != "" && in.Note == "":
				out.Text, err = m.search(ctx, c.Run.Session(), in.Search)
			case in.Note != "" || in.Name != "":
				out.Text, err = m.save(slug(strings.TrimSuffix(in.Name, ".md")), in.Note)
			default:
				err = errors.New(`give a "note" to save, or words to "search" for`)
			}
			return out, err
		},
	}
	tool.Translate = arguments.Translator(tool.Schema, nil)
	return tool
}

func (m Memory) save(name, note string) (string, error) {
	if name == "" {
		name = fmt.Sprintf("%s-%.2x", slug(text.Head(note, 30)), sha256.Sum256([]byte(note)))
	}
	path := cmp.Or(m.files()[name], filepath.Join(m.Dir, name+".md"))
	if note == "" {
		if err := os.Remove(path); err != nil {
			return "", fmt.Errorf("there is no note named %s", name)
		}
		return "Deleted the note " + name + ".", nil
	}
	old, _ := frontmatter.Read(path) // most notes are new
	if _, _, total := m.notes(); len(note) > maxNote || total-len(old.Text)+len(note) > maxTotal {
		return "", fmt.Errorf("a note may take %d bytes, and all together %d; shorten it, or replace or delete another", maxNote, maxTotal)
	}
	if err := os.MkdirAll(m.Dir, 0o700); err != nil {
		return "", err
	}
	if err := atomicfile.Write(path, []byte(note+"\n"), 0o600); err != nil {
		return "", err
	}
	return "Saved the note " + name + ".", nil
}

// search leaves out the output of tools, which today's rules might forbid.
func (m Memory) search(ctx context.Context, in *hame.Session, words string) (string, error) {
	hits, err := recall.Search(ctx, in.Log().Store(), recall.Query{Text: words, Limit: 8, Context: 300, Among: func(s session.Summary) bool {
		return s.Parent == "" && s.ID != in.ID() && s.Workspace != "" && settings.Repository(s.InProject().Workspace) == m.Workspace
	}})
	if err != nil || len(hits) == 0 {
		return "No past session of this project has all these words in one message.", err
	}
	var out strings.Builder
	for _, h := range hits {
		fmt.Fprintf(&out, "%s, %q\n", h.Updated.Format(time.DateOnly), h.Title)
		for _, match := range h.Matches {
			fmt.Fprintf(&out, "  %s: %s\n", match.From, match.Text)
		}
	}
	return out.String(), nil
}
