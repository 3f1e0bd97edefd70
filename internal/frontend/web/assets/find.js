// The search: at which step a text came, from where, and when and why it left.
import { badge, button, coalesce, fill, h } from "./dom.js";
import { count, visible } from "./format.js";
import { cameFrom, capitalised, departure, fillLater, growingList, stepLink, trail } from "./items.js";
import { withMarks } from "./reader.js";

/** @typedef {{item: Item, stay: Stay}} Holder */

/** The stretches of time for which one item or another held a text, each with its first and last. @param {Item[]} found */
function spellsOf(found) {
  const end = (/** @type {Holder} */ { stay }) => stay.until ?? Infinity;
  const holders = found.flatMap((item) => (item.stays ?? []).map((stay) => ({ item, stay }))).sort((a, b) => a.stay.since - b.stay.since);
  /** @type {{first: Holder, last: Holder}[]} */
  const spells = [];
  for (const holder of holders) {
    const open = spells.at(-1);
    if (!open || end(open.last) < holder.stay.since) spells.push({ first: holder, last: holder });
    else if (end(holder) > end(open.last)) open.last = holder;
  }
  return spells;
}

/** The story of a text: its first spell in the context, and its last. @param {Inspection} at @param {Item[]} found */
function story(at, found) {
  const spells = spellsOf(found);
  if (!spells.length) return ["It was never in the context. It is in ", cameFrom(found[0]), ", which no model was sent."];
  const told = (/** @type {string} */ opening, /** @type {typeof spells[0]} */ { first, last }) => [
    opening, stepLink(at, first.stay.came), `, in line ${first.item.pieces[0].line} of ${cameFrom(first.item)}. `,
    ...(last.stay.until ? ["It ", ...departure(at, last.stay)] : ["The model still sees it", last.item !== first.item && `, in ${cameFrom(last.item)}`]), ". ",
  ];
  const returns = spells.length - 1;
  const again = returns ? told(returns > 1 ? `It came back ${returns} times, last at ` : "It came back at ", spells[returns]) : [];
  return [...told("It came at ", spells[0]), ...again, !!spells[returns].last.stay.until && h("b", "", "The model no longer sees it.")];
}

/** @param {Inspection} at @param {Item} item @param {string} wanted @param {boolean} alone whether the story is already this item's own */
function hitRow(at, item, wanted, alone) {
  const [{ label, line, text }] = item.pieces;
  return h("li", "hit",
    h("div", "line", h("i", `swatch ${item.source}`), h("span", "preview", h("b", "", capitalised(cameFrom(item))), " ", h("code", "", visible(item.about ?? label ?? ""))),
      item.fate && badge(item.fate), button("Read", () => at.read(item.id, { wanted }))),
    h("pre", "", h("span", "muted", `${line}: `), withMarks(text, wanted)),
    !alone && trail(at, item));
}

/** @param {Inspection} at @param {string} wanted */
async function nothingFound(at, wanted) {
  const holders = [];
  for (const { session, title } of at.overview.subagents) {
    const found = await at.source.find(session, wanted);
    if (found.length) holders.push(h("li", "", h("a", { href: at.source.link(session) }, title || session), ` · ${count(found.length, "item")}`));
  }
  return [
    h("p", "answer", "That text was never in this session's context, with this spelling.", holders.length > 0 && " These subagents have it:"),
    holders.length > 0 && h("ul", "", holders),
  ];
}

export class Finder {
  input = h("input", { type: "search", placeholder: "Find any text that the model saw", "aria-label": "Find a text in the context", maxlength: 2000, spellcheck: "false" });
  results = h("div", { class: "card found", role: "status", hidden: true });
  node = h("div", { class: "find", role: "search" }, this.input, this.results);

  /** @param {Inspection} at @param {string} wanted @param {(wanted: string) => void} changed */
  constructor(at, wanted, changed) {
    this.at = at;
    this.input.value = wanted;
    this.refresh = coalesce(() => this.search(), 100);
    this.input.addEventListener("input", () => {
      changed(this.input.value);
      this.refresh();
    });
  }

  async search() {
    const wanted = this.input.value;
    this.results.hidden = !wanted.trim();
    if (this.results.hidden) return void fill(this.results);
    await fillLater(this.results, async () => {
      const found = await this.at.source.find(this.at.overview.session, wanted);
      if (!found.length) return nothingFound(this.at, wanted);
      return [h("p", "answer", story(this.at, found)), growingList(found, (item) => hitRow(this.at, item, wanted, found.length === 1), 5)];
    });
  }
}
