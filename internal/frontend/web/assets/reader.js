// One item, whole.
import { badge, button, h } from "./dom.js";
import { visible } from "./format.js";
import { cameFrom, capitalised, fillLater, trail } from "./items.js";

/** A pattern for a text in any case, which split keeps. @param {string} text */
export function patternFor(text) {
  return new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu");
}

/** Marks where a text holds another, the first 500 times. @param {string} text @param {string} wanted */
export function withMarks(text, wanted) {
  const parts = wanted ? text.split(patternFor(wanted)) : [text];
  const shown = parts.slice(0, 1001).map((part, i) => (i % 2 ? h("mark", "", visible(part)) : visible(part)));
  return [...shown, visible(parts.slice(1001).join(""))];
}

/** @param {Inspection} at @param {Item} item @param {Reading} reading */
function wholeItem(at, item, { wanted = "", call = "" }) {
  const pieces = item.pieces.filter((piece) => !call || piece.call === call);
  const summary = at.overview.exits.find((exit) => exit.seq === item.stays?.at(-1)?.until)?.summary;
  const { replaces } = item;
  return h("div", "whole",
    h("h2", "", call ? `The arguments of ${call}` : capitalised(cameFrom(item))),
    item.about && h("code", "preview", visible(item.about)),
    h("p", "muted", [`Item ${item.id}`, item.origin && `from ${item.origin}`, `about ${item.tokens.toLocaleString("en")} tokens`].filter(Boolean).join(" · ")),
    trail(at, item),
    item.fate && h("p", "trail", badge(item.fate), " by the rule ", h("code", "", item.rule), replaces ? ". " : ". The log has no more of it than this."),
    (replaces || summary) && h("div", "actions",
      replaces && button("Read the original", () => at.read(replaces, { wanted })),
      summary && button("Read the summary that replaced it", () => at.read(summary, { wanted }))),
    pieces.flatMap((piece) => [piece.label && h("h5", "", visible(piece.label)), h("pre", "", withMarks(piece.text, wanted))]),
    !pieces.length && h("p", "muted", "It is empty."));
}

export function closeReader() {
  const open = document.querySelector("dialog.reader");
  if (open instanceof HTMLDialogElement) open.close(); // which gives the focus back
  open?.remove();
}

/** @param {Inspection} at @param {string} id @param {Reading} reading */
export async function openReader(at, id, reading) {
  closeReader();
  const body = h("div", { class: "body", tabindex: 0, autofocus: true });
  /** @type {HTMLDialogElement} */
  const node = h("dialog", { class: "reader", "aria-label": "The whole text", onclose: () => node.remove() }, button("Close", closeReader, "close"), body);
  node.addEventListener("mousedown", ({ target }) => target === node && closeReader());
  at.node.append(node);
  node.showModal();
  await fillLater(body, async () => wholeItem(at, await at.source.item(at.overview.session, id), reading));
  body.querySelector("mark")?.scrollIntoView({ block: "center" });
}
