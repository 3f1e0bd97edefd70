// Bringing a copy's work home, or dropping it. What would happen is shown, and only that is done.
import { field, h } from "./dom.js";
import { Refusal, at, get, linkTo, newKey, post } from "./api.js";
import { Dialog } from "./dialog.js";
import { count, visible } from "./format.js";
import { pathsView } from "./rewind.js";

/** @param {FileDiff[]} files */
function changesView(files) {
  const remark = (/** @type {FileDiff} */ f) => (f.merged ? "merged with your changes" : f.ignored ? "ignored by git" : undefined);
  return pathsView(files.map((f) => ({ path: f.path, action: f.status, reason: remark(f) })));
}

/** @param {string} words */
function alert(words) {
  return h("p", { class: "callout", role: "alert" }, words);
}

/** What the user should know beside the list of files. @param {ApplyReport} report */
function remarksOf({ left, installed, refs }) {
  return [
    left && `Left as you have them: ${left.map((f) => `${f.path} (${f.reason})`).join(", ")}.`,
    installed && `The agent installed or changed packages in ${installed.join(", ")}. Those stay in the copy, so run your installer, or take a patched file from there.`,
    refs && `Its commits are kept as ${refs.join(", ")}.`,
  ].flatMap((words) => (words ? visible(words) : []));
}

/** The files of a branch that hold more than the agent's work. @param {ApplyReport} report */
function mixedOf({ changes }) {
  const paths = changes.filter((f) => f.merged).map((f) => f.path);
  return paths.length ? [visible(`It builds on your uncommitted work in ${paths.join(", ")}, so that is there too.`)] : [];
}

/** Names the conflicts. The agent can resolve those of an apply. @param {Dialog} dialog @param {string} id @param {ApplyReport} report @param {boolean} undo */
function showConflicts(dialog, id, report, undo) {
  dialog.show(alert(undo ? "Nothing was changed: you have edited these since, in the same places." : "Nothing was changed: these conflict with your own changes."),
    pathsView(report.conflicts.map((c) => ({ ...c, action: "conflict" }))),
    !undo && h("p", "muted", "The agent can resolve this. Your changes are then merged into its copy, and your files stay as they are until you apply again."));
  const key = newKey();
  if (undo) return;
  dialog.offer("Have the agent resolve it", async () => {
    await post(at(id, "/resolve"), {}, key);
    dialog.close();
    location.hash = linkTo(id);
  });
}

/**
 * Asks, and says what was done, if anything.
 * @param {string} id
 * @param {object} [options]
 * @param {boolean} [options.undo] takes the last apply back
 * @param {Child} [options.warning]
 * @returns {Promise<string | undefined>}
 */
export async function apply(id, { undo = false, warning } = {}) {
  if (Dialog.isOpen) return;
  const dialog = new Dialog(undo ? "Undo the last apply?" : "Apply to your files?");
  /** @type {Promise<string | undefined> | undefined} */
  let result;

  /** @param {unknown} error */
  function refused(error) {
    if (!(error instanceof Refusal && error.report)) throw error;
    if (error.code === "conflict") showConflicts(dialog, id, error.report, undo);
    else show(error.report, true);
  }

  /** @param {ApplyReport} report */
  function show(report, changed = false) {
    const acts = undo || report.changes.length > 0;
    const what = undo ? "Your later edits stay, and the work is still in the copy. This changes " : "That can be undone. It changes ";
    dialog.show(changed && alert("Nothing was done, since the files have changed. This is the new plan."), warning,
      report.branch ? h("p", "", `The branch ${report.branch} goes back to what it was. The work is still in the copy.`)
        : acts ? h("p", "", what, count(report.changes.length, "file"), " in ", h("code", "", report.into), ".")
          : h("p", "", "No file of yours would change."),
      changesView(report.changes), remarksOf(report).map((words) => h("p", "muted", words)));
    const key = newKey();
    dialog.offer(undo ? "Undo" : acts ? "Apply" : "Mark as applied", () => {
      const sent = post(at(id, "/apply"), { undo, plan: report.plan }, key);
      result = sent.then((done) => (undo ? "Taken back. The work is still in the copy." : [`Applied ${count(done.changes.length, "file")}.`, ...remarksOf(done)].join(" ")), () => undefined);
      return sent.then(() => dialog.close(), refused);
    });
  }

  dialog.show(h("p", "muted", "Comparing…"));
  post(at(id, "/apply"), { undo, dry_run: true }).then(show, refused).catch((error) => dialog.show(alert(error.message)));
  await dialog.closed;
  return result;
}

/** @param {string} id @param {Copy} copy @returns {Promise<string | undefined>} */
export async function branch(id, copy) {
  if (Dialog.isOpen) return;
  const dialog = new Dialog("Apply as a branch?");
  const name = h("input", { value: copy.branch, spellcheck: "false", oninput: () => offer() });
  /** @type {Promise<string | undefined> | undefined} */
  let result;

  function offer() {
    const key = newKey();
    dialog.offer("Make the branch", async () => {
      const sent = post(at(id, "/apply"), { branch: true, branch_name: name.value.trim() || undefined }, key);
      const outcome = (/** @type {ApplyReport} */ r) => [r.applied ? `The work is on the branch ${r.branch}.` : "There was nothing new for a branch.", ...mixedOf(r), ...remarksOf(r)].join(" ");
      result = sent.then(outcome, () => undefined);
      await sent.then(() => dialog.close(), (error) => (error instanceof Refusal && error.report ? showConflicts(dialog, id, error.report, false) : Promise.reject(error)));
    });
  }

  dialog.show(h("p", "", "Your files stay as they are. The branch gets the agent's commits, and one more with these:"),
    changesView(copy.changes.filter((f) => !f.ignored)), field("Branch", name));
  offer();
  await dialog.closed;
  return result;
}

/** What deleting a copy costs. @param {Copy} copy */
function lossOf({ changes, unapplied, applied }) {
  const words = !unapplied ? "It holds no work that is not also in your project."
    : changes.length ? `${count(unapplied, "change")} of these cannot be had back, nor can the agent's commits:`
      : "The agent's commits there cannot be had back.";
  const all = unapplied === changes.length && unapplied > 0;
  return [
    h("p", unapplied ? "callout" : "", all ? "These changes cannot be had back, nor can any commits of the agent's:" : words),
    unapplied > 0 && changesView(changes),
    applied && h("p", "muted", "What was applied stays, and can no longer be undone here."),
  ];
}

/** @param {string} id @returns {Promise<string | undefined>} */
export async function discard(id) {
  if (Dialog.isOpen) return;
  const dialog = new Dialog("Discard this copy?");
  /** @type {Promise<string | undefined> | undefined} */
  let result;

  async function look(changed = false) {
    /** @type {Copy} */
    const copy = await get(at(id, "/worktree"));
    const key = newKey();
    dialog.show(changed && alert("Nothing was deleted, since the copy has changed. This is what it holds now."),
      h("p", "", "This deletes ", h("code", "", copy.dir), ". The conversation stays."), lossOf(copy));
    dialog.offer("Discard", () => {
      const sent = post(at(id, "/discard"), { plan: copy.plan }, key);
      result = sent.then(() => "The copy was deleted.", () => undefined);
      return sent.then(() => dialog.close(), (error) => (error instanceof Refusal && error.code === "changed" ? look(true) : Promise.reject(error)));
    }, "primary destroys");
  }

  dialog.show(h("p", "muted", "Comparing…"));
  look().catch((error) => dialog.show(alert(error.message)));
  await dialog.closed;
  return result;
}
