import { button, fill, h, showError } from "./dom.js";
import { Guard } from "./guard.js";

/** A modal dialog. Its action is guarded, and the focus starts on the way out. */
export class Dialog {
  body = h("div", "body");
  buttons = h("fieldset", "actions");
  guard = new Guard(this.buttons);
  ended = new AbortController();
  busy = false;

  /** @param {string} title */
  constructor(title) {
    this.leave = h("button", { type: "button", autofocus: true, onclick: () => this.close() }, "Close");
    this.node = h("dialog", { class: "dialog", "aria-label": title, onclose: () => this.close() }, h("h2", "", title), this.body, h("div", "actions", this.leave, this.buttons));
    this.closed = new Promise((resolve) => this.ended.signal.addEventListener("abort", resolve));
    this.guard.watch(this.ended.signal);
    addEventListener("hashchange", () => this.close(), { signal: this.ended.signal });
    document.body.append(this.node);
    this.node.showModal();
  }

  static get isOpen() {
    return !!document.querySelector("dialog");
  }

  /** @param {Children[]} body */
  show(...body) {
    fill(this.body, ...body);
    this.offer();
  }

  /** Sets the action, or with no label takes it away. @param {string} [label] @param {() => Promise<unknown>} [act] */
  offer(label, act, kind = "primary") {
    fill(this.leave, label ? "Cancel" : "Close");
    fill(this.buttons, label && act && button(label, () => this.run(act), kind));
    this.guard.hold();
  }

  /** @param {() => Promise<unknown>} act */
  async run(act) {
    if (this.busy) return;
    this.busy = true;
    this.node.ariaBusy = "true";
    await act().catch((error) => this.fail(error));
    this.node.ariaBusy = null;
    this.busy = false;
  }

  /** @param {unknown} error */
  fail(error) {
    if (!this.node.open) return showError(error);
    this.body.querySelector(".failure")?.remove();
    this.body.append(h("p", { class: "callout failure", role: "alert" }, error instanceof Error ? error.message : String(error)));
    this.guard.hold();
  }

  close() {
    this.node.close();
    this.node.remove();
    this.ended.abort();
  }
}
