// Items in words and in lists: where each came from, and what became of it.
import { badge, button, fill, h } from "./dom.js";
import { tokens, visible } from "./format.js";

/** @param {Item} item */
export function cameFrom(item) {
  const step = item.step ? ` at step ${item.step}` : "";
  return {
    system: "the system prompt", tools: `the definition of ${item.topic}`, user: `a message from ${item.origin}`,
    note: `a note on ${item.topic} from ${item.origin}`, summary: "a summary", reply: `the reply${step}`,
    call: `the arguments of ${item.topic}${step}`,
  }[item.source] ?? `the result of ${item.topic}${step}`;
}

/** @param {string} text */
export function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

/** @param {Inspection} at @param {number} step */
export function stepLink(at, step) {
  if (step > at.overview.steps.length) return "the next step";
  const open = (/** @type {Event} */ event) => {
    event.preventDefault();
    at.reveal(step);
  };
  return h("a", { href: at.source.link(at.overview.session, step), onclick: open }, `step ${step}`);
}

/** How a stay ended. @param {Inspection} at @param {Stay} stay @returns {Child[]} */
export function departure(at, stay) {
  const reason = at.overview.exits.find((exit) => exit.seq === stay.until)?.reason;
  const how = stay.rule === "rewind" ? ["discarded by a ", h("code", "", "rewind")] : [`${stay.fate} by the rule `, h("code", "", stay.rule)];
  return ["left at ", stepLink(at, stay.left ?? 0), ": ", ...how, reason && ` (${reason})`];
}

/** When an item was in the context. @param {Inspection} at @param {Item} item */
export function trail(at, item) {
  if (!item.stays) return h("p", "trail", "Not sent to the model.");
  return item.stays.map((stay, i) => h("p", "trail", i ? "Came back at " : "Came at ", stepLink(at, stay.came), ", and ",
    stay.until ? departure(at, stay) : "is still in the context", stay.left === stay.came ? ". No step saw it." : "."));
}

/** @param {Inspection} at @param {Item} item */
function itemRow(at, item) {
  const start = item.pieces.slice(0, 4).map((piece) => piece.text.slice(0, 200)).join(" ");
  return h("li", "", h("button", { type: "button", class: "entry", title: capitalised(cameFrom(item)), onclick: () => at.read(item.id) },
    h("i", `swatch ${item.source}`),
    h("span", "name", item.topic || item.source),
    h("span", "preview", visible([item.about, start].filter(Boolean).join(" → "))),
    item.fate && badge(item.fate),
    h("span", "number", tokens(item.tokens))));
}

/** A list that grows on request. @template T @param {T[]} all @param {(one: T) => HTMLElement} row */
export function growingList(all, row, first = 12) {
  const list = h("ul", "entries", all.slice(0, first).map(row));
  const more = button(`Show more of ${all.length.toLocaleString("en")}`, () => {
    list.append(...all.slice(list.children.length, list.children.length + 200).map(row));
    more.hidden = list.children.length === all.length;
  }, "quiet");
  return h("div", "", list, all.length > first && more);
}

/** @param {Inspection} at @param {Item[]} items */
export function itemList(at, items) {
  return growingList(items, (item) => itemRow(at, item));
}

/**
 * Fills an element with what is still to be loaded, or with the error and a way to try again.
 * @param {HTMLElement} node
 * @param {() => Promise<Children>} load
 */
export async function fillLater(node, load) {
  if (!node.hasChildNodes()) fill(node, h("p", "muted loading", "Loading…"));
  try {
    fill(node, await load());
  } catch (error) {
    const why = error instanceof Error ? error.message : String(error);
    fill(node, h("p", { class: "callout", role: "alert" }, `This could not be loaded: ${why} `, button("Try again", () => fillLater(node, load))));
  }
}
