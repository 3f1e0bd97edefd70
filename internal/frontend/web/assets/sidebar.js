// The list of sessions, grouped by what they need.
import { badge, badgeText, button, coalesce, fill, h } from "./dom.js";
import { get, linkTo } from "./api.js";
import { ago, count, money, visible } from "./format.js";
import { Notifier } from "./notify.js";

const listed = 200;
/** @type {[string | undefined, string][]} */
const groups = [["needs_you", "Needs you"], ["working", "Working"], ["done", "Done"], [undefined, "Earlier"]];

/** A title is the start of the first message, which may run on into an attached file. @param {Summary} s */
function titleOf(s) {
  const [words, file = ""] = s.title.split('<attachment name="');
  return words.trim() || file.split('"')[0] || s.session;
}

/** A question from inside a call leaves the run running. @param {Listed} s */
function statusOf(s) {
  return s.pending?.length && s.status === "running" ? "paused" : s.status;
}

/** @param {Listed} s */
function figuresOf(s) {
  const changes = s.changes && (s.original ? `${s.changes} to apply` : count(s.changes, "file"));
  const choices = s.choices && `${count(s.choices, "attempt")} to compare`;
  return [s.cost_usd !== null && money(s.cost_usd, s.estimated), choices || changes || (s.steps && count(s.steps, "step"))].filter(Boolean).join(" · ");
}

/** A session's servers listen on the loopback of the server's machine, which only a browser there can reach. @param {Listed} s */
function portsView(s) {
  const local = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  return !!s.ports?.length && h("p", "ports", s.ports.map(({ inside, outside }) => h(local ? "a" : "span",
    { href: local && `http://localhost:${outside}/`, target: "_blank", rel: "noreferrer", title: `Its server on port ${inside}` }, `localhost:${outside}`)));
}

export class Sidebar {
  /** @type {Listed[]} */ all = [];
  current = "";
  drawn = "";
  notifier = new Notifier();
  filter = h("input", { type: "search", placeholder: "Filter sessions", "aria-label": "Filter sessions", oninput: () => this.draw() });
  /** For a phone, where the list is out of sight: a link to a session that waits. */
  waiting = h("span");
  list = h("nav", { class: "sessions", "aria-label": "Sessions" });
  /** Is called with each new listing. @type {() => void} */ onListed = () => {};
  refresh = coalesce(async () => {
    const activity = await get("activity").catch(() => undefined); // the session's view reports a lost server
    if (!activity) return;
    this.all = [...activity.current, ...activity.earlier];
    this.notifier.update(this.needy, document.hasFocus() ? this.current : "");
    this.draw();
    this.onListed();
  }, 500);

  /** @param {() => void} theme @param {() => void} help */
  constructor(theme, help) {
    this.node = h("aside", "",
      h("div", "line", h("span", "brand", "hame"), h("a", { class: "button primary", href: "#/" }, "New session")),
      this.filter, this.list, h("footer", "", button("Theme", theme, "quiet"), button("Keys", help, "quiet"), this.notifier.toggle));
  }

  get needy() {
    return this.all.filter((s) => s.group === "needs_you");
  }

  get matches() {
    const wanted = this.filter.value.toLowerCase();
    return this.all.filter((s) => `${s.title} ${s.session} ${badgeText(statusOf(s))} ${s.dir} ${s.fork_of ? "fork" : ""} ${s.original ? "copy" : ""}`.toLowerCase().includes(wanted));
  }

  /** Opens the next or the previous session. @param {number} by */
  move(by) {
    const { matches } = this;
    const next = matches[matches.findIndex((s) => s.session === this.current) + by];
    if (next) location.hash = linkTo(next.session);
  }

  drawWaiting() {
    const { needy } = this;
    document.title = `${needy.length ? `(${needy.length}) ` : ""}${this.current && `${this.current} · `}hame`;
    const others = needy.filter((s) => s.session !== this.current);
    fill(this.waiting, others.length > 0 && h("a", { class: "button waits", href: linkTo(others[0].session) }, `${others.length} waiting`));
  }

  /** @param {Listed} s */
  rowView(s) {
    return h("a", { href: linkTo(s.session), "aria-current": s.session === this.current && "page", "data-group": s.group },
      h("span", "line", h("span", "preview title", titleOf(s)),
        s.fork_of && h("span", { class: "badge", title: `A fork of ${s.fork_of}` }, "fork"),
        s.original && h("span", { class: "badge", title: `In a copy of ${s.original}` }, "copy")),
      s.doing && h("span", { class: "preview muted doing", title: s.doing }, visible(s.doing)),
      h("span", "line muted", badge(statusOf(s)), h("span", "preview", figuresOf(s)), ago(s.updated)));
  }

  draw() {
    const { matches } = this;
    const shown = matches.slice(0, listed);
    // A list that is drawn anew would lose a click, so only what shows is compared.
    const looks = shown.map((s) => [s.session, s.title, s.group, statusOf(s), s.doing, figuresOf(s), s.ports, ago(s.updated)]);
    const now = JSON.stringify([this.current, matches.length, this.needy.map((s) => s.session), looks]);
    if (now === this.drawn) return;
    this.drawn = now;
    this.drawWaiting();
    const focused = this.list.querySelector(":focus")?.getAttribute("href");
    const sections = groups.flatMap(([group, name]) => {
      const rows = shown.filter((s) => s.group === group);
      return rows.length ? [h("h2", { "data-group": group }, name, h("span", "number", rows.length)), ...rows.flatMap((s) => [this.rowView(s), portsView(s)])] : [];
    });
    fill(this.list, sections,
      !shown.length && h("p", "muted", this.all.length ? "No session matches." : "No sessions yet."),
      matches.length > listed && h("p", "muted", `Filter to find the other ${matches.length - listed}.`));
    [...this.list.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
  }
}
