// Package media makes text, images and PDFs safe to put in a history: no part
// that passes through it can make a provider refuse every later request.
package media

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hame/hame/internal/text/charset"
	"github.com/hame/hame/llm"
)

// maxPDF keeps a PDF, in base64, within the smallest request that vendors take.
const maxPDF = 14 << 20

// Repair returns the part itself, a repaired copy, or a note in its place.
func Repair(part llm.Part) llm.Part {
	var err error
	what := "An image"
	switch part.Kind {
	case llm.KindImage:
		part.Data, part.MediaType, err = fitImage(part.Data)
	case llm.KindPDF:
		what = "A PDF"
		part.MediaType = "application/pdf"
		err = checkPDF(part.Data)
	}
	if err != nil {
		return llm.Text(fmt.Sprintf("[%s was left out: %v.]", what, err))
	}
	if !utf8.ValidString(part.Text) {
		part.Text = strings.ToValidUTF8(part.Text, "\uFFFD")
	}
	return part
}

// Part turns a file into text, an image or a PDF, judging by its content.
func Part(name string, data []byte) (llm.Part, error) {
	switch Sniff(data) {
	case llm.KindText:
		return llm.Text(asText(name, data)), nil
	case llm.KindImage:
		data, mediaType, err := fitImage(data)
		if err != nil {
			return llm.Part{}, fmt.Errorf("%s is not a usable image: %w", name, err)
		}
		return llm.Image(mediaType, data), nil
	case llm.KindPDF:
		if err := checkPDF(data); err != nil {
			return llm.Part{}, fmt.Errorf("%s is not a usable PDF: %w", name, err)
		}
		return Repair(llm.PDF(name, data)), nil
	}
	return llm.Part{}, fmt.Errorf("%s is binary: it is not text, a PDF or an image (PNG, JPEG, GIF, WebP, BMP, TIFF)", name)
}

// Attachment is Part for a file that a user attaches to a message. It keeps the name.
func Attachment(name string, data []byte) (llm.Part, error) {
	part, err := Part(name, data)
	switch part.Kind {
	case llm.KindText:
		part.Text = fmt.Sprintf("\n\n<attachment name=%q>\n%s\n</attachment>", name, part.Text)
	case llm.KindImage:
		part.Text = name
	}
	return part, err
}

// asText says so if characters are lost.
func asText(name string, data []byte) string {
	text := charset.Decode(data)
	if utf8.ValidString(text) {
		return text
	}
	return fmt.Sprintf("%s\n[The encoding of %s is not Unicode, so some characters show as \uFFFD.]", strings.ToValidUTF8(text, "\uFFFD"), name)
}

// Sniff tells text, image and PDF apart by the start of a file. It returns ""
// for other binary data.
func Sniff(data []byte) llm.Kind {
	head := string(data[:min(len(data), 8192)])
	starts := func(magic ...string) bool {
		for _, m := range magic {
			if strings.HasPrefix(head, m) {
				return true
			}
		}
		return false
	}
	binary := strings.ContainsRune(head, 0)
	marked, _ := charset.Marked(data)
	switch {
	case starts("%PDF-"):
		return llm.KindPDF
	case starts("\x89PNG", "\xff\xd8\xff", "II*\x00", "MM\x00*"),
		binary && (starts("GIF87a", "GIF89a", "BM") || starts("RIFF") && strings.Index(head, "WEBP") == 8):
		return llm.KindImage
	case !binary || !marked.IsUTF8():
		return llm.KindText
	}
	return ""
}

func checkPDF(data []byte) error {
	tail := data[max(0, len(data)-4096):]
	switch {
	case len(data) > maxPDF:
		return fmt.Errorf("it is larger than %d MB; split it or extract its text", maxPDF>>20)
	case !bytes.Contains(data[:min(len(data), 1024)], []byte("%PDF-")):
		return errors.New("it does not start like a PDF")
	case !bytes.Contains(tail, []byte("%%EOF")):
		return errors.New("it is cut short or damaged")
	case bytes.Contains(tail, []byte("/Encrypt")):
		return errors.New("it is encrypted; remove its password first")
	}
	return nil
}
