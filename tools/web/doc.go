// Package web holds the tools that reach the network: fetch, web_search and
// browser. All that they return is labelled as coming from the web.
//
// The gates judge the URL of a call. A web.Hosts function judges every connection: redirects,
// and all that a page loads. A server that a command started in the sandbox is open. Any other
// private address is closed, unless a rule names its host or a person approved a URL that
// plainly shows it. Headers do not follow a redirect to another site.
//
// If a redirect or a page leads to a host that no rule allows, a person who attends is asked.
// Otherwise it is refused, and the result names the rule that would open it.
//
// With no service set, web_search uses the vendor's own search, where the model has web_search.
// That is a request beside the conversation, which holds only the query. It asks first;
// "always" saves the rule WebSearch, which opens no host. Its tokens and the vendor's fee count
// against the budget, and show in hame why --cost. The fee is taken to be $0.01 a search at
// Anthropic and OpenAI, which may make three for a call; $0.014 on Gemini 3 and later; and
// $0.035 a call on Gemini 2.5. Free allowances are not counted.
//
// The browser's actions, with their arguments:
//
//   - open, read: url for open; offset. Gives the page's outline, in which each usable element
//     has a ref.
//   - click, type: ref; text and enter for type. Clicks an element, or replaces a field's text.
//   - press: keys, ref. Presses keys in turn, such as Control+a Backspace. For these three, a
//     selector that finds one visible element can stand in for ref.
//   - wait: text, selector, seconds. Waits until the text or element shows, for 10 seconds or
//     up to 30. With seconds alone it waits that long.
//   - script: script. Runs JavaScript in the page for up to 30 seconds, and gives its last
//     expression.
//   - resize: width, height. Sets the page's size.
//   - screenshot, console: gives an image of the page, or its console.
//
// The gates judge click, type, press and script as a request to the page's URL.
//
// The browser has a fresh profile and one tab, downloads nothing, and accepts dialogs. It reads
// a page as an accessibility outline, without what is inside frames. It runs outside hame's
// sandbox, in Chromium's own, which root does not get. make test-browser drives it through each
// action.
package web
