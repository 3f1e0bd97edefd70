// The box in which a message is written.
import { button, showError, fill, h } from "./dom.js";

/** @typedef {{text: string, attachments: {name: string, data: string}[], as?: string}} Message */

/** @param {File} file @returns {Promise<{name: string, data: string}>} */
function attachment(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export class Composer {
  text = h("textarea", { id: "message", rows: 2, "aria-label": "Message", placeholder: "What should the agent do?" });
  files = h("input", { type: "file", multiple: true, hidden: true });
  attached = h("span", "muted preview");
  buttons = h("span", "actions");
  /** Whether a run is under way, which a message then steers. */
  underWay = false;
  sending = false;

  /** @param {(message: Message) => Promise<void>} send @param {() => unknown} [stop] */
  constructor(send, stop) {
    this.send = send;
    this.stop = stop;
    this.node = h("div", "composer", this.text, h("div", "line", this.files, button("Attach", () => this.files.click(), "quiet"), this.attached, this.buttons));
    this.files.addEventListener("change", () => fill(this.attached, [...(this.files.files ?? [])].map((f) => f.name).join(", ")));
    this.text.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.submit(event.altKey ? "follow_up" : "steer");
    });
    this.draw();
  }

  /** @param {boolean} underWay */
  show(underWay) {
    if (underWay === this.underWay) return;
    this.underWay = underWay;
    this.text.placeholder = underWay ? "Steer the run, or queue a follow-up" : "Reply to the agent";
    this.draw();
  }

  draw() {
    fill(this.buttons,
      this.underWay && [button("Stop", () => this.stop?.(), "deny stop"), button("Queue", () => this.submit("follow_up"))],
      button(this.underWay ? "Steer" : "Send", () => this.submit("steer"), "primary"));
  }

  /** Either kind starts a run if there is none. The text stays if it is refused. @param {string} as */
  async submit(as) {
    const text = this.text.value;
    if (this.sending || !text.trim()) return;
    this.sending = true;
    try {
      await this.send({ text, as, attachments: await Promise.all([...(this.files.files ?? [])].map(attachment)) });
      if (this.text.value.startsWith(text)) this.text.value = this.text.value.slice(text.length);
      this.files.value = "";
      fill(this.attached);
    } catch (error) {
      showError(error);
    }
    this.sending = false;
  }
}
