package compact

import (
	"slices"

	"github.com/hame/hame/session"
)

const (
	// recentShare is the percentage of the free room for which the latest steps stay
	// whole, up to mostRecent tokens.
	recentShare = 12
	mostRecent  = 24_000
)

// plan sorts the conversation by what may happen to it.
type plan struct {
	// kept stays word for word. Its companions are the rest of a turn that has a kept
	// result: they can be masked, but not dropped. old can go, and recent stays for now.
	kept, companions, old, recent []session.Item
	// loose is the size of all but kept, and free the room that kept leaves.
	loose, free int
}

// plan always counts the last reply, with the results that the model has yet to
// see, as recent.
func (j *job) plan(share int) (p plan) {
	items := j.state.Items
	kept := j.keptOf(items)
	for i, item := range items {
		if kept[i] {
			p.kept = append(p.kept, item)
		} else {
			p.loose += item.Tokens
		}
	}
	// A request that was refused, or counted as too long, is the most that there is room for.
	room := min(j.room(), j.estimate-j.fixed)
	p.free = max(room-tokens(p.kept), 0)
	from := recentFrom(items, kept, min(p.free*share/100, mostRecent))
	for start, end := 0, 0; start < len(items); start = end {
		for end = start + 1; end < len(items) && items[end].Source == session.SourceResult; end++ {
		}
		list := &p.old
		if start >= from {
			list = &p.recent
		} else if slices.Contains(kept[start:end], true) {
			list = &p.companions
		}
		for i := start; i < end; i++ {
			if !kept[i] {
				*list = append(*list, items[i])
			}
		}
	}
	return p
}

func (j *job) keptOf(items []session.Item) []bool {
	kept := make([]bool, len(items))
	seen := map[string]bool{}
	for i, item := range slices.Backward(items) {
		key := item.Key
		switch {
		case item.Source == session.SourceResult && slices.Contains(j.KeepTools, item.Topic):
			kept[i] = !item.Message.IsError
			key = item.Message.Text()
		case item.Source == session.SourceResult:
			kept[i] = item.Origin.Kind() == session.FromUser
		default:
			kept[i] = item.Pinned || item.Source == session.SourceUser
		}
		if key != "" {
			kept[i] = kept[i] && !seen[key]
			seen[key] = true
		}
	}
	return kept
}

// recentFrom returns the index of the earliest reply from which the rest fits in budget.
func recentFrom(items []session.Item, kept []bool, budget int) int {
	from := len(items)
	for i, item := range slices.Backward(items) {
		if !kept[i] {
			budget -= item.Tokens
		}
		if budget < 0 && from < len(items) || item.Source == session.SourceSummary {
			break
		}
		if item.Source == session.SourceReply {
			from = i
		}
	}
	if from == len(items) && !slices.ContainsFunc(items, func(i session.Item) bool { return i.Source == session.SourceSummary }) {
		return 0 // the model has seen none of it
	}
	return from
}

func tokens(items []session.Item) (sum int) {
	for _, item := range items {
		sum += item.Tokens
	}
	return sum
}
