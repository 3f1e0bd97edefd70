// The list of steps, with its filters, its jump, and the marks of rewinds and forks.
import { badge, button, fill, h } from "./dom.js";
import { sizeOf } from "./chart.js";
import { money, tokens, visible } from "./format.js";

/** How many steps the timeline lists at once, and how many calls of each. */
const [pageSize, callsInRow] = [100, 3];

const isRefused = (/** @type {StepCall} */ call) => call.outcome === "denied";
const isTroubled = (/** @type {StepCall} */ call) => !!call.outcome && call.outcome !== "ok";

/** @type {Record<string, (step: Step) => unknown>} */
const stepFilters = {
  All: () => true,
  Refusals: (step) => step.calls?.some(isRefused),
  Failures: (step) => step.calls?.some((call) => isTroubled(call) && !isRefused(call)),
  "Cache breaks": (step) => step.cache_breaks,
  Compactions: (step) => step.compacted,
  Discarded: (step) => step.discarded,
};

/**
 * Whether the state after a later event still builds on an earlier one.
 * @param {Exit[]} exits @param {number} earlier @param {number} later
 */
export function leadsTo(exits, earlier, later) {
  return earlier <= exits.reduceRight((at, { seq, to }) => (to && earlier < seq && seq <= at ? to : at), later);
}

/** Says which steps a rewind took back. @param {Overview} overview @param {Exit} rewind */
export function rewindEffect({ steps, exits }, rewind) {
  const rewinds = exits.filter((exit) => exit.to);
  const live = (/** @type {Step} */ step, /** @type {number} */ at) => leadsTo(rewinds, step.seq + 1, at);
  const lost = steps.filter((step) => live(step, rewind.seq - 1) && !live(step, rewind.seq));
  const back = steps.filter((step) => !live(step, rewind.seq - 1) && live(step, rewind.seq));
  const range = (/** @type {Step[]} */ some) => (some.length > 1 ? `steps ${some[0].step} to ${some.at(-1)?.step}` : `step ${some[0].step}`);
  const effects = [lost.length > 0 && `discarded ${range(lost)}`, back.length > 0 && `brought back ${range(back)}`];
  return `A rewind ${effects.filter(Boolean).join(", and ") || "discarded no step"}`;
}

/** Each call with its own outcome. Of many, the refused and the failed are shown first. @param {StepCall[]} calls */
function callLines(calls) {
  const shown = [...new Set([...calls.filter(isRefused), ...calls.filter(isTroubled), ...calls])].slice(0, callsInRow);
  return [
    ...calls.filter((call) => shown.includes(call)).map((call) => h("span", "line",
      h("span", "preview", call.inner && "↳ ", h("b", "", visible(call.tool)), " ", visible(call.subject ?? "")), isTroubled(call) && badge(call.outcome ?? ""))),
    calls.length > callsInRow && h("span", "muted", `and ${calls.length - callsInRow} more`),
  ];
}

export class Timeline {
  filter = "All";
  jump = h("input", { type: "number", min: 1, required: true, placeholder: "Go to step", "aria-label": "Go to step" });
  filters = h("div", { class: "filters", role: "group", "aria-label": "Which steps to list" });
  list = h("div", { class: "timeline", role: "listbox", tabindex: 0, "aria-label": "Steps" });
  pages = h("div", "pages");
  node = h("section", "card", h("div", "line", h("h3", "preview", "Timeline"), this.jump), this.filters, this.list, this.pages);

  /** @param {Inspection} at */
  constructor(at) {
    this.at = at;
    this.list.addEventListener("keydown", (event) => this.key(event));
    this.jump.addEventListener("keydown", (event) => event.key === "Enter" && this.jumpToStep());
  }

  get steps() {
    return this.at.overview.steps.filter(stepFilters[this.filter]);
  }

  jumpToStep() {
    if (!this.jump.reportValidity()) return;
    this.at.select(this.jump.valueAsNumber);
    this.jump.value = "";
    this.list.focus({ preventScroll: true });
  }

  /** Lists one kind of step, and goes to the first. @param {string} name */
  choose(name) {
    this.filter = name;
    const { steps } = this;
    this.at.select(steps.find((s) => name === "All" && s.step === this.at.selected)?.step ?? steps[0].step);
    this.list.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, PageDown: 10, PageUp: -10, Home: -Infinity, End: Infinity }[event.key];
    const { steps } = this;
    if (!by || event.altKey || event.metaKey || !steps.length) return;
    event.preventDefault();
    const index = steps.findIndex((s) => s.step === this.at.selected) + by;
    this.at.select(steps[Math.max(0, Math.min(index, steps.length - 1))].step);
  }

  drawFilters() {
    const all = this.at.overview.steps;
    this.jump.max = String(all.length);
    const kinds = Object.entries(stepFilters).map(([name, test]) => ({ name, n: all.filter(test).length })).filter(({ n }) => n);
    fill(this.filters, kinds.length > 1 && kinds.map(({ name, n }) =>
      h("button", { type: "button", "aria-pressed": String(name === this.filter), onclick: () => this.choose(name) }, name, " ", h("span", "number", n.toLocaleString("en")))));
  }

  /** @param {boolean} reveal whether to scroll to the selected step */
  draw(reveal) {
    const { selected } = this.at;
    if (!this.steps.some((s) => s.step === selected)) this.filter = "All";
    const { steps, list } = this;
    const index = steps.findIndex((s) => s.step === selected);
    const from = Math.max(0, Math.min(index - pageSize / 2, steps.length - pageSize));
    const to = from + pageSize;
    const scrolled = list.scrollTop;
    this.drawFilters();
    fill(list, steps.slice(from, to).flatMap((step) => [this.row(step), ...this.marksAfter(step)])).setAttribute("aria-activedescendant", `step-${selected}`);
    fill(this.pages,
      from > 0 && button("Earlier steps", () => this.at.select(steps[from - 1].step), "quiet"),
      to < steps.length && button("Later steps", () => this.at.select(steps[to].step), "quiet"));
    list.scrollTop = scrolled;
    if (reveal) this.scrollToSelected();
  }

  scrollToSelected() {
    const { list } = this;
    const row = list.querySelector("[aria-selected=true]");
    if (!(row instanceof HTMLElement)) return;
    const above = row.offsetTop - list.scrollTop;
    if (above < 0 || above + row.offsetHeight > list.clientHeight) list.scrollTop = row.offsetTop - (list.clientHeight - row.offsetHeight) / 2;
  }

  /** The rewinds and the fork that came between a step and the next. @param {Step} step */
  marksAfter(step) {
    const { overview } = this.at;
    const next = overview.steps[step.step];
    const rewinds = overview.exits.filter((exit) => exit.to && step.seq < exit.seq && exit.seq <= (next?.seq ?? Infinity));
    const words = rewinds.map((rewind) => rewindEffect(overview, rewind));
    if (step.inherited && !next?.inherited) words.unshift(`Forked here from ${overview.fork_of}`);
    return words.map((text) => h("p", { class: "divider", role: "presentation" }, text));
  }

  /** @param {Step} step */
  row(step) {
    const size = step.workflow ? "" : tokens(sizeOf(step));
    const props = { id: `step-${step.step}`, class: step.discarded && "discarded", role: "option", "aria-selected": String(step.step === this.at.selected) };
    return h("div", { ...props, onclick: () => this.at.select(step.step) },
      h("span", "number", step.step),
      h("span", "doings", step.calls ? callLines(step.calls) : h("span", "preview", step.text || "…")),
      h("span", "line",
        step.discarded && badge("discarded"),
        step.compacted && h("i", { class: "swatch compaction", title: "Compaction" }),
        step.cache_breaks && h("i", { class: "swatch break", title: "Cache break" }),
        h("span", "number", step.cost_usd === null ? size : money(step.cost_usd, step.estimated))));
  }
}
