package harness

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hame/hame"
	"github.com/hame/hame/host"
	"github.com/hame/hame/internal/config/settings"
	"github.com/hame/hame/internal/feature/instructions"
	"github.com/hame/hame/internal/feature/lsp"
	"github.com/hame/hame/internal/feature/secrets"
	"github.com/hame/hame/internal/files/worktree"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/policy"
	"github.com/hame/hame/sandbox"
	"github.com/hame/hame/session"
	"github.com/hame/hame/tools"
)

// workplace is a folder with its sandbox, rules and tools. A session has one,
// and one more for each subagent in a worktree.
type workplace struct {
	host      host.Host
	sandbox   *sandbox.Sandbox // nil in full mode
	policy    *policy.Policy
	shell     *tools.Shell
	languages *lsp.Servers
	tools     []hame.Tool
	// tree is set if the folder is a copy, and release lets go of that.
	tree    *worktree.Tree
	release func()
	// attempt is set if the user's check must pass here.
	attempt bool
	// added are the writable folders beside the workspace.
	added []string
	// mayAllow reports whether the allow rules from a source count.
	mayAllow func(source string) bool

	mu    sync.Mutex
	rules []policy.Rule
}

func (w *workplace) add(rules ...policy.Rule) (warnings []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rules = slices.DeleteFunc(slices.Clone(rules), func(r policy.Rule) bool { return r.Verdict == session.Allow && !w.mayAllow(r.Source) })
	w.rules = append(w.rules, rules...)
	return w.policy.Add(rules...)
}

// remove reports whether the sandbox still enforces what it has removed.
func (w *workplace) remove(rule policy.Rule) (sandboxed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rules = slices.DeleteFunc(w.rules, rule.Same)
	return w.policy.Remove(rule)
}

func (s *Session) addWorkplace(ctx context.Context, agent *hame.Agent) (err error) {
	rules, err := s.readRules()
	if err != nil {
		return err
	}
	if s.place, err = s.newWorkplace(s.dirs, policy.Mode(s.options.Mode)); err != nil {
		return err
	}
	s.onClose(s.closeWorkplace)
	if err := s.useWorktree(ctx, s.place); err != nil {
		return err
	}
	if err := s.place.policy.Validate(rules...); err != nil {
		return err
	}
	for _, warning := range s.place.add(rules...) {
		s.notice(warning)
	}
	if s.place.sandbox != nil {
		s.place.sandbox.Recover()
	}
	agent.Middleware = append(agent.Middleware, hame.Middleware{Name: "workplace", Configure: func(_ context.Context, r *hame.Run, setup *hame.Setup) error {
		setup.Tools = slices.Concat(s.placeOf(r).tools, setup.Tools)
		return nil
	}})
	agent.Middleware = append(agent.Middleware, hame.Middleware{Name: "jobs", BeforeModel: func(ctx context.Context, r *hame.Run) (session.Jump, error) {
		return s.placeOf(r).shell.Middleware().BeforeModel(ctx, r)
	}})
	agent.Gates = append(agent.Gates, hame.GateFunc(func(ctx context.Context, c *hame.Call) session.Decision {
		return s.withinLimits(c, s.hooks.Judge(ctx, c, s.checkRules))
	}))
	if box := s.place.sandbox; box != nil && s.offers("bash") {
		if err := box.Available(); err != nil && !s.options.Attended {
			return fmt.Errorf("%w; `hame doctor` says why. In a container or machine that is itself the sandbox, use --mode full", err)
		}
		agent.Middleware = append(agent.Middleware, warmSandbox(box))
	}
	return nil
}

// closeWorkplace keeps /tmp for a run that is to go on, which may have put files there.
func (s *Session) closeWorkplace() error {
	goesOn := s.reopening.Load() || s.Session != nil && s.State().Seq > 0 && s.State().Run.Status != session.Done
	if s.place.sandbox != nil && goesOn {
		s.place.sandbox.KeepTemp()
	}
	for _, job := range s.Jobs() {
		if job.Running {
			s.notice(fmt.Sprintf("job %d ends with the session: %s", job.ID, text.Line(job.Command, 80)))
		}
	}
	return s.place.close()
}

func (w *workplace) close() error {
	w.shell.Close()
	w.languages.Close()
	defer w.release()
	return w.host.Close()
}

// tempName is the same whenever a session is opened in a workspace.
func (s *Session) tempName(workspace string) string {
	if s.id == "" {
		return ""
	}
	return fmt.Sprintf("%.7x", sha256.Sum256([]byte(s.harness.dirs.Data+"\x00"+s.id+"\x00"+workspace)))
}

// placeOf returns the workplace of a run, which may be a subagent's, or nil.
func (s *Session) placeOf(r *hame.Run) *workplace {
	if r != nil {
		if place, ok := s.worktrees.Load(r.State().Created.Workspace); ok {
			return place.(*workplace)
		}
	}
	return s.place
}

func (s *Session) places() []*workplace {
	all := []*workplace{s.place}
	for _, place := range s.worktrees.Range {
		all = append(all, place.(*workplace))
	}
	return all
}

// warmSandbox starts the sandbox while the model thinks, once the first request
// has had time to leave.
func warmSandbox(box *sandbox.Sandbox) hame.Middleware {
	var once sync.Once
	return hame.Middleware{Name: "sandbox", WrapModel: func(ctx context.Context, c hame.ModelCall, next hame.ModelFunc) (*llm.Reply, error) {
		once.Do(func() {
			ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) {
				time.AfterFunc(time.Millisecond, box.Warm)
			}})
		})
		return next(ctx, c)
	}}
}

func (s *Session) newWorkplace(dirs host.Dirs, mode policy.Mode) (*workplace, error) {
	config, err := s.sandboxConfig(dirs)
	if err != nil {
		return nil, err
	}
	w := &workplace{added: config.Writable, mayAllow: s.mayAllow, tree: config.Worktree, release: func() {}}
	if mode == policy.Full {
		w.host, err = host.NewLocal(dirs.Start)
	} else {
		config.Hosts = func(host string, port int) (bool, bool, string) {
			if why := s.setup.Limits.RefuseHost(host); why != "" {
				return false, false, why
			}
			return s.hosts(w.policy, host, port)
		}
		w.sandbox, err = sandbox.New(config)
		w.host = w.sandbox
	}
	if err != nil {
		return nil, err
	}
	var own []string
	for _, t := range s.harness.config.Tools {
		own = append(own, t.Name)
	}
	w.policy, err = policy.New(policy.Config{
		Host: w.host, Mode: mode, Writable: config.Writable, Hidden: config.Hidden, Readable: config.Readable, Protected: config.Protected,
		StateDir: filepath.Join(s.harness.dirs.Data, "workspaces"), Tools: own, Originals: w.tree.Originals(),
	})
	if err != nil {
		return nil, errors.Join(err, w.host.Close())
	}
	h := w.host
	w.shell = tools.NewShell(h)
	w.shell.Prepare = s.preparer(w.sandbox != nil, config.KeepEnv, w.tree)
	w.languages = lsp.New(lsp.Config{Host: h, Hidden: w.policy.Unreadable, Mask: s.redact, Notice: s.notice})
	files := tools.SuggestNames(h, w.policy.Unreadable)
	w.tools = []hame.Tool{w.shell.Tool(), tools.Read(files), tools.Search(h, w.policy.Unreadable), tools.Write(files), tools.Edit(files), tools.Patch(files)}
	return w, nil
}

func (s *Session) sandboxConfig(dirs host.Dirs) (sandbox.Config, error) {
	var set settings.OwnSandbox
	if err := s.settings.Decode("sandbox", &set); err != nil {
		return sandbox.Config{}, err
	}
	writable, err := s.writableDirs(slices.Concat(set.Writable, s.setup.Limits.Writable))
	own := s.harness.dirs
	tree := own.Worktrees().Of(dirs.Workspace)
	hidden := []string{own.Config, own.Data}
	if store := string(own.Worktrees()); !settings.Within(store, own.Data) {
		hidden = append(hidden, store)
	}
	for _, path := range slices.Concat(set.Hidden, s.setup.Limits.Hidden, s.filesWithSecrets()) {
		hidden = append(hidden, s.absolute(path))
	}
	return sandbox.Config{
		Dirs:           dirs,
		Writable:       writable,
		Hidden:         withCopies(slices.Compact(hidden), tree),
		Worktree:       tree,
		Readable:       s.setup.Readable(),
		Protected:      withCopies(s.protectedPaths(dirs), tree),
		ProtectedGlobs: withCopies(s.setup.Limits.UnwritableGlobs(), tree),
		CacheDir:       filepath.Join(own.Cache, "sandbox"),
		StateDir:       filepath.Join(own.Data, "protected"),
		Name:           s.tempName(dirs.Workspace),
		KeepEnv:        append(set.KeepEnv, secrets.ProjectVariables(os.Environ(), s.dirs.Workspace, s.dirs.Start)...),
		MaxProcesses:   set.MaxProcesses,
		MaxMemory:      set.MaxMemoryMB << 20,
		PackageHosts:   s.options.AllowPackages || set.AllowPackages,
		Ask:            s.askAboutHost,
		AskChange:      s.askAboutProtected,
		Notice:         s.notice,
		Executable:     s.harness.config.Executable,
	}, err
}

// protectedPaths run or steer something outside the sandbox, or are closed to writing by the settings.
func (s *Session) protectedPaths(dirs host.Dirs) []string {
	paths := slices.Concat(s.settings.Scripts(), s.setup.Protected(), s.setup.Limits.Unwritable())
	for _, name := range instructions.EditorFiles() {
		paths = append(paths, filepath.Join(dirs.Workspace, name))
	}
	for _, moved := range []string{s.harness.dirs.Claude, s.harness.dirs.Codex} {
		if moved != "" {
			paths = append(paths, moved)
		}
	}
	return paths
}

// writableDirs fails for a flag that names no folder. Settings are shared between
// machines, so a folder that they name may well be missing.
func (s *Session) writableDirs(named []string) ([]string, error) {
	for _, f := range s.settings.Files {
		permissions, _ := f.Permissions() // checked with the rules
		named = append(named, permissions.AdditionalDirectories...)
	}
	var dirs []string
	for i, dir := range slices.Concat(s.options.AddDirs, named) {
		real, err := filepath.EvalSymlinks(s.absolute(dir))
		if info, _ := os.Stat(real); err == nil && info != nil && info.IsDir() {
			dirs = append(dirs, real)
		} else if i < len(s.options.AddDirs) {
			return nil, fmt.Errorf("--add-dir %s: there is no such folder", dir)
		}
	}
	return dirs, nil
}

// absolute places a path from the settings, which may start with "~".
func (s *Session) absolute(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(s.harness.dirs.Home, path[1:])
	} else if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.dirs.Workspace, path)
}

// Sandbox starts the sandbox if need be, and says what is in force. In full mode
// its level is sandbox.None.
func (s *Session) Sandbox() sandbox.Status {
	if s.place.sandbox == nil {
		return sandbox.Status{Level: sandbox.None}
	}
	return s.place.sandbox.Status()
}
