package explain

import (
	"context"
	"slices"

	"github.com/hame/hame/session"
)

// Subagents returns all the sessions below one, each after its parent. A fork has
// those that its source started before the fork, and is given as their Parent.
func Subagents(ctx context.Context, store session.Store, id string) ([]session.Summary, error) {
	all, err := session.List(ctx, store)
	if err != nil {
		return nil, err
	}
	inherited, err := inheritedSubagents(ctx, store, all, id)
	slices.SortFunc(all, func(a, b session.Summary) int { return a.Created.Compare(b.Created) })
	children := map[string][]session.Summary{}
	for _, s := range all {
		if inherited[s.ID] {
			s.Parent = id
		}
		children[s.Parent] = append(children[s.Parent], s)
	}
	return descendants(children, id), err
}

// descendants empties children as it goes, so that a loop among them ends.
func descendants(children map[string][]session.Summary, id string) []session.Summary {
	own := children[id]
	delete(children, id)
	below := []session.Summary{}
	for _, child := range own {
		below = append(append(below, child), descendants(children, child.ID)...)
	}
	return below
}

// inheritedSubagents finds the subagents that have left a trace in a fork's log.
func inheritedSubagents(ctx context.Context, store session.Store, all []session.Summary, id string) (map[string]bool, error) {
	if !slices.ContainsFunc(all, func(s session.Summary) bool { return s.ID == id && s.ForkOf != "" }) {
		return nil, nil
	}
	named := map[string]bool{}
	for e, err := range store.Read(ctx, id, 0) {
		if err != nil {
			return nil, err
		}
		if e.Origin.Kind() == session.FromSubagent {
			named[e.Origin.Name()] = true
		}
	}
	return named, nil
}
