package sandbox

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame/sandbox/internal/executor"
)

// cacheTable gives the variable that moves each build cache, and its default
// place in the home folder. One without a default lies in another unless set.
const cacheTable = `XDG_CACHE_HOME=.cache|GOCACHE=|GOPATH=go|GOMODCACHE=|npm_config_cache=.npm|PIP_CACHE_DIR=|UV_CACHE_DIR=
PNPM_HOME=.local/share/pnpm|YARN_GLOBAL_FOLDER=.yarn/berry|BUN_INSTALL_CACHE_DIR=.bun/install/cache|CARGO_HOME=.cargo
GRADLE_USER_HOME=.gradle|NUGET_PACKAGES=.nuget/packages|=.m2/repository`

type cache struct{ variable, path string }

func (s *Sandbox) caches() (all []cache) {
	for _, row := range names(cacheTable) {
		variable, usual, _ := strings.Cut(row, "=")
		path, _, _ := strings.Cut(os.Getenv(variable), ":")
		if !filepath.IsAbs(path) {
			if usual == "" {
				continue
			}
			path = filepath.Join("/", s.home, usual)
		}
		all = append(all, cache{variable, real(path)})
	}
	return all
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// cacheStore is apart for each workspace, so that one cannot poison another.
func (s *Sandbox) cacheStore() string {
	if s.config.CacheDir == "" {
		return s.scratch.cacheDir("")
	}
	return s.scratch.cacheDir(filepath.Join(real(s.config.CacheDir), "workspaces", digest(s.dirs.Workspace)))
}

// overlays show the host's caches, and keep every change to them in store.
func (s *Sandbox) overlays(caches []cache, store string) (mounts []executor.Mount) {
	for _, c := range caches {
		inner := slices.ContainsFunc(caches, func(o cache) bool { return o.path != c.path && executor.Within(c.path, o.path) })
		if !inner && exists(c.path) && !s.hides(c.path) && !executor.WithinAny(c.path, s.layout().writable) && c.path != "/tmp" {
			mounts = append(mounts, executor.Mount{Kind: executor.Overlay, Path: c.path, Source: store + "/" + digest(c.path)})
		}
	}
	return mounts
}

// cacheEnv moves the caches that commands could not write to folders of their own.
func (s *Sandbox) cacheEnv(p plan, failed []string) (env []string) {
	usable := slices.Clone(s.layout().writable)
	for _, m := range p.mounts {
		if m.Kind == executor.Overlay && !slices.Contains(failed, m.Path) {
			usable = append(usable, m.Path)
		}
	}
	for _, c := range p.caches {
		if c.variable != "" && !executor.WithinAny(c.path, usable) {
			c.path = p.own + "/" + strings.ToLower(c.variable)
			env = append(env, c.variable+"="+c.path)
		}
		if c.variable == "PNPM_HOME" {
			// Left to itself, pnpm would put a store in the workspace. npm warns
			// of the older name, so only pnpm's projects get that.
			env = append(env, "pnpm_config_store_dir="+c.path+"/store")
			if slices.ContainsFunc(under(s.dirs.Workspace, "pnpm-lock.yaml|pnpm-workspace.yaml"), exists) {
				env = append(env, "npm_config_store_dir="+c.path+"/store")
			}
		}
	}
	return env
}
