package explain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/model/share"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// Spending is what one model cost for one purpose.
type Spending struct {
	// Share is the part of the total's split that it belongs to.
	Share    string    `json:"share"`
	Purpose  string    `json:"purpose"`
	Model    string    `json:"model"`
	Requests int       `json:"requests"`
	Usage    llm.Usage `json:"usage"`
	Cost     *float64  `json:"cost_usd"`
}

// bill holds the details behind a session's total.
type bill struct {
	spending map[[3]string]*Spending
	// carried has the tokens that entered the context, by their kind.
	carried map[string]int
	// edits counts the changes that could break the cache.
	edits    int
	searches int
}

// WhyCost says where a session's money and tokens went.
func WhyCost(ctx context.Context, store session.Store, id string) (*Answer, error) {
	b := bill{spending: map[[3]string]*Spending{}, carried: map[string]int{}}
	var state *session.State
	for m, err := range history(ctx, store, id) {
		if err != nil {
			return nil, err
		}
		state = m.After
		b.add(m)
	}
	total := state.Total()
	a := &Answer{Session: id, Total: &total, Spending: b.dearestFirst()}
	a.say("In all: %s.", narrate.Spent(total))
	for _, share := range []string{"steps", "summaries", "monitor", "subagents", "other"} {
		a.sayShare(share)
	}
	b.remark(a)
	return a, nil
}

func (b *bill) add(m session.Moment) {
	switch d := m.Data.(type) {
	case *session.Replied:
		if m.Share() != "" {
			b.charge(m.Share(), &session.Spent{Purpose: "steps", Model: m.After.Model.Info.Name(), Usage: d.Usage, Cost: d.Cost})
		}
	case *session.Spent:
		b.charge(m.Share(), d)
	case *session.Compacted:
		if d.Rule != share.Rule {
			b.edits += min(m.After.Steps, 1)
		}
	case *session.ModelSet, *session.Configured, *session.Rewound:
		b.edits += min(m.After.Steps, 1)
	}
	for _, item := range m.Added() {
		b.carried[strings.TrimSpace(item.Topic+" "+string(item.Source))] += item.Tokens
	}
}

func (b *bill) charge(share string, spent *session.Spent) {
	key := [3]string{share, spent.Purpose, spent.Model}
	s := cmp.Or(b.spending[key], &Spending{Share: share, Purpose: spent.Purpose, Model: spent.Model})
	s.Requests++
	s.Usage = s.Usage.Add(spent.Usage)
	if spent.Cost != nil {
		s.Cost = new(s.priced() + *spent.Cost)
	}
	b.spending[key] = s
	b.searches += spent.Searches
}

func (s Spending) priced() float64 { return *cmp.Or(s.Cost, new(0.0)) }

func (b *bill) dearestFirst() (all []Spending) {
	for _, s := range b.spending {
		all = append(all, *s)
	}
	slices.SortFunc(all, func(x, y Spending) int {
		return cmp.Or(cmp.Compare(y.priced(), x.priced()), y.Usage.Total()-x.Usage.Total(), strings.Compare(x.Purpose, y.Purpose))
	})
	return all
}

// sayShare gives one part of the total, and under it the purposes and models, if it has several.
func (a *Answer) sayShare(share string) {
	rows := slices.DeleteFunc(slices.Clone(a.Spending), func(s Spending) bool { return s.Share != share })
	line := func(name string, t session.Total) {
		a.say("  %s: %s, %s", name, text.Count(t.Requests, "request"), narrate.Spent(t))
	}
	switch {
	case len(rows) == 0:
	case len(rows) == 1 && share != "other":
		line(share+" on "+rows[0].Model, a.Total.Split[share])
	default:
		line(share, a.Total.Split[share])
		for _, s := range rows {
			line("  "+s.Purpose+" on "+s.Model, session.Total{Requests: s.Requests, Usage: s.Usage, Cost: s.Cost})
		}
	}
}

func (b *bill) remark(a *Answer) {
	if a.Total.Estimated {
		a.say("These are estimates: a model has the price of a relative, or its server did not count tokens.")
	}
	if b.searches > 0 {
		a.say("The price includes the vendor's fee for each web search, of which it made %d.", b.searches)
	}
	if usage := a.Total.Usage; usage.Prompt() > 0 {
		a.say("The cache served %d%% of the input; %s could break it.", usage.CacheRead*100/usage.Prompt(), text.Count(b.edits, "change"))
	}
	if slices.ContainsFunc(a.Spending, func(s Spending) bool { return s.Purpose == session.KeepWarm }) {
		a.say("A %s request repeats the last one during a long wait, so that the cache need not be written again.", session.KeepWarm)
	}
	kinds := slices.SortedFunc(maps.Keys(b.carried), func(x, y string) int { return cmp.Or(b.carried[y]-b.carried[x], strings.Compare(x, y)) })
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%s %s", kind, narrate.Tokens(b.carried[kind]))
	}
	if len(kinds) > 0 {
		a.say("What filled the context most, in tokens: %s.", strings.Join(kinds[:min(len(kinds), 4)], ", "))
	}
}
