// Diffs with line numbers: one on its own, or a list of files. It knows no session.
import { button, h } from "./dom.js";
import { count, visible } from "./format.js";
import { parseDiff } from "./patch.js";

/** @typedef {import("./patch.js").Row} Row */
/** @typedef {(row: Row, node: HTMLElement) => void} OnLine */

/** Rows past this many wait behind a button. */
const rowsAtOnce = 1500;
/** Files start folded once those above them have this many rows. */
const openRows = 3000;

/** @param {string} diff */
export function diffView(diff) {
  return rowsView(parseDiff(diff));
}

/** @param {Row[]} rows @param {OnLine} [onLine] */
function rowsView(rows, onLine) {
  const lines = rows.filter((row) => row.old || row.now);
  const allCRLF = lines.every((row) => row.text.endsWith("\r"));
  const node = h("div", { class: "diff", tabindex: 0, onkeydown: onLine && moveBetweenLines });
  node.style.setProperty("--digits", String(lines.reduce((most, row) => Math.max(most, row.old ?? 0, row.now ?? 0), 10)).length.toString());
  const showFrom = (/** @type {number} */ from) => {
    const next = from + rowsAtOnce;
    node.append(...rows.slice(from, next).map((row) => rowView(row, allCRLF, onLine)));
    if (next >= rows.length) return;
    const more = button(`Show more: ${count(rows.length - next, "line")} left`, () => {
      more.remove();
      showFrom(next);
    }, "more");
    node.append(more);
  };
  showFrom(0);
  return node;
}

/** @param {Row} row @param {boolean} allCRLF @param {OnLine} [onLine] */
function rowView(row, allCRLF, onLine) {
  if (row.kind === "file" || row.kind === "hunk" || row.kind === "note") return h("div", `about ${row.kind}`, visible(row.text));
  const text = allCRLF ? row.text.replace(/\r$/, "") : row.text;
  const [from, to] = row.marked ?? [0, 0];
  const numbers = { class: "numbers", "data-old": row.old, "data-now": row.now };
  /** @type {HTMLElement} */
  const node = h("div", `row ${row.kind}`,
    onLine ? h("button", { ...numbers, type: "button", tabindex: -1, "aria-label": `Comment on line ${row.now ?? row.old}`, onclick: () => onLine(row, node) }) : h("span", numbers),
    h("span", "sign", { added: "+", removed: "-", same: " " }[row.kind]),
    h("span", "text", visible(text.slice(0, from)), to > from && h("mark", "", visible(text.slice(from, to))), visible(text.slice(to))));
  return node;
}

/** Arrows reach each line's button, which as tab stops would be too many. @param {KeyboardEvent} event */
function moveBetweenLines(event) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const target = /** @type {HTMLElement} */ (event.target);
  if (!by || !target.matches(".diff, .numbers")) return;
  event.preventDefault();
  const buttons = [.../** @type {HTMLElement} */ (event.currentTarget).querySelectorAll("button")];
  buttons[buttons.findIndex((b) => b === target) + by]?.focus();
}

/** @param {Row[]} rows */
function tally(rows) {
  const of = (/** @type {string} */ kind) => rows.filter((row) => row.kind === kind).length;
  return of("added") + of("removed") > 0 && h("span", "tally", h("span", "plus", `+${of("added")}`), h("span", "minus", `−${of("removed")}`));
}

/**
 * A list of files, each under its own heading. Any number of these may stand side by side.
 * @param {FileDiff[]} files
 * @param {object} [options]
 * @param {(file: FileDiff) => Children} [options.actions] goes in a file's heading
 * @param {(file: FileDiff, row: Row, node: HTMLElement) => void} [options.onLine] makes line numbers buttons
 */
export function filesView(files, { actions, onLine } = {}) {
  const parsed = files.map((file) => parseDiff(file.diff ?? "").filter((row) => row.kind !== "file"));
  let above = 0;
  const sections = files.map((file, i) => {
    const rows = parsed[i];
    const draw = () => {
      if (section.open && section.children.length === 1 && rows.length) section.append(rowsView(rows, onLine && ((row, node) => onLine(file, row, node))));
    };
    /** @type {HTMLDetailsElement} */
    const section = h("details", { class: "file-diff", "data-path": file.path, open: above < openRows && !!rows.length, ontoggle: draw },
      h("summary", "", h("code", "", visible(file.path)), file.status !== "modified" && h("span", "muted status", file.status), tally(rows), actions?.(file)));
    above += Math.min(rows.length, rowsAtOnce);
    draw();
    return section;
  });
  const paths = new Set(files.map((file) => file.path));
  return h("div", "files", h("p", "line", h("b", "", count(paths.size, "file")), tally(parsed.flat())), sections);
}
