// All that a session changed. A comment on a line goes to the agent, and a file can be taken back.
// For a session in a copy, it is what an apply would bring.
import { button, coalesce, fill, h, showError } from "./dom.js";
import { Refusal, at, get, post } from "./api.js";
import { Composer } from "./composer.js";
import { copyButtons, filesOfCopy, mayApply } from "./copy.js";
import { filesView } from "./diff.js";
import { byteLength } from "./draft.js";
import { visible } from "./format.js";
import { rewind } from "./rewind.js";

export class Changes {
  /** The list that is drawn, as JSON. */
  drawn = "";
  aboutDrawn = "";
  news = h("div", { class: "news", role: "status" });
  list = h("div", "", h("p", "muted", "Comparing…"));
  about = h("div", "about-copy");
  /** @type {Standing | undefined} */ standing;
  node = h("div", "changes", this.news, this.about, this.list);
  refresh = coalesce(() => this.load(), 400);

  /** @param {string} id @param {ServerInfo} server @param {() => void} changed */
  constructor(id, server, changed) {
    this.id = id;
    this.server = server;
    this.changed = changed;
  }

  /** @param {Copy | Error} copy @param {boolean} working */
  drawCopy(copy, working) {
    const now = JSON.stringify([copy instanceof Error || copy.plan, working]);
    if (now === this.aboutDrawn) return;
    this.aboutDrawn = now;
    if (copy instanceof Error) return void fill(this.about);
    const done = (/** @type {string | undefined} */ news) => {
      if (news) fill(this.news, h("p", "callout", news));
      this.refresh();
      this.changed();
    };
    const buttons = !mayApply(this.server) ? h("span", "muted", "A server in plan mode applies nothing.")
      : working ? h("span", "muted", "It can be applied once the run stops.") : copyButtons(this.id, copy, done);
    fill(this.about, h("div", "card in-copy", h("p", "", `In a copy of ${copy.into}`, h("code", "", copy.dir)), h("div", "actions", buttons)));
  }

  /** @param {Standing} standing @returns {Promise<{files: FileDiff[] | Error, none: string}>} */
  async read(standing) {
    if (!standing.original || !this.server.worktrees) {
      return { files: await get(at(this.id, "/changes")).catch((error) => error), none: "This session has changed no file." };
    }
    /** @type {Copy | Error} */
    const copy = await get(at(this.id, "/worktree")).catch((error) => error);
    this.drawCopy(copy, standing.status === "running");
    if (copy instanceof Refusal && copy.code === "unusable") return { files: [], none: "Its copy has been removed. A further prompt gets a new one." };
    if (copy instanceof Error) return { files: copy, none: "" };
    return { files: filesOfCopy(copy), none: copy.applied ? "All its changes have been applied." : "It has changed no file in its copy." };
  }

  async load() {
    if (!this.standing) return;
    const { files, none } = await this.read(this.standing);
    const now = JSON.stringify([files, none]);
    // The lines must not move under a comment that is being written.
    if (this.list.querySelector(".composer") || now === this.drawn) return;
    this.drawn = now;
    if (files instanceof Error) return void fill(this.list, h("p", "callout", files.message));
    if (!files.length) return void fill(this.list, h("p", "muted empty", none));
    const folded = [...this.list.querySelectorAll("details:not([open])")].map((e) => e.getAttribute("data-path"));
    fill(this.list, filesView(files, {
      actions: (file) => !!file.diff && !this.standing?.parent && button("Take back", () => this.takeBack(file.path).catch(showError), "quiet"),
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
