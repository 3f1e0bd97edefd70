package fleet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/harness"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/feature/undo/snapshot"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// The values that the fleet keeps in a session's log.
const (
	specName      = "fleet/spec"
	baseName      = "fleet/base"
	claimName     = "fleet/claim"
	worktreesName = "fleet/worktrees"
	lossesName    = "fleet/losses"
)

const specVersion = 1

// Spec says how any worker is to run a session. It is fixed at the start.
type Spec struct {
	Version int `json:"version"`
	// Session is the id that it was made for; a fork has another.
	Session  string          `json:"session"`
	Options  harness.Options `json:"options"`
	Trust    bool            `json:"trust,omitempty"`
	Attended bool            `json:"attended,omitempty"`
	Source
}

// Source is where a workspace comes from. With none, it starts empty.
type Source struct {
	// Git is a repository, and Ref a branch, tag or commit in it.
	Git string `json:"git,omitempty"`
	Ref string `json:"ref,omitempty"`
	// Dir is a folder, whose workspace is copied unless it is Shared with all workers.
	Dir    string `json:"dir,omitempty"`
	Shared bool   `json:"shared,omitempty"`
}

// Check refuses a source that no worker could use.
func (s Source) Check() error {
	switch u, _ := url.Parse(s.Git); {
	case s.Git != "" && s.Dir != "":
		return errors.New(`give "git" or "dir", not both`)
	case s.Ref != "" && s.Git == "":
		return errors.New(`"ref" needs "git"`)
	case s.Shared && s.Dir == "":
		return errors.New(`"shared" needs "dir"`)
	case strings.HasPrefix(s.Git, "-") || strings.HasPrefix(s.Ref, "-") || strings.ContainsAny(s.Ref, ": +"):
		return errors.New(`"git" must be a URL, and "ref" a branch, tag or commit`)
	case u != nil && u.User != nil && strings.HasPrefix(u.Scheme, "http"):
		return errors.New("a login in the git URL would be logged; give the workers a credential helper instead")
	}
	return nil
}

// base is a workspace as it was before the agent.
type base struct {
	// Tree and Whole are as in undo.Saved.
	Tree   snapshot.ID `json:"tree"`
	Whole  snapshot.ID `json:"whole,omitzero"`
	Commit string      `json:"commit,omitempty"`
}

func lasting(name string, value any) *session.Stored {
	encoded, _ := json.Marshal(value) // plain structs of our own
	return &session.Stored{Name: name, Value: encoded, Lasting: true}
}

func specOf(state *session.State) (spec Spec, err error) {
	if state.Created.Parent != "" {
		return spec, fmt.Errorf("%w: a subagent takes commands from its parent, %q", service.ErrUnusable, state.Created.Parent)
	}
	if !state.Value(specName, &spec) || spec.Version > specVersion {
		return spec, fmt.Errorf("%w: the session was not made by this version of hame-fleet, or an earlier one", service.ErrUnusable)
	}
	return spec, nil
}

// place says where a session works. A fork gets a folder beside its source's.
func (s Spec) place(id string, state *session.State) session.Place {
	place := state.Created.Place
	if s.Shared || s.Session == id {
		return place
	}
	folder := fmt.Sprintf("%.8x", sha256.Sum256([]byte(id+"/"+state.Created.Key)))
	workspace := filepath.Join(filepath.Dir(filepath.Dir(place.Workspace)), folder, workName)
	return session.Place{Dir: workspace + strings.TrimPrefix(place.Dir, place.Workspace), Workspace: workspace}
}

// attach returns a session with no model or tools. It can log commands by the usual
// rules, but cannot run.
func (s Spec) attach(log *session.Log, place session.Place) *hame.Session {
	return (&hame.Agent{Budget: s.Options.Budget, Place: place}).Attach(log)
}

// create stores a session whole, or not at all, and starts it if there is a message.
func (f *Fleet) create(ctx context.Context, spec Spec, dirs settings.Dirs, m *service.Message, key service.Key) error {
	draft := &session.Memory{}
	log, err := session.Open(ctx, draft, spec.Session)
	if err != nil {
		return err
	}
	spec.Version = specVersion
	if err := f.draft(ctx, log, spec, dirs); err != nil {
		return err
	}
	if m != nil {
		err = spec.attach(log, session.Place{}).Start(ctx, m.Input(key))
	} else if key != "" {
		err = log.Append(ctx, session.FromUser, key.Receipt(nil))
	}
	if err != nil {
		return err
	}
	var events []session.Event
	for e := range draft.Read(ctx, spec.Session, 0) {
		events = append(events, e)
	}
	return f.writeAndWake(ctx, spec.Session, func(ctx context.Context) (int64, error) {
		if err := f.Store.Append(ctx, spec.Session, 0, events); err != nil || m == nil {
			return 0, err
		}
		return int64(len(events)), nil
	})
}

func (f *Fleet) draft(ctx context.Context, log *session.Log, spec Spec, dirs settings.Dirs) (err error) {
	own := filepath.Join(f.Workspaces, strings.ToLower(rand.Text()[:16]), workName)
	place := session.Place{Dir: own, Workspace: own}
	var from host.Dirs
	if spec.Dir != "" {
		from, err = host.FindDirs(spec.Dir)
		if err != nil {
			return fmt.Errorf("%w: %w", service.ErrUnusable, err)
		}
		place.Dir += strings.TrimPrefix(from.Start, from.Workspace)
		if spec.Shared {
			place = session.Place{Dir: from.Start, Workspace: from.Workspace}
		}
	}
	if err := spec.attach(log, place).Create(ctx); err != nil {
		return err
	}
	if err := log.Append(ctx, session.FromUser, lasting(specName, spec), session.OnFleet.Took()); err != nil {
		return err
	}
	if spec.Dir == "" || spec.Shared {
		return nil // there is no folder to copy
	}
	undoManager := undo.New(dirs.Data, from.Workspace)
	defer undoManager.Close()
	tree, _, err := undoManager.ExportSources(ctx, f.Store)
	if err != nil {
		return fmt.Errorf("%w: %s cannot be copied: %w", service.ErrUnusable, from.Workspace, err)
	}
	return log.Append(ctx, session.FromHarness, undo.Saved{Sources: tree}.Event(), lasting(baseName, base{Tree: tree}))
}
