// One session: its heading, and the conversation, the changes or the inspector.
import { badge, button, coalesce, showError, fill, h } from "./dom.js";
import { at, get, linkTo, live, lost, post } from "./api.js";
import { filesOf, wordsOf } from "./attachments.js";
import { Attempts } from "./attempts.js";
import { Changes } from "./changes.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { fork, tryAgain } from "./fork.js";
import { count } from "./format.js";
import { Inspector } from "./inspector.js";
import { Questions } from "./questions.js";
import { returning, rewind } from "./rewind.js";
import { watch } from "./watch.js";

/** The events after which a session's status may have changed. */
const statusEvents = ["started", "resumed", "ended", "asked", "answered", "queued", "withdrawn", "rewound", "model_set", "call_ended"];
const views = [["", "Conversation"], ["changes", "Changes"], ["attempts", "Attempts"], ["inspector", "Inspector"]];

export class SessionView {
  closed = new AbortController();
  /** Fires when a view needs the log from its start. */
  replaying = new AbortController();
  title = h("h1", "preview");
  titled = false;
  facts = h("p", "facts");
  tabs = h("nav", { class: "tabs", "aria-label": "Views" });
  actions = h("div", "actions");
  offline = h("p", { class: "callout banner offline", role: "status", hidden: true }, "The connection is lost. Trying again…");
  /** @type {Standing | undefined} */ standing;
  /** As the sidebar lists it. Only a listing knows that its process has died. @type {Listed | undefined} */ listed;
  /** The view that is shown: a name of views. */
  view = "";
  forkOf = "";
  /** What the heading and the message box show, as JSON. A button that is drawn anew would lose a click. */
  drawn = "";

  /** @param {string} id @param {ServerInfo} server @param {() => void} changed */
  constructor(id, server, changed) {
    this.id = id;
    this.server = server;
    this.conversation = new Conversation({
      withdraw: (seq, edit) => this.withdraw(seq, edit).catch(showError), rewind: (target) => this.rewind(target), attempts: linkTo(id, "attempts"),
    });
    const { signal } = this.closed;
    fill(this.tabs, views.map(([view, label]) => h("a", { href: linkTo(id, view) }, label)));
    this.questions = new Questions(server, (path, body) => this.command(path, body), () => this.draw());
    this.questions.guard.watch(signal);
    this.composer = new Composer(id, (message, key) => this.send(message, key));
    this.composer.text.id = "message";
    this.composer.follow(signal);
    new ResizeObserver(() => this.questions.guard.hold()).observe(this.composer.node); // It moves the buttons above it.
    this.changes = new Changes(id, server, changed);
    this.attempts = new Attempts(id, server, changed);
    this.inspector = new Inspector(live, id, (step) => [
      server.worktrees && button("Try again from this step", () => tryAgain(id, step, this.standing?.model)),
      button("Fork from before this step", () => fork(id, server, step)),
      button("Rewind to before it", () => this.rewind({ step })),
    ]);
    this.waits = h("a", { class: "callout banner", href: linkTo(id), hidden: true }, "The agent is waiting for you. Go to its question");
    this.hint = h("div");
    this.talk = h("div", "talk", this.conversation.node, this.questions.node, this.composer.node);
    this.look = h("div", "look", this.inspector.node);
    this.node = h("div", "session", h("header", "", h("div", "heading", fill(this.title, id), this.facts), this.actions, this.tabs),
      this.offline, this.waits, this.hint, this.talk, this.changes.node, this.attempts.node, this.look);
    this.refresh = coalesce(async () => {
      // The banner tells of a lost server, and a new connection asks again.
      this.showStatus(await get(at(id)).catch((error) => (lost(error) ? this.standing : Promise.reject(error))));
      changed();
    });
    this.refresh();
    this.draw();
    this.inspector.node.addEventListener("loaded", () => this.followNewEvents(), { once: true });
  }

  /** @param {AbortSignal} signal @param {number} after @param {(event: LogEvent, isNew: boolean) => void} event */
  follow(signal, after, event) {
    watch(this.id, signal, {
      event,
      delta: (delta, soFar) => this.replayed && this.conversation.delta(delta, soFar),
      connected: (up) => {
        this.offline.hidden = up;
        if (up) this.refresh();
      },
    }, after);
  }

  /** The inspector alone needs only new events, and a long log takes seconds to replay. */
  followNewEvents() {
    if (this.replayed) return;
    const { title, seq, fork_of } = this.inspector.overview;
    fill(this.title, title || this.id);
    this.forkOf = fork_of ?? "";
    this.draw();
    this.follow(AbortSignal.any([this.closed.signal, this.replaying.signal]), seq, ({ type }) => {
      if (statusEvents.includes(type)) this.refresh();
      this.inspector.refresh();
    });
  }

  get replayed() {
    return this.replaying.signal.aborted;
  }

  replay() {
    this.replaying.abort();
    this.follow(this.closed.signal, 0, (event, isNew) => this.event(event, isNew));
  }

  get inspecting() {
    return this.view === "inspector";
  }

  close() {
    this.closed.abort();
  }

  /** @param {LogEvent} event @param {boolean} isNew */
  event(event, isNew) {
    const { type, data } = event;
    this.conversation.event(event);
    if (type === "stored" && data.name === "attempts/table") this.draw();
    if (type === "forked") this.forkOf = data.from;
    if (type === "queued" && !this.titled) this.titled = !!fill(this.title, wordsOf(data.parts).slice(0, 200) || filesOf(data.parts)[0]?.name || this.id);
    if (!isNew) return;
    if (type === "queued") this.composer.arrived(wordsOf(data.parts));
    if (statusEvents.includes(type)) this.refresh();
    if (this.inspecting) this.inspector.refresh();
    if (this.view === "attempts" && type === "stored") this.attempts.refresh();
    if (this.view === "changes" && ["call_ended", "ended", "noted", "rewound"].includes(type)) this.changes.refresh();
  }

  /** @param {string} [name] @param {number} [step] the inspector's */
  show(name, step) {
    this.view = views.find(([view]) => view === name)?.[0] ?? "";
    if (this.talk.hidden) this.questions.guard.hold();
    this.talk.hidden = this.view !== "";
    views.forEach(([view], i) => (this.tabs.children[i].ariaCurrent = view === this.view ? "page" : null));
    this.changes.node.hidden = this.view !== "changes";
    this.attempts.node.hidden = this.view !== "attempts";
    this.look.hidden = !this.inspecting;
    this.draw();
    if (!this.inspecting && !this.replayed) this.replay();
    if (this.inspecting) this.inspector.open(step);
    else if (this.view === "changes") this.changes.refresh();
    else if (this.view === "attempts") this.attempts.open();
    else this.conversation.later();
  }

  /** @param {string} path @param {object} [body] @param {string} [key] @returns {Promise<Standing>} */
  async command(path, body, key) {
    this.conversation.pinned = true;
    try {
      const standing = await post(at(this.id, path), body, key);
      this.showStatus(standing);
      return standing;
    } finally {
      this.refresh();
    }
  }

  /** Words answer the question in sight. For an approval they refuse it, and say why. @param {Message} message @param {string} key */
  send(message, key) {
    const q = this.questions.open;
    if (!q || message.as === "follow_up") return this.command("/messages", message, key);
    if (!message.attachments.length) return this.command("/answers", { id: q.id, allow: !!q.question, text: message.text }, key);
    // An answer holds no file, so the files go first, and are read with it.
    return this.command("/messages", { ...message, text: "", pasted: [] }, `${key}-files`)
      .then(() => this.command("/answers", { id: q.id, allow: !!q.question, text: message.text }, key));
  }

  /** @param {number} seq @param {boolean} edit */
  async withdraw(seq, edit) {
    const message = this.conversation.waiting.get(seq);
    const giveBack = () => edit && message && this.composer.restore(message.parts, message.pasted);
    await this.command("/withdraw", { seq }).then(giveBack, (error) => {
      if (lost(error)) giveBack();
      throw error;
    });
  }

  /** Stops the run, and gives back what was queued behind it. */
  async stop() {
    const { queue } = await this.command("/cancel");
    for (const { seq, as } of queue.toReversed()) {
      if (as !== "prompt" && this.conversation.waiting.has(seq)) await this.withdraw(seq, true);
    }
  }

  /** @param {import("./rewind.js").Target} target */
  async rewind(target) {
    const plan = await rewind(this.id, target);
    for (const { text, attachments = [], pasted } of plan ? returning(plan).toReversed() : []) {
      this.composer.restore([{ kind: "text", text }, ...attachments], pasted);
    }
    this.refresh();
  }

  /** @param {Standing | undefined} s */
  showStatus(s) {
    if (!s || s.seq < (this.standing?.seq ?? 0)) return; // A slow reply must not bring a question back.
    this.standing = s;
    const led = isLed(s);
    this.questions.show(led ? [] : s.pending, led ? undefined : s.plan, !!this.composer.text.value.trim());
    this.attempts.check = s.verify ?? "";
    if (this.view === "attempts") this.attempts.refresh();
    this.draw();
  }

  /** @param {Listed | undefined} listed */
  showListed(listed) {
    // An apply from a terminal leaves no event.
    if (this.view === "changes" && listed?.changes !== this.listed?.changes) this.changes.refresh();
    this.listed = listed;
    this.draw();
  }

  /** How the session stands, with what only a listing knows. */
  get current() {
    const { standing: s, listed } = this;
    return s?.status === "running" && listed?.status === "interrupted" && listed.seq >= s.seq ? { ...s, status: "interrupted" } : s;
  }

  /** The next thing to do, above the conversation. @param {Standing | undefined} s @returns {[string, string?] | undefined} its words, and the view that it leads to */
  hintFor(s) {
    const toApply = this.listed?.changes;
    if (!s || this.view !== "") return undefined;
    if (s.status === "interrupted") return ["Its process ended before the run did. Resume goes on from there."];
    if (s.attempts && !s.attempts.some((a) => a.applied)) return [`${count(s.attempts.length, "attempt")}: compare them`, "attempts"];
    if (s.status !== "done" || !s.original || !this.server.worktrees) return undefined;
    if (s.alone) return ["Review and apply this attempt", "changes"];
    return toApply ? [`Review and apply its ${count(toApply, "change")}`, "changes"] : undefined;
  }

  draw() {
    const s = this.current;
    const led = !!s && isLed(s);
    const hint = this.hintFor(s);
    const tried = !!s?.attempts || this.conversation.attempts.length > 0;
    const waits = !!s?.pending.length;
    const underWay = s?.status === "running" || (s?.status === "paused" && waits);
    const resumable = !!s && !underWay && (s.queued > 0 || !["done", "idle"].includes(s.status));
    const q = this.questions.open;
    const facts = [s?.mode && `${s.mode} mode`, s?.model, s?.dir, s?.status === "paused" && !waits && s.reason].filter(Boolean).join(" · ");
    const now = JSON.stringify([s?.status, waits, resumable, q?.id, facts, this.view, this.forkOf, led, hint, tried]);
    if (now === this.drawn) return;
    this.drawn = now;
    this.changes.standing = s;
    if (this.view === "changes") this.changes.refresh();
    fill(this.hint, hint && h(hint[1] ? "a" : "p", { class: `callout banner${hint[1] ? " next" : ""}`, href: hint[1] && linkTo(this.id, hint[1]) }, hint[0]));
    fill(this.facts, s && badge(waits ? "paused" : s.status), this.forkOf && h("a", { href: linkTo(this.forkOf) }, "A fork: see its source"),
      s?.original && h("span", { class: "badge", title: `It works in a copy of ${s.original}` }, s.attempt ? `attempt ${s.attempt}` : "own copy"), h("span", "preview", facts));
    this.tabs.children[1]?.toggleAttribute("hidden", !!s?.parent && !(s.attempt && this.server.worktrees)); // A subagent's changes are its parent's.
    this.tabs.children[2]?.toggleAttribute("hidden", !tried);
    fill(this.actions, resumable && !led && button("Resume", () => this.command("/resume").catch(showError), "primary"),
      s?.parent ? h("a", { href: linkTo(s.parent, this.inspecting ? "inspector" : s.attempt ? "attempts" : "") }, "Back to its parent") : s && [
        !underWay && button("Rewind", () => this.rewind({})),
        button("Fork", () => fork(this.id, this.server)),
      ]);
    this.node.classList.toggle("settled", !underWay && !s?.parent);
    this.waits.hidden = !waits || this.view === "" || led;
    this.composer.node.hidden = led;
    this.composer.show({ ...purposeOf(underWay, q), queue: underWay, others: [underWay && button("Stop", () => this.stop().catch(showError), "deny stop")] });
  }
}

/** Whether a session takes commands only from its parent. @param {Standing} s */
function isLed(s) {
  return !!s.parent && !s.alone;
}

/** What the message box is for. @param {boolean} underWay @param {Question | undefined} q */
function purposeOf(underWay, q) {
  if (q) return q.question ? { hint: "Your answer", send: "Answer" } : { hint: "Or deny it: say what to do instead", send: "Send instead" };
  return underWay ? { hint: "Steer the run, or queue a follow-up", send: "Steer" } : { hint: "Reply to the agent", send: "Send" };
}
