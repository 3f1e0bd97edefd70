// The list of sessions.
import { badge, badgeText, button, coalesce, fill, h } from "./dom.js";
import { get, linkTo } from "./api.js";
import { ago, count, money } from "./format.js";

const listed = 200;

/** A title is the start of the first message, which may run on into an attached file. @param {Summary} s */
function titleOf(s) {
  const [words, file = ""] = s.title.split('<attachment name="');
  return words.trim() || file.split('"')[0] || s.session;
}

export class Sidebar {
  /** @type {Summary[]} */ all = [];
  current = "";
  drawn = "";
  filter = h("input", { type: "search", placeholder: "Filter sessions", "aria-label": "Filter sessions", oninput: () => this.draw() });
  /** For a phone, where the list is out of sight: a link to a session that waits. */
  waiting = h("span");
  list = h("nav", { class: "sessions", "aria-label": "Sessions" });
  refresh = coalesce(async () => {
    this.all = await get("sessions").catch(() => this.all); // the session's view reports a lost server
    this.draw();
  }, 500);

  /** @param {() => void} theme @param {() => void} help */
  constructor(theme, help) {
    this.node = h("aside", "",
      h("div", "line", h("span", "brand", "hame"), h("a", { class: "button primary", href: "#/" }, "New session")),
      this.filter, this.list, h("footer", "", button("Theme", theme, "quiet"), button("Keys", help, "quiet")));
  }

  get matches() {
    const wanted = this.filter.value.toLowerCase();
    return this.all.filter((s) => `${s.title} ${s.session} ${badgeText(s.status)} ${s.dir} ${s.fork_of ? "fork" : ""}`.toLowerCase().includes(wanted));
  }

  /** Opens the next or the previous session. @param {number} by */
  move(by) {
    const { matches } = this;
    const next = matches[matches.findIndex((s) => s.session === this.current) + by];
    if (next) location.hash = linkTo(next.session);
  }

  drawWaiting() {
    const others = this.all.filter((s) => s.status === "paused" && s.session !== this.current);
    fill(this.waiting, others.length > 0 && h("a", { class: "button waits", href: linkTo(others[0].session) }, `${others.length} waiting`));
  }

  draw() {
    const { matches } = this;
    const shown = matches.slice(0, listed);
    const now = JSON.stringify([this.current, matches.length, shown, shown.map((s) => ago(s.updated))]);
    if (now === this.drawn) return;
    this.drawn = now;
    this.drawWaiting();
    const focused = this.list.querySelector(":focus")?.getAttribute("href");
    const links = shown.map((s) => h("a", { href: linkTo(s.session), "aria-current": s.session === this.current && "page" },
      h("span", "line", s.fork_of && h("span", { class: "badge", title: `A fork of ${s.fork_of}` }, "fork"), h("span", "preview title", titleOf(s))),
      h("span", "line muted", badge(s.status), h("span", "preview", count(s.steps, "step"), s.cost_usd !== null && ` · ${money(s.cost_usd, s.estimated)}`), ago(s.updated))));
    fill(this.list, links,
      !links.length && h("p", "muted", this.all.length ? "No session matches." : "No sessions yet."),
      matches.length > listed && h("p", "muted", `Filter to find the other ${matches.length - listed}.`));
    links.find((link) => link.getAttribute("href") === focused)?.focus();
  }
}
