package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
)

const maxMedia = 20

// result gathers what a server has said, in forms that a model can take.
type result struct {
	texts  []string
	media  []llm.Part
	failed bool
}

func (r *result) addText(s string) { r.texts = append(r.texts, s) }

func (r *result) add(contents ...sdk.Content) {
	for _, content := range contents {
		switch c := content.(type) {
		case *sdk.TextContent:
			r.addText(c.Text)
		case *sdk.ImageContent:
			r.addData("an image", c.MIMEType, c.Data)
		case *sdk.AudioContent:
			r.addText(fmt.Sprintf("[audio of %d bytes, which cannot be passed on]", len(c.Data)))
		case *sdk.ResourceLink:
			r.addText("[resource " + describe(c.URI, c.Name, c.Description) + "]")
		case *sdk.EmbeddedResource:
			r.addResource(c.Resource)
		}
	}
}

func (r *result) addResource(c *sdk.ResourceContents) {
	if c != nil && c.Blob != nil {
		r.addData(c.URI, c.MIMEType, c.Blob)
	} else if c != nil {
		r.addText("[" + c.URI + "]\n" + c.Text)
	}
}

func (r *result) addData(name, kind string, data []byte) {
	switch part, err := media.Part(name, data); {
	case err == nil && part.Kind == llm.KindText:
		r.addText(part.Text)
	case err == nil && len(r.media) < maxMedia:
		r.media = append(r.media, part)
	default:
		r.addText(fmt.Sprintf("[%s: %d bytes of %s, which cannot be passed on]", name, len(data), cmp.Or(kind, "data")))
	}
}

func describe(uri, name, description string) string {
	return strings.TrimSuffix(uri+" "+text.Line(name, 100)+": "+text.Line(description, 200), ": ")
}

func (s *server) listResources() hame.Tool {
	return hame.Tool{
		Description: "List the resources of " + s.Name + ", and the templates for their URIs.", Schema: objectSchema(nil), ReadOnly: true,
		Run: s.tool(func(ctx context.Context, l *link, _ *running, got *result) error {
			resources, err := collect(l.Resources(ctx, nil))
			for _, r := range resources {
				got.addText(describe(r.URI, r.Name, r.Description))
			}
			templates, _ := collect(l.ResourceTemplates(ctx, nil)) // many servers lack the method
			for _, t := range templates {
				got.addText(describe(t.URITemplate, t.Name, t.Description))
			}
			return err
		}),
	}
}

func (s *server) readResource() hame.Tool {
	return hame.Tool{
		Description: "Read a resource of " + s.Name + ".", ReadOnly: true,
		Schema: json.RawMessage(`{"type":"object","properties":{"uri":{"type":"string"}},"required":["uri"]}`),
		Run: s.tool(func(ctx context.Context, l *link, r *running, got *result) error {
			in, _ := hame.Args[struct{ URI string }](r.call) // the server refuses an empty one
			answer, err := l.ReadResource(ctx, &sdk.ReadResourceParams{URI: in.URI})
			if err != nil {
				return err
			}
			for _, contents := range answer.Contents {
				got.addResource(contents)
			}
			return nil
		}),
	}
}
