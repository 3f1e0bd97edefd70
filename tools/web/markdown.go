package web

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/llm"
)

// readable gives a body as text, and reports false if it is none.
func readable(ctx context.Context, body []byte, contentType string, from *url.URL) (string, bool) {
	if media.Sniff(body) != llm.KindText {
		return "", false
	}
	content := strings.TrimPrefix(string(body), "\uFEFF")
	if encoding, name, certain := charset.DetermineEncoding(body, contentType); name != "utf-8" && (certain || !utf8.Valid(body[:len(body)-len(body)/100])) {
		if decoded, err := encoding.NewDecoder().Bytes(body); err == nil {
			content = strings.TrimPrefix(string(decoded), "\uFEFF")
		}
	}
	kind, _, _ := mime.ParseMediaType(cmp.Or(contentType, http.DetectContentType(body)))
	if kind != "text/html" && kind != "application/xhtml+xml" {
		return content, true
	}
	if cheapToParse(content) {
		if page, err := markdown(ctx, content, from); err == nil {
			return page, true
		}
	}
	return plainText(content), true
}

func markdown(ctx context.Context, page string, from *url.URL) (string, error) {
	document, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", err
	}
	title := ""
	links := 0
	for node := range document.Descendants() {
		if node.Type == html.ElementNode && node.Data == "title" && node.FirstChild != nil && title == "" {
			title = "Title: " + strings.Join(strings.Fields(node.FirstChild.Data), " ") + "\n\n"
		}
		for i, attribute := range node.Attr {
			if attribute.Key != "href" && attribute.Key != "src" {
				continue
			}
			node.Attr[i].Val = "" // Embedded data would fill the window.
			if link, err := from.Parse(strings.TrimSpace(attribute.Val)); err == nil && link.Scheme != "data" {
				if node.Attr[i].Val = link.String(); node.Data == "base" {
					from = link
				}
			}
			links += len(from.Path) + len(node.Attr[i].Val)
			if links > maxLinkBytes {
				return "", errCostly
			}
		}
	}
	convert := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin(
		table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal))))
	for _, tag := range []string{"svg", "template"} {
		convert.Register.TagType(tag, converter.TagTypeRemove, converter.PriorityStandard)
	}
	removeSpans(document)
	if costOf(document, 1, 0) > maxCost {
		return "", errCostly
	}
	out, err := convert.ConvertNode(document, converter.WithContext(ctx))
	return title + string(out), err
}

// removeSpans keeps one cell that claims a million columns from being drawn so.
func removeSpans(document *html.Node) {
	for node := range document.Descendants() {
		for i, attribute := range node.Attr {
			if (attribute.Key == "colspan" || attribute.Key == "rowspan") && len(attribute.Val) > 1 {
				node.Attr[i].Val = "1"
			}
		}
	}
}

func plainText(page string) string {
	var out strings.Builder
	tokens, code := html.NewTokenizer(strings.NewReader(page)), false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.TextToken {
			tag, _ := tokens.TagName()
			code = kind == html.StartTagToken && (string(tag) == "script" || string(tag) == "style")
		} else if words := strings.Fields(string(tokens.Text())); !code && len(words) > 0 {
			out.WriteString(strings.Join(words, " ") + " ")
		}
	}
	return strings.TrimSpace(out.String())
}
