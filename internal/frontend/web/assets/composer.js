// The box in which a message is written. Its text stays until the server is known to have it.
import { button, fill, h } from "./dom.js";
import { Refusal, lost, newKey } from "./api.js";
import { encode, filesOf, maxAttached, wordsOf } from "./attachments.js";
import { Draft } from "./draft.js";

/** @typedef {{hint: string, send: string, queue?: boolean, others?: Child[]}} Purpose */

const unconfirmed = "The server has not confirmed this. Send it again: it will not arrive twice.";

export class Composer {
  text = h("textarea", { rows: 1, "aria-label": "Message" });
  picker = h("input", { type: "file", multiple: true, hidden: true });
  chips = h("div", "chips");
  problem = h("p", { class: "callout", role: "alert", hidden: true });
  buttons = h("span", "actions");
  /** The attempt that is under way. @type {import("./draft.js").Attempt | undefined} */ sending;
  /** The files of the attempt. @type {File[]} */ sentFiles = [];
  /** Is called once the text has left the box. @type {(text: string) => void} */ onSent = () => {};

  /** @param {string} name of the draft @param {(message: Message, key: string) => Promise<unknown>} send */
  constructor(name, send) {
    this.send = send;
    this.draft = new Draft(name);
    this.node = h("div", { class: "composer", ondragover: (event) => event.preventDefault(), ondrop: (event) => this.take(event, event.dataTransfer) },
      this.problem, this.chips, this.text, h("div", "line", this.picker, button("Attach", () => this.picker.click(), "quiet"), this.buttons));
    this.picker.addEventListener("change", () => {
      this.attach([...(this.picker.files ?? [])]);
      this.picker.value = "";
    });
    this.text.addEventListener("paste", (event) => event.clipboardData?.getData("text") || this.take(event, event.clipboardData));
    this.text.addEventListener("input", (event) => this.write(this.text.value, /^insertFrom/.test(/** @type {InputEvent} */ (event).inputType)));
    this.text.addEventListener("keydown", (event) => {
      // A phone has no Shift+Enter, so there Enter makes a new line.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
      event.preventDefault();
      if (!event.repeat) this.submit(event.altKey ? "follow_up" : "steer");
    });
    this.write(this.draft.text);
    this.attach([]);
    this.warn(this.draft.attempt ? unconfirmed : "");
  }

  /** @param {Purpose} purpose */
  show({ hint, send, queue, others }) {
    this.text.placeholder = hint;
    fill(this.buttons, others, queue && button("Queue", () => this.submit("follow_up")), button(send, () => this.submit("steer"), "primary"));
  }

  /** @param {string} text */
  write(text, pasted = false) {
    if (this.text.value !== text) this.text.value = text;
    this.draft.edit(text, pasted);
    this.text.rows = Math.min(text.split("\n", 12).length, 12); // For browsers without field-sizing.
  }

  /** Puts a message back, before whatever is being written. @param {Part[]} parts @param {number[][]} [pasted] in bytes */
  restore(parts, pasted = []) {
    const text = wordsOf(parts);
    const bytes = new TextEncoder().encode(text);
    this.draft.prepend(text && this.text.value ? `${text}\n\n` : text, pasted.map((range) => range.map((at) => new TextDecoder().decode(bytes.subarray(0, at)).length)));
    this.write(this.draft.text);
    this.attach(filesOf(parts));
    this.text.focus();
  }

  /** @param {Event} event @param {DataTransfer | null} transfer */
  take(event, transfer) {
    if (!transfer?.files.length) return;
    event.preventDefault();
    this.attach([...transfer.files]);
  }

  /** @param {File[]} added @param {File[]} [removed] */
  attach(added, removed = []) {
    this.draft.files = [...this.draft.files.filter((file) => !removed.includes(file)), ...added];
    fill(this.chips, this.draft.files.map((file) => h("span", "chip", h("span", "preview", file.name),
      h("button", { type: "button", class: "quiet", "aria-label": `Remove ${file.name}`, onclick: () => this.attach([], [file]) }, "×"))));
  }

  /** @param {string} words */
  warn(words) {
    fill(this.problem, words).hidden = !words;
  }

  /**
   * Either kind starts a run if there is none. While the outcome of a sending is unknown,
   * the next has the same key, even if the text was changed.
   * @param {string} as
   */
  async submit(as) {
    const { text, files, pastedBytes: pasted, attempt: earlier } = this.draft;
    if (this.sending || (!text.trim() && !files.length)) return;
    if (files.reduce((size, file) => size + file.size, 0) > maxAttached) return this.warn(`The files together may have ${maxAttached >> 20} MiB at most. Remove one, or name it in the message.`);
    const attempt = earlier ?? { key: newKey(), text };
    this.markSending(attempt);
    this.draft.attempt = attempt;
    this.draft.save();
    this.sentFiles = files;
    try {
      await this.send({ text, as, pasted, attachments: await Promise.all(files.map(encode)) }, attempt.key);
      this.settle(attempt, text);
    } catch (error) {
      this.fail(attempt, error, !!earlier);
    }
    if (this.sending === attempt) this.markSending(undefined);
  }

  /** @param {import("./draft.js").Attempt | undefined} attempt */
  markSending(attempt) {
    this.sending = attempt;
    this.node.ariaBusy = attempt ? "true" : null;
  }

  /** @param {import("./draft.js").Attempt} attempt @param {unknown} error @param {boolean} repeated */
  fail(attempt, error, repeated) {
    if (this.draft.attempt !== attempt) return; // The stream has shown it meanwhile.
    if (error instanceof Refusal && error.code === "key_reused") {
      this.settle(attempt, attempt.text);
      if (this.text.value.trim()) this.warn("Your first version had arrived. What is left here has not been sent.");
    } else if (lost(error)) {
      this.warn(unconfirmed);
    } else {
      if (!repeated) this.draft.attempt = undefined;
      this.draft.save();
      this.warn(/** @type {Error} */ (error).message);
    }
  }

  /** The session's log has just got a message with this text. @param {string} text */
  arrived(text) {
    if (this.draft.attempt?.text.trim() === text.trim()) this.settle(this.draft.attempt, this.draft.attempt.text);
  }

  /** Takes what was sent out of the box, and leaves what was typed since. @param {import("./draft.js").Attempt} attempt @param {string} text */
  settle(attempt, text) {
    if (this.draft.attempt !== attempt) return;
    this.draft.attempt = undefined;
    this.markSending(undefined);
    const now = this.text.value;
    this.write(now.startsWith(text) ? now.slice(text.length) : now);
    this.attach([], this.sentFiles);
    this.warn("");
    this.onSent(text);
  }

  /** Keeps up with other tabs, so that what was sent there is not sent again here. @param {AbortSignal} signal */
  follow(signal) {
    addEventListener("storage", ({ key }) => {
      if (key !== this.draft.name || this.sending) return;
      this.draft.load();
      this.text.value = this.draft.text;
    }, { signal });
  }
}
