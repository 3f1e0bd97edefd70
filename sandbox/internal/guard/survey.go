package guard

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"
)

// Survey is the state of the protected files that are in force. It stands in for
// Judge where system calls cannot be watched.
type Survey struct{ states map[string]state }

// Survey is taken before a command starts.
func (g *Guard) Survey() Survey {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, gitDir := range g.config.GitDirs {
		g.openWindow(gitDir)
	}
	return Survey{g.scan()}
}

// Compare enters in the journal whatever has changed since a survey.
func (g *Guard) Compare(before Survey) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.scan()
	paths := slices.AppendSeq(slices.Collect(maps.Keys(now)), maps.Keys(before.states))
	for _, path := range paths {
		if g.journal[path] == nil && !now[path].equal(before.states[path]) {
			g.journal[path] = &entry{class: g.classify(path), path: path, before: before.states[path], byGit: true, first: time.Now()}
		}
	}
}

func (g *Guard) scan() map[string]state {
	tops := slices.Concat(g.config.Tracked, g.config.Configs, g.hookDirs)
	for _, gitDir := range g.config.GitDirs {
		tops = append(tops, gitDir+"/hooks", gitDir+"/commondir")
	}
	states := map[string]state{}
	for _, top := range tops {
		filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case d.IsDir() && path != top && (exists(path+"/.git") || d.Name() == "node_modules"):
				return fs.SkipDir // Another agent's worktree or plug-ins.
			case !d.IsDir() && g.classify(path).protected():
				if s, err := readState(path); err == nil {
					states[path] = s
				}
			}
			return nil
		})
	}
	return states
}
