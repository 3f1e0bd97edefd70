// The attempts at a task: a table, and their diffs side by side.
import { coalesce, fill, h } from "./dom.js";
import { at, get, linkTo } from "./api.js";
import { testsWarning, verdictOf } from "./calls.js";
import { copyButtons, filesOfCopy, mayApply } from "./copy.js";
import { filesView } from "./diff.js";
import { money } from "./format.js";

/** An attempt's steps are in its own log, so its parent's stream does not tell of them. */
const pollEvery = 2000;

/** @typedef {{key: string, node: HTMLElement, copy?: Copy}} Column */

export class Attempts {
  /** @type {Map<number, Column>} */ columns = new Map();
  /** The session's check, if it has one of its own. */
  check = "";
  /** The table that is drawn, as JSON. */
  drawn = "";
  timer = 0;
  news = h("div", { class: "news", role: "status" });
  table = h("div", "card", h("p", "muted", "Loading…"));
  diffs = h("div", "side-by-side");
  node = h("div", "attempts", this.news, this.table, this.diffs);
  refresh = coalesce(() => this.load(), 400);

  /** @param {string} id @param {ServerInfo} server @param {() => void} changed */
  constructor(id, server, changed) {
    this.id = id;
    this.server = server;
    this.changed = changed;
  }

  /** Reads the copies again, which may have been applied from elsewhere. */
  open() {
    for (const column of this.columns.values()) column.key = "";
    this.refresh();
  }

  async load() {
    clearTimeout(this.timer);
    if (!this.node.checkVisibility()) return;
    /** @type {Attempt[]} */
    const all = await get(at(this.id, "/attempts"));
    if (this.server.worktrees) await Promise.all(all.map((a) => this.loadColumn(a)));
    this.drawTable(all);
    const nodes = all.flatMap((a) => this.columns.get(a.number)?.node ?? []);
    if (nodes.length !== this.diffs.children.length) fill(this.diffs, nodes);
    if (all.some((a) => a.status === "running")) this.timer = setTimeout(this.refresh, pollEvery);
  }

  /** @param {Attempt} a */
  isApplied(a) {
    const copy = this.columns.get(a.number)?.copy;
    return copy ? !!copy.applied : a.applied;
  }

  /** @param {Attempt[]} all */
  drawTable(all) {
    const rows = all.map((a) => ({ ...a, applied: this.isApplied(a), changes: a.changes || (this.columns.get(a.number)?.copy?.changes.length ?? 0) }));
    const now = JSON.stringify([rows, this.check]);
    if (now === this.drawn) return;
    this.drawn = now;
    if (!rows.length) return void fill(this.table, h("p", "muted", "This session made no attempts."));
    const head = ["Attempt", this.check ? "Check" : "Status", "Cost", "Steps", "Files"];
    fill(this.table, this.check && h("p", "muted", "The check is ", h("code", "", this.check)),
      h("table", "", h("thead", "", h("tr", "", head.map((name) => h("th", "", name)))), rows.map((a) => this.rowView(a))));
  }

  /** @param {Attempt} a */
  rowView(a) {
    const remark = testsWarning(a) || (a.reason && h("p", "muted", a.reason));
    return h("tbody", "",
      h("tr", "",
        h("td", "", a.status === "idle" ? `${a.number} · ${a.model}` : h("a", { href: linkTo(a.session) }, `${a.number} · ${a.model}`)),
        h("td", "", verdictOf(a, !!this.check), " ", a.applied && h("span", { class: "badge", "data-word": "running" }, "applied")),
        h("td", "", money(a.cost_usd)), h("td", "", a.steps), h("td", "", a.changes)),
      remark && h("tr", "", h("td", { colspan: 5 }, remark)));
  }

  /** @param {Attempt} a */
  async loadColumn(a) {
    const column = this.columns.get(a.number) ?? { key: "", node: h("section", { "aria-label": `Attempt ${a.number}` }) };
    this.columns.set(a.number, column);
    const key = JSON.stringify(a);
    if (key === column.key) return;
    column.key = key;
    /** @type {Copy | Error} */
    const copy = a.status === "idle" ? new Error("It has not begun.") : await get(at(a.session, "/worktree")).catch((error) => error);
    column.copy = copy instanceof Error ? undefined : copy;
    const done = (/** @type {string | undefined} */ news) => {
      if (news) fill(this.news, h("p", "callout", `Attempt ${a.number}: ${news}`));
      this.open();
      this.changed();
    };
    const acts = column.copy && mayApply(this.server) && a.status !== "running";
    fill(column.node,
      h("h3", "line", h("span", "preview", `Attempt ${a.number}`), a.status !== "idle" && h("a", { href: linkTo(a.session) }, "Its conversation")),
      h("div", "actions", acts && column.copy && copyButtons(a.session, column.copy, done, () => testsWarning(a))),
      testsWarning(a), this.filesOf(a, copy));
  }

  /** @param {Attempt} a @param {Copy | Error} copy */
  filesOf(a, copy) {
    if (copy instanceof Error) return h("p", "muted", a.status === "idle" || a.changes ? copy.message : "It changed no file.");
    if (copy.changes.length) return filesView(filesOfCopy(copy));
    if (!copy.applied) return h("p", "muted", "It has changed no file.");
    return h("p", "muted", "Its changes are in your files.", a.applied && [" ", h("a", { href: linkTo(this.id, "changes") }, "Read them")]);
  }
}
