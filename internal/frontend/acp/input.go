package acp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/llm"
)

// inputOf turns a prompt's blocks into a message. A link becomes its path, which
// the model can read under the usual rules.
func inputOf(blocks []acp.ContentBlock) (in hame.Input, err error) {
	attach := func(name, encoded string) {
		data, problem := base64.StdEncoding.DecodeString(encoded)
		part, unreadable := media.Part(name, data)
		in.Attachments = append(in.Attachments, part)
		err = errors.Join(err, problem, unreadable)
	}
	for _, b := range blocks {
		switch {
		case b.Text != nil:
			in.Text += b.Text.Text
		case b.ResourceLink != nil:
			in.Text += " " + pathOf(b.ResourceLink.Uri) + " "
		case b.Image != nil:
			attach("the image", b.Image.Data)
		case b.Resource != nil && b.Resource.Resource.TextResourceContents != nil:
			r := b.Resource.Resource.TextResourceContents
			in.Attachments = append(in.Attachments, llm.Text(fmt.Sprintf("\n\n<attachment name=%q>\n%s\n</attachment>", pathOf(r.Uri), r.Text)))
		case b.Resource != nil && b.Resource.Resource.BlobResourceContents != nil:
			attach(pathOf(b.Resource.Resource.BlobResourceContents.Uri), b.Resource.Resource.BlobResourceContents.Blob)
		default:
			return in, errors.New("a prompt can hold text, images and files, but no audio")
		}
	}
	if strings.TrimSpace(in.Text) == "" && in.Attachments == nil {
		return in, errors.New("the prompt is empty")
	}
	return in, err
}

func pathOf(uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return uri
}
