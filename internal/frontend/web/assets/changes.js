// All that a session changed. A comment on a line goes to the agent, and a file can be taken back.
import { button, coalesce, fill, h, showError } from "./dom.js";
import { at, get, post } from "./api.js";
import { Composer } from "./composer.js";
import { filesView } from "./diff.js";
import { byteLength } from "./draft.js";
import { visible } from "./format.js";
import { rewind } from "./rewind.js";

export class Changes {
  /** The list that is drawn, as JSON. */
  drawn = "";
  news = h("div", { class: "news", role: "status" });
  list = h("div", "", h("p", "muted", "Comparing…"));
  node = h("div", "changes", this.news, this.list);
  refresh = coalesce(() => this.load(), 400);

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  async load() {
    /** @type {FileDiff[] | Error} */
    const files = await get(at(this.id, "/changes")).catch((error) => error);
    // The lines must not move under a comment that is being written.
    if (this.list.querySelector(".composer") || JSON.stringify(files) === this.drawn) return;
    this.drawn = JSON.stringify(files);
    if (files instanceof Error) return void fill(this.list, h("p", "callout", files.message));
    if (!files.length) return void fill(this.list, h("p", "muted empty", "This session has changed no file."));
    const folded = [...this.list.querySelectorAll("details:not([open])")].map((e) => e.getAttribute("data-path"));
    fill(this.list, filesView(files, {
      actions: (file) => !!file.diff && button("Take back", () => this.takeBack(file.path).catch(showError), "quiet"),
      onLine: (file, row, node) => this.comment(file.path, row, node),
    }), h("p", "muted hint", "Choose a line's number to comment on it."));
    for (const section of this.list.querySelectorAll("details")) section.open &&= !folded.includes(section.getAttribute("data-path"));
  }

  /** @param {string} path */
  async takeBack(path) {
    if (!(await rewind(this.id, { path }))?.changes?.length) return;
    const undo = async () => {
      if (await rewind(this.id, { undo: true, path })) fill(this.news);
      this.refresh();
    };
    fill(this.news, h("p", "callout line", h("span", "preview", `${visible(path)} was taken back.`), button("Undo", () => undo().catch(showError))));
    this.refresh();
  }

  /** @param {string} path @param {import("./patch.js").Row} row @param {HTMLElement} node */
  comment(path, row, node) {
    if (node.nextElementSibling?.matches(".comment:has(.composer)")) return node.nextElementSibling.querySelector("textarea")?.focus();
    const place = row.now ? `${path}, line ${row.now}` : `${path}, line ${row.old} of the old version, which you removed`;
    const box = h("div", "comment");
    const quote = `About ${place}:\n> ${row.text.slice(0, 500)}\n\n`;
    const composer = new Composer(`${this.id}/${place}`, (message, key) => {
      const size = byteLength(quote); // An @file in the quoted line is not the user's mention.
      const pasted = [[0, size], ...message.pasted.map((range) => range.map((n) => n + size))];
      return post(at(this.id, "/messages"), { ...message, text: quote + message.text, pasted }, key);
    });
    composer.onSent = (text) => {
      fill(box, h("p", "said", text), h("small", "muted", "Sent to the agent"));
      this.refresh();
    };
    const cancel = () => {
      box.remove();
      this.refresh();
    };
    composer.show({ hint: `Comment on line ${row.now ?? row.old}`, send: "Send to the agent", others: [button("Cancel", cancel, "quiet")] });
    node.after(fill(box, composer.node));
    composer.text.focus();
  }
}
