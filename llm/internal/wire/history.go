package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hame/hame/llm"
)

const remapped = "hame_"

// CallID returns id if every provider takes it, and else a hash of it. Ids
// that look like such a hash are hashed too, so that no two ids meet.
func CallID(id string) string {
	if id != "" && len(id) <= 40 && !strings.ContainsFunc(id, illegal) && !(len(id) == 40 && strings.HasPrefix(id, remapped)) {
		return id
	}
	return remapped + Digest(id, 40-len(remapped))
}

// ToolName returns name if every provider takes it, and else one like it.
func ToolName(name string) string {
	if name != "" && len(name) <= 64 && !strings.ContainsFunc(name, illegal) && name[0] > '9' {
		return name
	}
	plain := strings.Map(func(r rune) rune {
		if illegal(r) {
			return '_'
		}
		return r
	}, name)
	return "_" + plain[:min(len(plain), 50)] + "_" + Digest(name, 12)
}

func illegal(r rune) bool {
	return !(r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-')
}

// Digest is the first n hexadecimal digits of a hash of text.
func Digest(text string, n int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:n]
}

// CacheKey shortens a key to what OpenAI takes.
func CacheKey(key string) string {
	if len(key) > 64 {
		return Digest(key, 64)
	}
	return key
}

// Args returns a call's arguments as a JSON object, whatever the call holds.
func Args(call *llm.Call) json.RawMessage {
	if args := Marshal(call.Args); args[0] == '{' {
		return args
	}
	return json.RawMessage("{}")
}

// Blank reports whether text is only white space, which some providers refuse.
func Blank(text string) bool {
	return strings.TrimSpace(strings.Trim(text, " \t\r\n\x1c\x1d\x1e\x1f")) == ""
}

// Media says what files a model takes.
type Media struct {
	Types []string
	// MaxImage bounds an image, in bytes.
	MaxImage int
}

// MediaOf returns the files of the given types that a model takes.
func MediaOf(info llm.Info, maxImage int, types ...string) Media {
	return Media{MaxImage: maxImage, Types: slices.DeleteFunc(types, func(t string) bool {
		return info.NoPDF && t == "application/pdf" || info.NoImages && t != "application/pdf"
	})}
}

// Content returns the text and files of a user or tool message, with a note in
// place of each file that the model cannot take. It has no blank text, and is
// never empty.
func (media Media) Content(msg *llm.Message) []llm.Part {
	var parts []llm.Part
	for _, part := range msg.Parts {
		switch {
		case part.Kind == llm.KindText && !Blank(part.Text):
			parts = append(parts, part)
		case part.Kind != llm.KindImage && part.Kind != llm.KindPDF:
		case !slices.Contains(media.Types, part.MediaType):
			parts = append(parts, leftOut(part, "this model cannot take it"))
		case len(part.Data) == 0:
			parts = append(parts, leftOut(part, "it is empty"))
		case part.Kind == llm.KindImage && len(part.Data) > media.MaxImage:
			parts = append(parts, leftOut(part, "it is too large"))
		default:
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return []llm.Part{llm.Text("(empty)")}
	}
	return parts
}

func leftOut(part llm.Part, why string) llm.Part {
	return llm.Text(fmt.Sprintf("[%s (%s) was left out: %s]", cmp.Or(part.Text, "A file"), part.MediaType, why))
}

// Split joins the text among parts, and returns the files beside it.
func Split(parts []llm.Part) (string, []llm.Part) {
	var texts []string
	var files []llm.Part
	for _, part := range parts {
		if part.Kind == llm.KindText {
			texts = append(texts, part.Text)
		} else {
			files = append(files, part)
		}
	}
	return strings.Join(texts, "\n"), files
}

// DataURL writes a file as a URL.
func DataURL(part llm.Part) string {
	return "data:" + part.MediaType + ";base64," + base64.StdEncoding.EncodeToString(part.Data)
}

// Flatten writes the calls or the result in msg as plain text, for a server
// that takes neither in a request without tools.
func Flatten(msg *llm.Message) *llm.Message {
	if msg.Role == llm.RoleTool {
		return llm.User(fmt.Sprintf("[Result of %s]", cmp.Or(msg.Name, "the call")), msg.Parts...)
	}
	out := msg.Clone()
	for i, part := range out.Parts {
		if part.Call != nil {
			out.Parts[i] = llm.Text(fmt.Sprintf("\n[Called %s with %s]", part.Call.Name, Args(part.Call)))
			out.Stale = true
		}
	}
	return out
}

// CacheEnds returns the indexes of the messages to mark for caching: the last
// one, and the one that ended the request before, since a mark looks back only
// a short way. An index is negative if there is no such message.
func CacheEnds(messages []*llm.Message) (previous, last int) {
	last = len(messages) - 1
	previous = last
	for previous >= 0 && messages[previous].Role != llm.RoleAssistant {
		previous--
	}
	return previous - 1, last
}

// Opaque reads what a wire kept with a part, or the zero value.
func Opaque[T any](part llm.Part) (value T) {
	if len(part.Opaque) > 0 {
		_ = json.Unmarshal(part.Opaque, &value) // What cannot be read is not sent.
	}
	return value
}
