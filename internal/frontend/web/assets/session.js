// One session: its heading, and either the conversation or the inspector.
import { badge, button, coalesce, showError, fill, h } from "./dom.js";
import { at, get, linkTo, live, post, watch } from "./api.js";
import { questionView, textOf } from "./calls.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { dialog } from "./dialog.js";
import { Inspector } from "./inspector.js";

/** The events after which a session's status may have changed. */
const statusEvents = ["started", "resumed", "ended", "asked", "answered", "withdrawn", "rewound", "model_set"];

export class SessionView {
  closed = new AbortController();
  conversation = new Conversation((seq) => this.command("/withdraw", { seq }).catch(showError));
  title = h("h1", "preview");
  facts = h("p", "facts");
  tabs = h("nav", { class: "tabs", "aria-label": "Views" });
  actions = h("div", "actions");
  offline = h("p", { class: "callout offline", role: "status", hidden: true }, "The connection is lost. Trying again…");
  /** Each question keeps its form, and what is typed in it. @type {Map<string, HTMLElement>} */
  forms = new Map();
  inspecting = false;

  /** @param {string} id @param {ServerInfo} server @param {() => void} changed */
  constructor(id, server, changed) {
    this.id = id;
    this.server = server;
    this.composer = new Composer((message) => this.command("/messages", message), () => this.command("/cancel").catch(showError));
    this.composer.text.placeholder = "Reply to the agent";
    this.inspector = new Inspector(live, id, (step) => [
      button("Fork from before this step", () => this.fork(step).catch(showError)),
      button("Rewind to before it", () => this.rewind(step).catch(showError)),
    ]);
    this.talk = h("div", "talk", this.conversation.node, this.composer.node);
    this.look = h("div", "look", this.inspector.node);
    this.node = h("div", "session", h("header", "", h("div", "heading", fill(this.title, id), this.facts), this.tabs, this.actions), this.offline, this.talk, this.look);
    this.refresh = coalesce(async () => {
      this.showStatus(await get(at(id)));
      changed();
    });
    this.refresh();
    let titled = false;
    watch(id, this.closed.signal, {
      event: (event) => {
        this.conversation.event(event);
        if (event.type === "queued" && !titled) titled = !!fill(this.title, textOf(event.data.parts).slice(0, 200));
        if (statusEvents.includes(event.type)) this.refresh();
        if (this.inspecting) this.inspector.refresh();
      },
      delta: (delta) => this.conversation.delta(delta),
      connected: (up) => (this.offline.hidden = up),
    });
  }

  close() {
    this.closed.abort();
  }

  /** @param {boolean} inspecting @param {number} [step] */
  show(inspecting, step) {
    this.inspecting = this.talk.hidden = inspecting;
    this.look.hidden = !inspecting;
    fill(this.tabs,
      h("a", { href: linkTo(this.id), "aria-current": !inspecting && "page" }, "Conversation"),
      h("a", { href: linkTo(this.id, "inspector"), "aria-current": inspecting && "page" }, "Inspector"));
    if (inspecting) this.inspector.open(step);
    else this.conversation.later();
  }

  /** @param {string} path @param {object} [body] */
  async command(path, body) {
    await post(at(this.id, path), body);
    this.conversation.pinned = true;
    this.refresh();
  }

  /** @param {Standing} s */
  showStatus(s) {
    const waits = s.pending.length > 0;
    const underWay = s.status === "running" || (s.status === "paused" && waits);
    fill(this.facts, badge(s.status), h("span", "preview", [s.model, s.dir, s.status === "paused" && !waits && s.reason].filter(Boolean).join(" · ")));
    fill(this.actions, s.parent ? h("a", { href: linkTo(s.parent, this.inspecting ? "inspector" : "") }, "Back to its parent") : [
      !underWay && (s.queued > 0 || !["done", "idle"].includes(s.status)) && button("Resume", () => this.command("/resume").catch(showError), "primary"),
      button("Fork", () => this.fork().catch(showError)),
      !underWay && button("Rewind", () => this.rewind().catch(showError)),
    ]);
    this.composer.node.hidden = !!s.parent;
    this.composer.show(underWay);
    this.ask(s.parent ? [] : s.pending);
  }

  /** @param {Question[]} pending */
  ask(pending) {
    for (const [id, form] of this.forms) {
      if (pending.some((q) => q.id === id)) continue;
      form.remove();
      this.forms.delete(id);
    }
    for (const q of pending.filter(({ id }) => !this.forms.has(id))) {
      const form = questionView(q, this.server.always, (answer) => this.command("/answers", answer));
      this.forms.set(q.id, form);
      this.conversation.questions.append(form);
    }
    this.conversation.later();
  }

  /** @param {number} [step] */
  async fork(step) {
    location.hash = linkTo((await post(at(this.id, "/fork"), { step })).session);
  }

  /** @param {number} [step] */
  async rewind(step) {
    /** @type {Plan} */
    const plan = await post(at(this.id, "/rewind"), { step, dry_run: true });
    const files = [...(plan.changes ?? []), ...(plan.kept ?? [])].map((f) => h("li", "", `${f.action ?? "keep"} `, h("code", "", f.path), f.reason && ` (${f.reason})`));
    const body = [h("p", "", `Files and conversation go back to ${plan.point}.`), files.length ? h("ul", "", files) : h("p", "muted", "No file changes.")];
    if (await dialog("Rewind?", body, "Rewind")) await this.command("/rewind", { step });
  }
}
