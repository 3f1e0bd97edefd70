//go:build outside

package harness_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func TestTheAgentFillsInAFormAndItsScreenshotReachesTheModel(t *testing.T) {
	p := newProject(t)
	url := p.serve(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><p>Hello %s<form><label>Name <input name=name></label><button>Send</button></form>
			<img src="http://elsewhere.invalid/a.png">`, r.FormValue("name"))
	})
	act := func(action, element, text string) llmtest.Turn {
		return func(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
			page := req.Messages[len(req.Messages)-1].Text()
			found := regexp.MustCompile(`\[(\d+)\] ` + element).FindStringSubmatch(page)
			if found == nil {
				return nil, fmt.Errorf("no %s in %s", element, page)
			}
			ref, _ := strconv.Atoi(found[1])
			return through("browser", args{"action": action, "ref": ref, "text": text})(ctx, req)
		}
	}
	p.script(find("browser"), through("browser", args{"action": "open", "url": url}), act("type", "textbox", "Ada"), act("click", "button", ""),
		through("browser", args{"action": "screenshot"}), finished)
	p.options.Allow = []string{"WebFetch(domain:127.0.0.1)"}
	asked := make(chan []string, 10)
	p.attend("Fill it in.", func(q session.Question) session.Answer {
		asked <- q.Save
		return session.Answer{}
	})
	p.contains(p.sent(-1), "WebFetch(domain:elsewhere.invalid)", "Hello Ada")
	p.equal(len(asked), 1)
	p.equal(<-asked, "[WebFetch(domain:elsewhere.invalid)]")
	messages := p.request(-1).Messages
	p.equal(slices.ContainsFunc(messages[len(messages)-1].Parts, func(part llm.Part) bool { return part.Kind == llm.KindImage }), true)
}
