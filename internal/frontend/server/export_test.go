package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Operations lists what the handlers serve, as "METHOD path Body".
func (s *Server) Operations() (all []string) {
	for _, r := range s.routes() {
		all = append(all, r.method+" "+r.path+" "+r.body)
	}
	slices.Sort(all)
	return all
}

type content struct {
	Content map[string]struct {
		Schema struct {
			Ref string `json:"$ref"`
		}
	}
}

func (c content) schema() string {
	return strings.TrimPrefix(c.Content["application/json"].Schema.Ref, "#/components/schemas/")
}

type operation struct {
	RequestBody content
	Responses   map[string]content
}

func (s *Server) documented() map[string]operation {
	var doc struct {
		Paths map[string]map[string]json.RawMessage
	}
	_ = json.Unmarshal(s.document, &doc)
	all := map[string]operation{}
	for path, methods := range doc.Paths {
		for method, raw := range methods {
			if op := (operation{}); json.Unmarshal(raw, &op) == nil {
				all[strings.ToUpper(method)+" "+path] = op
			}
		}
	}
	return all
}

// Documented lists the document's operations, as Operations does.
func (s *Server) Documented() (all []string) {
	ops := s.documented()
	for _, name := range slices.Sorted(maps.Keys(ops)) {
		all = append(all, name+" "+ops[name].RequestBody.schema())
	}
	slices.Sort(all)
	return all
}

// Conforms checks a JSON response to a route against the document.
func (s *Server) Conforms(pattern string, status int, body []byte) error {
	name := "Problem"
	if op, ok := s.documented()[pattern]; ok && status < 300 {
		name = op.Responses[strconv.Itoa(status)].schema()
		if name == "" {
			return fmt.Errorf("status %d is not documented", status)
		}
	}
	c, err := checker(s.document, name)
	if err != nil {
		return errors.Join(errors.New(name), err)
	}
	return c.Check(body)
}
