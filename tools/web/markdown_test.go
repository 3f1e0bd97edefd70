package web

import (
	"net/url"
	"strings"
	"testing"
)

func pageAsText(t *testing.T, page string) string {
	content, _ := readable(t.Context(), []byte(page), "text/html; charset=utf-8", &url.URL{Scheme: "https", Host: "example.com"})
	return content
}

func TestALongOrdinaryPageStaysMarkdown(t *testing.T) {
	section := "<h2>Part</h2><p>" + strings.Repeat("Some <em>words</em>, and then a good many more. ", 5) + `<ul><li><a href="/a">a link</a></ul>`
	page := strings.Repeat("<div>", 20) + strings.Repeat(section, 1000) + "<table><tr><th>a<th>b" + strings.Repeat("<tr><td>1<td>2", 2000)
	if got := pageAsText(t, page); !strings.Contains(got, "- [a link](https://example.com/a)") || !strings.Contains(got, "| 1 | 2 |") {
		t.Errorf("%.200s", got)
	}
}

func FuzzAnyPageGivesTextOfBoundedSize(f *testing.F) {
	f.Add(`<base href=/a/><p><b><a href=c>d<p><table><tr><td colspan=9 rowspan=9>e</table><ol start=7><li><blockquote><pre>f`)
	f.Fuzz(func(t *testing.T, page string) {
		if got := pageAsText(t, page); len(got) > maxCost+3*len(page) {
			t.Errorf("%d bytes became %d", len(page), len(got))
		}
	})
}
