// The inspector: the search, the total, the chart, the timeline, subagents and one step.
import { badge, button, coalesce, fill, h } from "./dom.js";
import { chart, legend, markSelected } from "./chart.js";
import { Finder } from "./find.js";
import { count } from "./format.js";
import { fillLater } from "./items.js";
import { closeReader, openReader } from "./reader.js";
import { contextView, decisionsView, stepHeading } from "./step.js";
import { Timeline } from "./timeline.js";
import { totalCards, totalSplit } from "./totals.js";

/** The step that was last picked in each session, for whoever comes back to it. @type {Map<string, number>} */
const pickedSteps = new Map();
/** The text that was last looked for, which follows the user into a subagent. */
let soughtText = "";

export class Inspector {
  /** @type {Overview} */
  overview;
  /** The step that the user picked; 0 follows the last. */
  picked = 0;
  /** What the step's panel was drawn from. */
  drawn = "";
  totals = h("dl", "totals");
  split = h("details", { class: "card split fold", hidden: true });
  why = h("p", "why");
  plot = h("div", "plot");
  chartCard = h("section", "card", h("h3", "", "Context by source"), this.plot, legend());
  tree = h("section", { class: "card tree", hidden: true });
  detail = h("section", "card detail", h("p", "muted", "Loading…"));

  /** @param {Source} source @param {string} id @param {(step: number) => Children} [actions] those of a step, which a subagent has none of */
  constructor(source, id, actions) {
    this.source = source;
    this.actions = actions;
    const total = { steps: 0, requests: 0, cost_usd: null, priced_usd: 0, usage: { input: 0, cache_read: 0, cache_write: 0, output: 0 } };
    this.overview = { session: id, seq: 0, title: "", status: "", why: "", total, steps: [], exits: [], subagents: [] };
    this.timeline = new Timeline(this);
    this.finder = new Finder(this, soughtText, (text) => (soughtText = text));
    this.node = h("div", "inspector", this.finder.node, this.totals, this.split, this.why, this.chartCard,
      h("div", "columns", this.timeline.node, this.detail, this.tree));
    this.refresh = coalesce(() => this.load(), 400);
    new ResizeObserver(() => this.drawChart()).observe(this.plot);
  }

  get selected() {
    return this.picked || this.overview.steps.length;
  }

  /** Shows the step that an address names, or with none the one last picked. @param {number} [step] */
  open(step) {
    const wanted = step || pickedSteps.get(this.overview.session);
    if (wanted) this.select(wanted);
    if (wanted && this.overview.seq) this.scrollToStep();
    this.refresh();
  }

  async load() {
    const isFirst = !this.overview.seq;
    const overview = await this.source.overview(this.overview.session, this.overview.seq).catch((error) => {
      if (isFirst) fill(this.detail, h("p", { class: "callout", role: "alert" }, `This could not be loaded: ${error.message} `, button("Try again", this.refresh)));
      throw error;
    });
    if (!overview) return;
    const wasEdited = overview.exits.length !== this.overview.exits.length;
    this.overview = overview;
    this.chartCard.hidden = overview.steps.some((s) => s.workflow); // Its steps are no requests to a model.
    this.split.hidden = !overview.total.requests;
    fill(this.why, overview.why);
    fill(this.totals, totalCards(overview));
    fill(this.split, totalSplit(overview));
    this.drawTree();
    this.drawChart();
    this.draw(isFirst || !this.picked);
    if (isFirst || wasEdited) this.finder.refresh();
    if (isFirst && this.picked) this.scrollToStep();
    this.node.dispatchEvent(new Event("loaded"));
  }

  /** @param {number} step */
  select(step) {
    const { session, seq } = this.overview;
    this.picked = step;
    pickedSteps.set(session, step);
    history.replaceState(null, "", this.source.link(session, step));
    if (seq) this.draw(true);
  }

  /** Goes to a step from a link, which may be far from the step's panel. @param {number} step */
  reveal(step) {
    closeReader();
    this.select(step);
    this.scrollToStep();
  }

  scrollToStep() {
    const { top } = this.detail.getBoundingClientRect();
    if (top < 0 || top > innerHeight * 0.7) this.detail.firstElementChild?.scrollIntoView({ block: "center" });
  }

  /** @param {string} item @param {Reading} reading */
  read(item, reading = {}) {
    openReader(this, item, reading);
  }

  /** @param {boolean} reveal whether to scroll the timeline to the selected step */
  draw(reveal) {
    markSelected(this.plot, this.selected);
    this.timeline.draw(reveal);
    const step = this.overview.steps[this.selected - 1];
    const from = JSON.stringify([this.selected, step, this.overview.subagents.length]);
    if (from !== this.drawn) this.drawStep(step);
    this.drawn = from;
  }

  /** @param {Step | undefined} step */
  drawStep(step) {
    const { steps, parent } = this.overview;
    if (!step) {
      const words = steps.length ? `There is no step ${this.selected}: the last is step ${steps.length}.` : "The model has not been asked anything yet.";
      return void fill(this.detail, h("p", "muted", words));
    }
    const context = h("div", "context");
    const actions = !parent && !step.workflow && this.actions?.(step.step);
    fill(this.detail, stepHeading(this, step), decisionsView(this, step), !step.workflow && context, actions && h("div", "actions", actions));
    if (!step.workflow) fillLater(context, () => contextView(this, step));
  }

  drawChart() {
    const width = this.plot.clientWidth;
    const { steps } = this.overview;
    if (width && steps.length) fill(this.plot, chart(steps, width, (step) => this.select(step)));
    markSelected(this.plot, this.selected);
  }

  drawTree() {
    const { session, subagents } = this.overview;
    /** @type {(parent: string) => HTMLElement} */
    const below = (parent) => h("ul", "", subagents.filter((s) => s.parent === parent).map((s) => h("li", "",
      h("a", { href: this.source.link(s.session) }, h("span", "preview", s.title || s.session), badge(s.status), h("span", "number", count(s.steps, "step"))),
      below(s.session))));
    fill(this.tree, h("h3", "", "Subagents"), below(session)).hidden = !subagents.length;
  }
}
