package server

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hame/hame/internal/model/schema"
	"github.com/hame/hame/internal/text"
)

//go:embed openapi.yaml
var openAPISource []byte

// document returns the OpenAPI document as JSON.
func document() ([]byte, error) {
	var value map[string]any
	if err := yaml.Unmarshal(openAPISource, &value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// checker checks values against a schema of the document, which is thus the one
// statement of what a body may hold.
func checker(document []byte, name string) (*schema.Checker, error) {
	var parts struct {
		Components struct{ Schemas json.RawMessage }
	}
	if err := json.Unmarshal(document, &parts); err != nil {
		return nil, err
	}
	defs := bytes.ReplaceAll(parts.Components.Schemas, []byte("#/components/schemas/"), []byte("#/$defs/"))
	return schema.Compile(fmt.Appendf(nil, `{"$ref":"#/$defs/%s","$defs":%s}`, name, defs))
}

// lastCause drops the outer levels of a checker's error.
func lastCause(err error) string {
	message := err.Error()
	if i := strings.LastIndex(message, "validating /$defs/"); i >= 0 {
		message = strings.Replace(message[i+len("validating /$defs/"):], "/properties/", ".", 1)
	}
	return text.Line(message, 300)
}

func (s *Server) openAPI(x *exchange) error {
	return x.reply(http.StatusOK, json.RawMessage(s.document), nil)
}
