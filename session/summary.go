package session

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
)

// Summary is a session's line in a listing: a small fold that stores keep.
type Summary struct {
	ID     string `json:"session"`
	Status Status `json:"status"`
	// Title is the start of the first prompt.
	Title string `json:"title"`
	Model string `json:"model,omitempty"`
	Place
	ForkOf    string    `json:"fork_of,omitempty"`
	Steps     int       `json:"steps"`
	Cost      *float64  `json:"cost_usd"`
	Estimated bool      `json:"estimated,omitempty"`
	Seq       int64     `json:"seq"`
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
}

// titleName is the value in which a session keeps the title that its user gave it.
const titleName = "harness/title"

// Renamed returns the event that gives a stored session this summary's Title.
func (s Summary) Renamed() Data {
	value, _ := json.Marshal(text.Line(s.Title, 100)) // a string
	return &Stored{Name: titleName, Value: value, Lasting: true}
}

// Title returns the title that the user gave the session, or "".
func (s *State) Title() (title string) {
	s.Value(titleName, &title)
	return title
}

// Apply brings the summary up to e.
func (s *Summary) Apply(e Event) {
	s.Seq = e.Seq
	s.Updated = e.Time
	switch d := e.Data.(type) {
	case *Created:
		s.Place = d.Place
		s.Created = e.Time
		s.Status = Idle
	case *Forked:
		s.ForkOf = d.From
		s.Created = e.Time
		s.Parent = "" // a fork of a subagent stands alone
		s.Call = ""
		if s.Status == Running {
			s.Status = Cancelled
		}
	case *Stored:
		if d.Name == placeName {
			s.Place = s.Place.movedTo(d.Value)
		}
		if d.Name == titleName {
			_ = json.Unmarshal(d.Value, &s.Title) // one that is damaged changes nothing
		}
	case *Rewound:
		s.Status = Idle
	case *Queued:
		if s.Title == "" {
			s.Title = text.Line(llm.JoinText(d.Parts), 100)
		}
	case *ModelSet:
		s.Model = d.Info.Name()
	case *Started, *Resumed:
		s.Status = Running
	case *Ended:
		s.Status = d.Status
	case *Replied:
		if e.Origin.Kind() == FromModel {
			s.Steps++
			s.charge(d.Cost, d.Estimated)
		}
	case *Spent:
		s.charge(d.Cost, d.Estimated)
	}
}

func (s *Summary) charge(cost *float64, estimated bool) {
	s.Estimated = s.Estimated || estimated
	if cost == nil {
		return
	}
	total := *cost
	if s.Cost != nil {
		total += *s.Cost
	}
	s.Cost = &total
}

func sortSummaries(all []Summary) {
	slices.SortFunc(all, func(a, b Summary) int {
		return cmp.Or(b.Updated.Compare(a.Updated), strings.Compare(a.ID, b.ID))
	})
}
