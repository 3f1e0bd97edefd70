// What waits for a person: an approval, a question or a plan. One is shown at a time,
// just above the message box.
import { button, fill, h, showError } from "./dom.js";
import { linkTo } from "./api.js";
import { argsView } from "./calls.js";
import { diffView } from "./diff.js";
import { decisionReason, subject, visible } from "./format.js";
import { Guard } from "./guard.js";
import { markdown } from "./markdown.js";

export class Questions {
  /** @type {Question | undefined} */ shown;
  /** What is drawn, as JSON. */
  drawn = "";
  /** Whether what the user sends is meant for it: it came before the text, or has long been in sight. */
  seen = false;
  answering = false;
  title = h("h3");
  place = h("span", "muted");
  body = h("div", { class: "body", tabindex: 0 });
  buttons = h("fieldset");
  node = h("section", { class: "question", "aria-live": "polite", tabindex: -1, hidden: true },
    h("div", "line", this.title, this.place), this.body, h("div", "rest", h("span", "", "↓ Scroll for the rest")), this.buttons);

  /**
   * @param {ServerInfo} server
   * @param {(path: string, body: object) => Promise<unknown>} command
   * @param {() => void} changed is told when the question can be answered
   */
  constructor(server, command, changed) {
    this.server = server;
    this.command = command;
    this.guard = new Guard(this.buttons, () => {
      this.seen = true;
      changed();
    });
    this.body.addEventListener("scroll", () => this.markUnread());
    new ResizeObserver(() => requestAnimationFrame(() => this.markUnread())).observe(this.body);
  }

  /** A phone shows no scroll bar, and the end of a command matters as much as its start. */
  markUnread() {
    const { scrollHeight, scrollTop, clientHeight } = this.body;
    this.node.classList.toggle("unread", scrollHeight - scrollTop - clientHeight > 8);
  }

  /** The question that the message box answers. */
  get open() {
    return this.seen ? this.shown : undefined;
  }

  /** @param {Question[]} pending @param {number | undefined} plan @param {boolean} typing whether the message box holds text */
  show(pending, plan, typing) {
    const [q] = pending;
    fill(this.place, pending.length > 1 && `${pending.length - 1} more after this`);
    const now = JSON.stringify([q, plan]);
    if (now === this.drawn) return;
    this.drawn = now;
    this.shown = q;
    this.seen = !typing;
    this.node.hidden = !q && !plan;
    this.node.classList.toggle("plan", !q);
    if (q?.question) this.drawQuestion(q);
    else if (q) this.drawApproval(q);
    else this.drawPlan(plan);
    this.body.scrollTop = 0;
    this.markUnread();
    this.guard.hold();
  }

  /** @param {string} label @param {string} path @param {object} body */
  choice(label, path, body, kind = "") {
    return button(label, async () => {
      if (this.answering) return;
      this.answering = true;
      this.guard.hold();
      await this.command(path, body).catch(showError);
      this.answering = false;
    }, kind);
  }

  /** @param {Question} q @param {string} label @param {Omit<Answer, "id">} answer */
  answer(q, label, answer, kind = "") {
    return this.choice(label, "/answers", { id: q.id, ...answer }, kind);
  }

  /** @param {Question} q */
  drawApproval(q) {
    const saves = this.server.always && !!q.save?.length;
    fill(this.title, `Approve ${visible(q.tool)}?`, q.preview && h("code", "", subject(q.args)), fromSubagent(q));
    fill(this.body,
      h("p", "muted", decisionReason(q)),
      q.outside && h("p", "callout", "This would run outside the sandbox."),
      saves && h("p", "muted", "Always saves: ", h("code", "", visible(q.save?.join(", ") ?? ""))),
      q.preview ? [diffView(q.preview), h("details", "", h("summary", "muted", "Arguments"), argsView(q.args))] : argsView(q.args));
    fill(this.buttons, this.answer(q, "Approve", { allow: true }, "primary approve"), saves && this.answer(q, "Always", { allow: true, always: true }), this.answer(q, "Deny", { allow: false }, "deny"));
  }

  /** @param {Question} q */
  drawQuestion(q) {
    fill(this.title, "A question for you", fromSubagent(q));
    fill(this.body, markdown(q.question ?? ""));
    fill(this.buttons, (q.choices ?? []).map((text) => this.answer(q, text, { allow: true, text })), this.answer(q, "Skip", { allow: false }, "quiet"));
  }

  /** @param {number | undefined} plan */
  drawPlan(plan) {
    const modes = [["auto", "Carry it out"], ["ask", "Carry it out, and ask before each change"]].filter(([mode]) => plan && this.server.modes.includes(mode));
    this.node.hidden = !modes.length;
    fill(this.title, "This session is in plan mode");
    fill(this.body);
    fill(this.buttons, modes.map(([mode, label]) => this.choice(label, "/messages", { text: "The plan is accepted. Carry it out.", accept: { plan, mode } })));
  }
}

/** @param {Question} q */
function fromSubagent(q) {
  return q.subagent && h("a", { href: linkTo(q.subagent) }, "from a subagent");
}
