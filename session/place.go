package session

import (
	"encoding/json"
	"strings"
)

// placeName is the value in which a session that has moved keeps its new folders.
const placeName = "harness/place"

// Moved returns the event that has a stored session go on in this place.
func (p Place) Moved() Data {
	value, _ := json.Marshal(p) // only strings
	return &Stored{Name: placeName, Value: value, Lasting: true}
}

// InProject returns the place with the user's own folders, in place of a worktree's.
func (p Place) InProject() Place {
	if p.Original != "" {
		p.Dir = p.Original + strings.TrimPrefix(p.Dir, p.Workspace)
		p.Workspace = p.Original
		p.Original = ""
	}
	return p
}

func (p Place) movedTo(value json.RawMessage) Place {
	var to Place
	if json.Unmarshal(value, &to) == nil && to.Dir != "" {
		p.Dir, p.Workspace = to.Dir, to.Workspace
		p.Original = to.Original
	}
	return p
}

// Place returns where the session works: where it was created, unless it has moved.
func (s *State) Place() Place { return s.Created.Place.movedTo(s.Values[placeName].Value) }
