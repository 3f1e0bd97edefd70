// Package registries learns which hosts the user's package managers use, from
// those programs and from their indexes.
package registries

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Finder asks each manager and each index at most once.
type Finder struct{ managers []*source }

// source is one package manager's answers.
type source struct {
	manager
	named     atomic.Bool
	indexes   func() []*url.URL
	downloads func() []string
}

// NewFinder runs nothing yet. The managers run unconfined, so path must give only
// folders that commands cannot write.
func NewFinder(ctx context.Context, path func() []string) *Finder {
	f := &Finder{}
	for _, m := range managers() {
		s := &source{manager: m}
		s.indexes = sync.OnceValue(func() []*url.URL { return m.indexes(ctx, path()) })
		s.downloads = sync.OnceValue(func() []string { return m.downloadHosts(ctx, s.indexes()) })
		f.managers = append(f.managers, s)
	}
	return f
}

// Expect notes the package managers among a command's words.
func (f *Finder) Expect(words []string) {
	for _, s := range f.managers {
		if s.slow && slices.ContainsFunc(words, s.isCalled) {
			s.named.Store(true)
		}
	}
}

// Indexes returns the hosts that the managers name. It uses no network.
func (f *Finder) Indexes() []string {
	return f.gather(func(s *source) (hosts []string) {
		for _, index := range s.indexes() {
			hosts = append(hosts, strings.ToLower(index.Hostname()))
		}
		return hosts
	})
}

// Downloads returns the hosts that the indexes send downloads to. It reaches
// both, so it needs the user's consent to them.
func (f *Finder) Downloads() []string {
	return f.gather(func(s *source) []string { return s.downloads() })
}

func (f *Finder) gather(ask func(*source) []string) []string {
	found := make([][]string, len(f.managers))
	var wg sync.WaitGroup
	for i, s := range f.managers {
		if !s.slow || s.named.Load() {
			wg.Go(func() { found[i] = ask(s) })
		}
	}
	wg.Wait()
	hosts := slices.Concat(found...)
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
