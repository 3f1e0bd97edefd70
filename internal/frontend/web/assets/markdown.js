// A safe subset of Markdown, built as nodes. Tags stay text, and images are links,
// so that nothing a model writes is run or fetched.
import { h } from "./dom.js";

// Every repeat is bounded, so that no text can make matching slow.
const span = /`([^`\n]{1,500})`|\*\*([^*\n]{1,500})\*\*|(?<![\w*])\*([^*\s][^*\n]{0,500})\*|!?\[([^\]\n]{1,300})\]\((https?:\/\/[^\s)]{1,2000})\)/g;
const fence = /^ {0,8}(`{3,}|~{3,})/;
const heading = /^#{1,6} +/;
const bullet = /^( {0,12})([-*+]|\d{1,9}[.)]) +/;
const rule = /^(-{3,}|\*{3,})$/;
const longest = 200_000;

/** @param {string} text @returns {Child[]} */
function inline(text) {
  const nodes = [];
  let end = 0;
  for (const { 0: all, 1: code, 2: strong, 3: stress, 4: label, 5: href, index } of text.matchAll(span)) {
    nodes.push(text.slice(end, index));
    end = index + all.length;
    if (code) nodes.push(h("code", "", code));
    else if (strong) nodes.push(h("strong", "", inline(strong)));
    else if (stress) nodes.push(h("em", "", stress));
    else nodes.push(h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label));
  }
  return [...nodes, text.slice(end)];
}

/** @param {string[]} lines */
function list(lines) {
  const [, indent, mark] = bullet.exec(lines[0]) ?? ["", "", ""];
  const node = /\d/.test(mark) ? h("ol", { start: parseInt(mark) }) : h("ul");
  for (let i = 0; i < lines.length; ) {
    const item = h("li", "", inline(lines[i++].replace(bullet, "")));
    const from = i;
    while (i < lines.length && lines[i].search(/\S/) > indent.length) i++;
    if (i > from) item.append(list(lines.slice(from, i)));
    node.append(item);
  }
  return node;
}

/** @param {string[]} lines */
function table([head, , ...rows]) {
  const row = (/** @type {string} */ line, /** @type {"th" | "td"} */ cell) =>
    h("tr", "", line.trim().replace(/^\||\|$/g, "").split("|").map((text) => h(cell, "", inline(text.trim()))));
  return h("div", "table", h("table", "", row(head, "th"), rows.map((line) => row(line, "td"))));
}

/** @param {string} text */
export function markdown(text) {
  const root = h("div", "markdown");
  const lines = text.slice(0, longest).split(/\r?\n/);
  for (let i = 0; i < lines.length; ) {
    const line = lines[i++];
    const andWhile = (/** @type {(line: string) => boolean} */ goesOn) => {
      const from = i - 1;
      while (i < lines.length && goesOn(lines[i])) i++;
      return lines.slice(from, i);
    };
    const marks = fence.exec(line)?.[1];
    if (marks) {
      root.append(h("pre", "", andWhile((l) => !l.trim().startsWith(marks)).slice(1).join("\n")));
      i++;
    } else if (heading.test(line)) root.append(h("h3", "", inline(line.replace(heading, ""))));
    else if (rule.test(line)) root.append(h("hr"));
    else if (bullet.test(line)) root.append(list(andWhile((l) => bullet.test(l))));
    else if (line.startsWith(">")) root.append(h("blockquote", "", inline(andWhile((l) => l.startsWith(">")).join("\n").replace(/^> ?/gm, ""))));
    else if (line.startsWith("|") && /^\|[-:| ]+$/.test(lines[i] ?? "")) root.append(table(andWhile((l) => l.startsWith("|"))));
    else if (line.trim()) root.append(h("p", "", inline(andWhile((l) => !!l.trim() && ![fence, heading, bullet, /^[>|]/].some((start) => start.test(l))).join("\n"))));
  }
  if (text.length > longest) root.append(h("pre", "", text.slice(longest)));
  return root;
}
