// A session's copy of the project: its files, and the buttons that act on it.
import { button, showError } from "./dom.js";
import { apply, branch, discard } from "./apply.js";

/** Its changes as a list of diffs shows them. @param {Copy} copy @returns {FileDiff[]} */
export function filesOfCopy(copy) {
  return copy.changes.map((f) => (f.ignored ? { ...f, status: `${f.status}, ignored by git` } : f));
}

/** Whether a server lets the page change the user's files. @param {ServerInfo} server */
export function mayApply(server) {
  return server.worktrees && server.modes.length > 1;
}

/**
 * @param {string} id
 * @param {Copy} copy
 * @param {(news: string | undefined) => void} done is called when a dialog closes, with what it did
 * @param {() => Child} [warning] is shown before an apply
 */
export function copyButtons(id, copy, done, warning) {
  const act = (/** @type {string} */ label, /** @type {() => Promise<string | undefined>} */ ask, kind = "") => button(label, () => ask().then(done, showError), kind);
  const hasWork = copy.changes.length > 0 || copy.unapplied > 0;
  return [
    hasWork && act("Apply", () => apply(id, { warning: warning?.() }), "primary"),
    hasWork && copy.branch && act("As a branch", () => branch(id, copy)),
    copy.applied && act("Undo", () => apply(id, { undo: true })),
    act("Discard", () => discard(id), "quiet deny"),
  ];
}
