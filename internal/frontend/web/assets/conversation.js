// The conversation, folded from a session's events. Only its end is in the page.
import { button, fill, h } from "./dom.js";
import { attachmentsView, wordsOf } from "./attachments.js";
import { callView, showOutput, textOf } from "./calls.js";
import { duration } from "./format.js";
import { markdown } from "./markdown.js";

const shownItems = 200;
const liveOutput = 64_000;

/** @typedef {{seq: number, draw(): HTMLElement, node?: HTMLElement}} Item */
/**
 * @typedef {object} Actions
 * @property {(seq: number, edit: boolean) => unknown} withdraw takes a waiting message back, with edit into the message box
 * @property {string} attempts the address of the session's attempts
 * @property {(target: import("./rewind.js").Target) => unknown} rewind
 */

/** @param {string} text @param {string} reasoning */
function replyView(text, reasoning, thinking = false) {
  return h("article", "reply",
    reasoning && h("details", { class: "reasoning", open: thinking }, h("summary", "", "Reasoning"), h("p", "said", reasoning)),
    markdown(text));
}

/** What an event says to a person, if anything. @param {LogEvent} event @param {string} [path] of the latest rewind, if that was of one file */
function remark({ type, data: d }, path) {
  switch (type) {
    case "noticed": return d.text;
    case "forked": return `Forked from ${d.from}`;
    case "rewound": return "Rewound to here";
    case "noted": return d.topic === "rewind" && (path ? `${path} was put back` : "Files were put back");
    case "compacted": return `Context compacted by rule ${d.rule}${d.reason ? `: ${d.reason}` : ""}`;
    case "retried": return `Retry ${d.attempt} of ${d.of} in ${duration(d.wait)}: ${d.error}`;
    case "model_set": return d.reason && `Model changed to ${d.info.id}: ${d.reason}`;
    case "ended": return d.status !== "done" && d.status !== "paused" && [`Run stopped (${d.status}): ${d.reason}`, d.account].filter(Boolean).join("\n");
  }
  return "";
}

export class Conversation {
  /** @type {Item[]} */ items = [];
  /** The items as they were before each rewind, which a later one may undo. @type {{seq: number, items: Item[]}[]} */
  rewinds = [];
  /** @type {Map<string, {item: Item, call: import("./calls.js").CallState}>} */ calls = new Map();
  /** @type {Attempt[]} */ attempts = [];
  /** The attempt's number, for each call that makes or applies one. @type {Map<string, number>} */ attemptCalls = new Map();
  /** Messages that the model has not read yet. @type {Map<number, {parts: Part[], pasted?: number[][], follow_up?: boolean}>} */
  waiting = new Map();
  /** The reply that is streaming. @type {{text: string, reasoning: string, calling: string} | undefined} */
  streaming;
  from = 0;
  pinned = true;
  due = false;
  earlier = button("Show earlier messages", () => this.showEarlier(), "quiet earlier");
  list = h("div", { class: "items", role: "log", "aria-label": "Conversation" });
  tail = h("div", "items");
  queue = h("div", "items");
  /** What the queue shows, as JSON. */
  queueDrawn = "";
  underWay = false;
  /** The call of each open question. @type {Map<string, string>} */ askers = new Map();
  /** @type {string | undefined} */ rewoundPath;
  /** The running calls that have written since the last drawing. @type {Set<string>} */ written = new Set();
  node = h("div", { class: "conversation", tabindex: 0 }, h("div", "thread", this.earlier, this.list, this.tail, this.queue));

  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    const { node } = this;
    let last = 0;
    node.addEventListener("scroll", () => {
      this.pinned = node.scrollHeight - node.scrollTop - node.clientHeight < 40 || (this.pinned && node.scrollTop >= last);
      last = node.scrollTop;
    });
    new ResizeObserver(() => this.pinned && (node.scrollTop = node.scrollHeight)).observe(node);
    node.addEventListener("load", () => this.later(), true); // An image has got its height.
    this.later();
  }

  /** @param {string} call @param {{id: string}[]} questions */
  pause(call, questions) {
    questions.forEach(({ id }) => this.askers.set(id, call));
    this.change(call, { status: "paused" });
  }

  /** A call that has all its answers may still wait for those of the others. @param {string} question */
  unpause(question) {
    const call = this.askers.get(question);
    this.askers.delete(question);
    if (call && ![...this.askers.values()].includes(call)) this.change(call, { status: "answered" });
  }

  /** @param {LogEvent} event */
  event(event) {
    const { seq, type, data: d } = event;
    if (["replied", "retried", "ended", "rewound", "forked"].includes(type)) this.streaming = undefined;
    if (["started", "resumed", "ended", "rewound", "forked"].includes(type)) this.underWay = type === "started" || type === "resumed" || d.cause === "question";
    if (type === "requested") this.streaming = { text: "", reasoning: "", calling: "" };
    else if (type === "queued") this.waiting.set(seq, d);
    else if (type === "withdrawn") this.waiting.delete(d.seq);
    else if (type === "admitted") this.admit(seq, d);
    else if (type === "replied") this.reply(seq, d.message?.parts ?? []);
    else if (type === "proposed") this.propose(seq, d);
    else if (type === "stored" && d.name === "attempts/table") this.showAttempts(d.value);
    else if (type === "decided") this.change(d.call, { decision: d, tool: d.tool, args: d.args });
    else if (type === "asked" && !d.live) this.pause(d.call, d.questions);
    else if (type === "answered" && d.text && event.origin === "user") this.answer(seq, d);
    else if (type === "call_started") this.change(d.call, { status: "running" });
    else if (type === "call_ended") this.change(d.call, { status: d.outcome, end: d, output: "" });
    else if (type === "stored" && d.name === "checkpoint/rewind") this.rewoundPath = d.value?.path;
    else if (type === "rewound") this.rewind(seq, d.to);
    if (type === "answered") this.unpause(d.id);
    const words = remark(event, this.rewoundPath);
    const undo = ["rewound", "noted"].includes(type) && button("Undo", () => this.actions.rewind({ undo: true }), "quiet undo");
    if (words) this.items.push({ seq, draw: () => h("p", `remark ${type}`, words, undo) });
    this.later();
  }

  /** @param {Delta} d @param {boolean} soFar says that it holds all that came before, too */
  delta(d, soFar) {
    if (d.call) {
      const call = this.calls.get(d.call)?.call;
      if (!call || call.end) return;
      call.output = ((soFar ? "" : call.output) + (d.output ?? "")).slice(-liveOutput);
      this.written.add(d.call);
    } else if (this.streaming) {
      const { text = "", reasoning = "", calling = "" } = soFar ? {} : this.streaming;
      this.streaming = { text: text + (d.text ?? ""), reasoning: reasoning + (d.reasoning ?? ""), calling: d.calling ?? calling };
    }
    this.later();
  }

  /** @param {number} seq @param {{seq: number, dropped?: string}} d */
  admit(seq, d) {
    const parts = this.waiting.get(d.seq)?.parts ?? [];
    this.waiting.delete(d.seq);
    const draw = () => h("div", "mine",
      button("Rewind to here", () => this.actions.rewind({ message: seq }), "quiet back"),
      h("article", "message", wordsOf(parts), attachmentsView(parts), d.dropped && h("small", "", `Not sent: ${d.dropped}`)));
    this.items.push({ seq, draw });
  }

  /** @param {number} seq @param {Answer} d */
  answer(seq, { allow, text }) {
    this.items.push({ seq, draw: () => h("article", "message", text, h("small", "", allow ? "Your answer" : "Your reason for denying")) });
  }

  /** @param {number} seq @param {Part[]} parts */
  reply(seq, parts) {
    const text = textOf(parts);
    const reasoning = parts.filter((p) => p.kind === "reasoning").map((p) => p.text ?? "").join("\n").trim();
    if (text.trim() || reasoning) this.items.push({ seq, draw: () => replyView(text, reasoning) });
    for (const { call } of parts) if (call) this.call(seq, call);
  }

  /** @param {number} seq @param {{id: string, name: string, args: Args}} made */
  call(seq, { id, name, args }) {
    const call = { tool: name, args, status: "open", output: "" };
    const item = { seq, draw: () => callView(call) };
    this.calls.set(id, { item, call });
    this.items.push(item);
  }

  /** A call that no model made. @param {number} seq @param {{id: string, name: string, args: Args, step?: string}} made */
  propose(seq, made) {
    if (this.attemptCalls.has(made.id)) return; // It goes on after a pause.
    this.call(seq, made);
    const number = Number(made.step?.match(/^(?:attempt|apply)_(\d+)/)?.[1]);
    if (!this.attempts[number - 1]) return;
    this.attemptCalls.set(made.id, number);
    this.change(made.id, { attempt: this.attempts[number - 1], compare: this.actions.attempts });
  }

  /** A call that has ended keeps the figures that it had. @param {Attempt[]} attempts */
  showAttempts(attempts) {
    this.attempts = attempts;
    for (const [id, number] of this.attemptCalls) {
      if (!this.calls.get(id)?.call.end) this.change(id, { attempt: attempts[number - 1] });
    }
  }

  /** @param {string} id @param {Partial<import("./calls.js").CallState>} news */
  change(id, news) {
    const known = this.calls.get(id);
    if (!known) return;
    Object.assign(known.call, news);
    known.item.node = undefined;
  }

  /** @param {number} seq @param {number} to */
  rewind(seq, to) {
    const then = this.rewinds.find((r) => r.seq > to)?.items ?? this.items;
    this.rewinds.push({ seq, items: this.items });
    this.items = then.filter((item) => item.seq <= to);
    this.waiting.clear();
    this.pinned = true;
  }

  showEarlier() {
    const below = this.node.scrollHeight - this.node.scrollTop;
    this.pinned = false;
    this.from = Math.max(0, this.from - shownItems);
    this.draw();
    this.node.scrollTop = this.node.scrollHeight - below;
  }

  /** Draws once for all that comes within a frame. */
  later() {
    if (this.due) return;
    this.due = true;
    requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.due = false;
    if (this.pinned) this.from = Math.max(0, this.items.length - shownItems);
    this.earlier.hidden = this.from === 0;
    const writing = [...this.written].flatMap((id) => this.calls.get(id) ?? []);
    this.written.clear();
    for (const { item } of writing) if (!item.node?.querySelector(".live")) item.node = undefined;
    const nodes = this.items.slice(this.from).map((item) => (item.node ??= item.draw()));
    const wanted = new Set(/** @type {Element[]} */ (nodes));
    for (const child of [...this.list.children]) if (!wanted.has(child)) child.remove();
    let next = this.list.firstElementChild;
    for (const node of nodes) {
      if (node === next) next = next.nextElementSibling;
      else this.list.insertBefore(node, next);
    }
    for (const { item, call } of writing) {
      const pre = item.node?.querySelector(".live");
      if (pre) showOutput(pre, call.output);
    }
    const c = this.streaming;
    fill(this.tail, c && [replyView(c.text, c.reasoning, !c.text), h("p", "working", c.calling ? `Writing a call to ${c.calling}` : "Working")]);
    this.drawQueue();
    if (this.pinned) this.node.scrollTop = this.node.scrollHeight;
  }

  /** Its buttons must outlast a click, so it is drawn only when it changes. */
  drawQueue() {
    const now = JSON.stringify([this.underWay, ...this.waiting.keys()]);
    if (now === this.queueDrawn) return;
    this.queueDrawn = now;
    const when = (/** @type {boolean | undefined} */ followUp) =>
      (!this.underWay ? "Not sent: it goes with the next run" : followUp ? "Waits for the run to end" : "Waits for the next step");
    fill(this.queue, [...this.waiting].map(([seq, m]) => h("article", "message waiting", wordsOf(m.parts), attachmentsView(m.parts),
      h("div", "actions", h("small", "", when(m.follow_up)),
        button("Edit", () => this.actions.withdraw(seq, true), "quiet"), button("Withdraw", () => this.actions.withdraw(seq, false), "quiet")))));
  }
}
