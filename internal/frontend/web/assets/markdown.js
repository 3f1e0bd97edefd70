// Markdown as nodes, from markdown-it's tokens. Tags stay text, and images are links,
// so that nothing a model writes is run or fetched.
import MarkdownIt from "./third_party/markdown-it.js";
import { button, fill, h, showError } from "./dom.js";

/** @typedef {import("./third_party/markdown-it.js").Token} Token */
/** @typedef {{lines: string[], linked: Set<string>}} MarkdownSource */

const longest = 200_000;
const parser = new MarkdownIt({ linkify: true });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // README.md is no address.
parser.inline.ruler.before("escape", "backslash", keepBackslash);

/** A word with a backslash before a letter is a path or a pattern, and has no escapes: C:\me\.ssh, \d+\.\d+. @param {import("./third_party/markdown-it.js").InlineState} state @param {boolean} silent */
function keepBackslash(state, silent) {
  const { src, pos } = state;
  if (src[pos] !== "\\") return false;
  const longestPath = 260;
  const head = src.slice(Math.max(0, pos - longestPath), pos).split(/\s/).at(-1);
  const [tail] = src.slice(pos, pos + longestPath).split(/\s/);
  if (!/\\[A-Za-z]/.test(head + tail)) return false;
  if (!silent) state.pending += "\\";
  state.pos++;
  return true;
}

/** @param {string} text */
export function markdown(text) {
  const head = text.slice(0, longest);
  /** @type {import("./third_party/markdown-it.js").Env} */
  const env = {};
  const source = { lines: head.split(/\r\n?|\n/), linked: new Set() };
  const nodes = build(parser.parse(head, env), source);
  const unused = Object.entries(env.references ?? {}).filter(([, { href }]) => !source.linked.has(href));
  return h("div", "markdown", nodes,
    unused.map(([label, { href }]) => h("p", "", link(href, [`[${label}]`], source))),
    text.length > longest && h("pre", "", text.slice(longest)));
}

/** @param {Token[]} tokens @param {MarkdownSource} source @returns {Child[]} */
function build(tokens, source) {
  /** @type {{token?: Token, children: Child[]}[]} */
  const open = [{ children: [] }];
  const append = (/** @type {Child[]} */ nodes) => nodes.forEach((node) => open[open.length - 1].children.push(node));
  for (const token of tokens) {
    const closed = token.nesting < 0 ? open.pop() : undefined;
    if (closed?.token) append(container(closed.token, closed.children, open[open.length - 1].children.at(-1), source));
    else if (token.nesting > 0) open.push({ token, children: [] });
    else append(leaf(token, source));
  }
  return open[0].children;
}

/** @param {Token} token @param {MarkdownSource} source @returns {Child[]} */
function leaf(token, source) {
  switch (token.type) {
    case "inline": return build(token.children ?? [], source);
    case "code_inline": return [h("code", "", token.content)];
    case "fence": case "code_block": return [codeBlock(token.content.replace(/\n$/, ""))];
    case "softbreak": case "hardbreak": return [h("br")];
    case "hr": return [h("hr")];
    case "image": return link(token.attrGet("src") ?? "", [token.content || "image"], source);
  }
  return [token.content];
}

/** @param {Token} token @param {Child[]} children @param {Child} before @param {MarkdownSource} source @returns {Child[]} */
function container(token, children, before, source) {
  const tag = /** @type {keyof HTMLElementTagNameMap} */ (token.tag);
  if (token.hidden) return children;
  switch (tag) {
    case "a": return link(token.attrGet("href") ?? "", children, source);
    case "em": case "strong": return isCode(token.markup, children[0], before) ? [token.markup, ...children, token.markup] : [h(tag, "", children)];
    case "ol": return [numbered(h(tag, "", children))];
    case "li": return [h(tag, { value: token.info || undefined }, children)];
    case "th": case "td": return [h(tag, token.attrGet("style")?.replace("text-align:", ""), children)];
    case "tr": return [tableRow(source.lines[token.map?.[0] ?? -1] ?? "", children)];
    case "table": return [h("div", "table", h(tag, "", children))];
  }
  return [h(tag, "", children)];
}

/** CommonMark would show items 3, 7 and 10 as 3, 4 and 5. Only a number that repeats the one before it is counted on. @param {HTMLElement} list */
function numbered(list) {
  let before;
  for (const item of list.children) {
    const written = item.getAttribute("value");
    if (written === before) item.removeAttribute("value");
    before = written;
  }
  return list;
}

/** CommonMark finds emphasis in __init__.py, 2*3*4 and "*.log, src/*". @param {string} marks @param {Child} first @param {Child} before */
function isCode(marks, first, before) {
  const inWord = typeof before === "string" && /[\w/]$/.test(before);
  const glob = typeof first === "string" && /^(\.\w|\/[*\w]*$)/.test(first) && marks === "*";
  return marks === "__" || inWord || glob || first === "/";
}

/** Only web addresses open. Any other stays in sight. @param {string} href @param {Child[]} label @param {MarkdownSource} source @returns {Child[]} */
function link(href, label, source) {
  source.linked.add(href);
  if (/^(https?:\/\/|mailto:)/i.test(href)) return [h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label)];
  return label[0] === href || href.startsWith("data:") ? label : [...label, ` (${href})`];
}

/** A row with too many cells would lose the last, so it is shown as written. @param {string} line @param {Child[]} cells */
function tableRow(line, cells) {
  const inner = line.replace(/^[\s>]*\|?|\|?\s*$/g, "");
  return h("tr", "", inner.split(/(?<!\\)\|/).length > cells.length ? h("td", { colspan: cells.length }, inner) : cells);
}

/** @param {string} code */
function codeBlock(code) {
  /** @type {HTMLButtonElement} */
  const copy = button("Copy", () => navigator.clipboard.writeText(code).then(() => fill(copy, "Copied"), showError), "quiet copy");
  return h("div", "code", h("pre", { tabindex: 0 }, code), !!navigator.clipboard && copy);
}
