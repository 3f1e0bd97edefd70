package web

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hame/hame/internal/text"
)

// open does not wait for the load event, which one slow image can hold up.
func (t *tab) open(ctx context.Context, url string) error {
	result, err := chromedp.Call(ctx, page.Navigate, page.NavigateParams{URL: url})
	if err == nil && result.ErrorText != "" {
		return fmt.Errorf("%s did not load: %s", url, result.ErrorText)
	}
	return err
}

func gone(ref int, err error) error {
	return fmt.Errorf("element %d is gone or cannot be used; read the page again (%v)", ref, err)
}

// soleMatch gives the one visible element that a selector finds, or says what is wrong.
const soleMatch = `(selector => {
	try {
		const all = [...document.querySelectorAll(selector)].filter(e => e.checkVisibility({visibilityProperty: true}));
		return all.length === 1 ? all[0] : "it matches " + all.length + " visible elements";
	} catch (e) { return e.message }
})(%s)`

// locate returns the ref of a selector's element. It does not choose among several, since a
// click may not be safe to take back.
func locate(ctx context.Context, selector string) (ref int, err error) {
	given, _ := json.Marshal(selector)
	found, err := chromedp.Call(ctx, runtime.Evaluate, runtime.EvaluateParams{Expression: fmt.Sprintf(soleMatch, given)})
	if err != nil {
		return 0, err
	}
	if found.Result.ObjectID == "" {
		return 0, fmt.Errorf("the selector must find one element, but %s; give another, or a ref", text.Line(plain(found.Result.Value), 200))
	}
	described, err := chromedp.Call(ctx, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: found.Result.ObjectID})
	if err != nil {
		return 0, err
	}
	return int(described.Node.BackendNodeID), nil
}

func (t *tab) click(ctx context.Context, ref int) error {
	node := cdp.BackendNodeID(ref)
	if _, err := chromedp.Call(ctx, dom.ScrollIntoViewIfNeeded, dom.ScrollIntoViewIfNeededParams{BackendNodeID: node}); err != nil {
		return gone(ref, err)
	}
	box, err := chromedp.Call(ctx, dom.GetContentQuads, dom.GetContentQuadsParams{BackendNodeID: node})
	if err != nil || len(box.Quads) == 0 || len(box.Quads[0]) < 8 {
		return gone(ref, err)
	}
	corners := box.Quads[0]
	return chromedp.Do(ctx, chromedp.MouseClickXY((corners[0]+corners[4])/2, (corners[1]+corners[5])/2))
}

// prepareField focuses a field and selects its text. Fields that take no typing
// get their value at once. It returns "type", "set" or what is wrong.
const prepareField = `function (text) {
	if (this.disabled || this.readOnly) return "it is disabled or read-only";
	this.focus();
	if (this.tagName === "SELECT") {
		const option = [...this.options].find(o => o.label === text || o.value === text);
		if (!option) return "it has no such option";
		option.selected = true;
	} else if (this.tagName === "INPUT" && /^(date|time|month|week|color|range)/.test(this.type)) {
		this.value = text;
	} else if (this.isContentEditable) {
		getSelection().selectAllChildren(this);
		return "type";
	} else if (this.select && !/^(checkbox|radio|file|submit|button)$/.test(this.type)) {
		this.select();
		return "type";
	} else return "it is not a text field";
	for (const kind of ["input", "change"]) this.dispatchEvent(new Event(kind, {bubbles: true}));
	return "set";
}`

func (t *tab) fill(ctx context.Context, in browserArgs) error {
	node, err := chromedp.Call(ctx, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: cdp.BackendNodeID(in.Ref)})
	if err != nil {
		return gone(in.Ref, err)
	}
	value, _ := json.Marshal(in.Text)
	prepared, err := chromedp.Call(ctx, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: prepareField, ObjectID: node.Object.ObjectID, Arguments: []*runtime.CallArgument{{Value: value}},
	})
	if err != nil {
		return gone(in.Ref, err)
	}
	switch state := plain(prepared.Result.Value); state {
	case "set":
	case "type":
		_, err = chromedp.Call(ctx, input.InsertText, input.InsertTextParams{Text: in.Text})
	default:
		return fmt.Errorf("nothing was typed into element %d: %s", in.Ref, state)
	}
	if err == nil && in.Enter {
		err = chromedp.Do(ctx, chromedp.KeyEvent(kb.Enter))
	}
	return err
}

// plain gives a JSON value as text.
func plain(value []byte) string {
	var decoded string
	if json.Unmarshal(value, &decoded) == nil {
		return decoded
	}
	return string(value)
}

func valueOf(v *accessibility.Value) string {
	if v == nil {
		return ""
	}
	return strings.Join(strings.Fields(plain(v.Value)), " ")
}

// outline gives the page's accessibility tree, less what says nothing.
func (t *tab) outline(ctx context.Context) (string, error) {
	location, err := chromedp.Run(ctx, chromedp.Location())
	if u, urlErr := parseURL(location); err == nil && urlErr == nil {
		t.url = text.Head(u.String(), 2000)
	}
	tree, err := chromedp.Call(ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
	if err != nil || len(tree.Nodes) == 0 {
		return "", err
	}
	nodes := map[accessibility.NodeID]*accessibility.Node{}
	for _, node := range tree.Nodes {
		nodes[node.NodeID] = node
	}
	var out strings.Builder
	var write func(node *accessibility.Node, depth int, said string)
	write = func(node *accessibility.Node, depth int, said string) {
		delete(nodes, node.NodeID)
		if line := describe(node, said); line != "" {
			out.WriteString(strings.Repeat(" ", min(depth, 20)) + line + "\n")
			depth, said = depth+1, valueOf(node.Name)+" "+valueOf(node.Value)
		}
		for _, id := range node.ChildIDs {
			if child := nodes[id]; child != nil {
				write(child, depth, said)
			}
		}
	}
	write(tree.Nodes[0], 0, "")
	return out.String(), nil
}

// describe gives a node's line, or "" if it adds nothing to what its parent said.
func describe(node *accessibility.Node, said string) string {
	role, name := valueOf(node.Role), valueOf(node.Name)
	switch {
	case node.Ignored || role == "InlineTextBox" || role == "StaticText" && strings.Contains(said, name):
		return ""
	case role == "StaticText":
		return fmt.Sprintf("%q", name)
	case role == "RootWebArea":
		return fmt.Sprintf("page %q", name)
	}
	line, usable := role, false
	if name != "" {
		line += fmt.Sprintf(" %q", name)
	}
	if value := valueOf(node.Value); value != "" {
		line += fmt.Sprintf(" value=%q", value)
	}
	for _, property := range node.Properties {
		switch value := valueOf(property.Value); property.Name {
		case "focusable":
			usable = value == "true"
		case "checked", "selected", "expanded", "disabled", "required", "invalid":
			if value == "true" {
				line += " " + string(property.Name)
			}
		}
	}
	if usable {
		return fmt.Sprintf("[%d] %s", node.BackendDOMNodeID, line)
	}
	if line == role && slices.Contains([]string{"generic", "none", "paragraph", "LabelText", "LineBreak", "MenuListPopup"}, role) {
		return ""
	}
	return line
}
