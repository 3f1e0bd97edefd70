// Forking: a fork copies the conversation, so the user chooses what becomes of the files.
import { field, h } from "./dom.js";
import { Refusal, at, linkTo, newKey, post } from "./api.js";
import { Dialog } from "./dialog.js";
import { filesOfPlan } from "./rewind.js";

/**
 * @typedef {object} ForkChoice
 * @property {string} label
 * @property {string} says
 * @property {(key: string) => Promise<Standing>} make makes the fork, once for each key
 */

/**
 * @param {string} id
 * @param {ServerInfo} server
 * @param {number | undefined} step
 * @param {Plan | undefined} plan what would put the files back to before the step
 */
function choicesFor(id, server, step, plan) {
  const make = (/** @type {string} */ key) => post(at(id, "/fork"), { step }, key);
  const shared = "Both sessions work in the same folder, and each sees the other's changes.";
  /** @type {ForkChoice[]} */
  const choices = [{
    label: "Leave the files as they are", make,
    says: step && (!plan || plan.changes?.length) ? `They keep what step ${step} and later ones did, and the fork may do that again. ${shared}` : shared,
  }];
  if (plan?.changes?.length) {
    choices.push({
      label: `Put the files back to before step ${step}`,
      says: "They go back for this session too, since both work in the same folder. That can be undone here.",
      make: (key) => post(at(id, "/rewind"), { step, files: true, plan: plan.id }, key).then(() => make(key)),
    });
  }
  if (server.worktrees) {
    choices.unshift({
      label: "Give it its own copy",
      says: `It gets the files as they ${step ? `were before step ${step}` : "are now"}. Yours stay as they are, until you apply its work.`,
      make: (key) => post(at(id, "/fork"), { step, worktree: true }, key),
    });
  }
  return choices;
}

/** @param {string} id @param {ServerInfo} server @param {number} [step] the fork goes on from before it, or else from the end */
export async function fork(id, server, step) {
  if (Dialog.isOpen) return;
  const dialog = new Dialog(step ? `Fork from before step ${step}?` : "Fork this session?");

  /** @param {Plan | undefined} plan */
  function show(plan, changed = false) {
    const choices = choicesFor(id, server, step, plan);
    const choose = (/** @type {ForkChoice} */ choice) => {
      const key = newKey();
      dialog.offer("Fork", () => choice.make(key).then(
        (made) => (location.hash = linkTo(made.session)),
        (error) => (error instanceof Refusal && error.plan ? show(error.plan, true) : Promise.reject(error))));
    };
    dialog.show(changed && h("p", { class: "callout", role: "alert" }, "Nothing was done, since the files have changed. Choose again."),
      h("p", "", "The fork gets a copy of the conversation."),
      choices.map((choice) => h("label", "choice",
        h("input", { type: "radio", name: "files", checked: choices.length === 1, onchange: () => choose(choice) }), h("b", "", choice.label), h("span", "muted", choice.says))),
      !!plan?.changes?.length && [h("p", "", "Putting them back would:"), ...filesOfPlan(plan)]);
    if (choices.length === 1) choose(choices[0]);
  }

  dialog.show(h("p", "muted", "Comparing…"));
  // A session that works has no plan, and can still be forked.
  show(step ? await post(at(id, "/rewind"), { step, files: true, dry_run: true }).catch(() => undefined) : undefined);
}

/** Forks into a copy and starts there, with another model or a further prompt. @param {string} id @param {number} step @param {string} [usual] the session's model */
export function tryAgain(id, step, usual) {
  if (Dialog.isOpen) return;
  const dialog = new Dialog(`Try again from step ${step}?`);
  const model = h("input", { placeholder: usual ?? "The same", spellcheck: "false" });
  const prompt = h("textarea", { rows: 3, placeholder: "Nothing: it takes the step again" });
  // One key for all edits, so that a fork whose answer was lost is not made twice.
  const key = newKey();
  dialog.show(h("p", "", `A new session starts in its own copy, with the conversation and the files as they were before step ${step}. This one and your files stay as they are.`),
    field("Model, as PROVIDER/ID", model), field("What to tell it first", prompt));
  dialog.offer("Try again", async () => {
    const body = { step, worktree: true, start: true, model: model.value.trim() || undefined, prompt: prompt.value.trim() || undefined };
    location.hash = linkTo((await post(at(id, "/fork"), body, key)).session);
  });
}
