// Rewinding: the plan is shown, and only that plan is carried out.
import { h } from "./dom.js";
import { Refusal, at, newKey, post } from "./api.js";
import { Dialog } from "./dialog.js";
import { count, visible } from "./format.js";

/** @typedef {{step?: number, message?: number, path?: string, undo?: boolean, files?: boolean, conversation?: boolean}} Target */

const listed = 200;

/** @param {PlanItem[]} files */
export function pathsView(files) {
  return files.length > 0 && h("ul", "paths",
    files.slice(0, listed).map((f) => h("li", "", h("span", "muted", f.action ?? "keep"), h("span", "", h("code", "", visible(f.path)), f.reason && ` (${f.reason})`))),
    files.length > listed && h("li", "muted", `and ${count(files.length - listed, "other")}`));
}

/** What a plan does to the files. @param {Plan} plan @returns {Child[]} */
export function filesOfPlan(plan) {
  return [
    pathsView([...(plan.changes ?? []), ...(plan.kept ?? [])]),
    !plan.changes?.length && h("p", "muted", "No file changes."),
    ...(plan.gaps ?? []).map((gap) => h("p", "callout", `Not all can be put back: ${gap}.`)),
  ];
}

/** The messages that go back to the box: the one that was rewound to, and those never sent. @param {Plan} plan */
export function returning(plan) {
  return (plan.messages ?? []).filter((m, i) => i === 0 || m.queued);
}

/** @param {Plan} plan @param {Target} target @returns {Child[]} */
function messagesOfPlan(plan, target) {
  const back = returning(plan);
  const fate = (/** @type {typeof back[0]} */ m) => (m.queued ? "queued" : back.includes(m) ? "prompt" : "later");
  return back.length ? [
    h("p", "", back.length === plan.messages?.length || target.undo ? "This returns to the message box:" : "These leave the conversation. The first, and any that is queued, return to the message box:"),
    h("ul", "paths", plan.messages?.slice(0, listed).map((m) => h("li", "", h("span", "muted", fate(m)), h("span", "preview", m.text.slice(0, 300) || "(attachments)")))),
  ] : [];
}

/** @param {Target} target @param {(target: Target) => void} choose */
function scopes(target, choose) {
  const now = target.files ? "files" : target.conversation ? "conversation" : "";
  const options = [["", "Files and conversation"], ["conversation", "Only the conversation"], ["files", "Only the files"]];
  /** @type {HTMLSelectElement} */
  const select = h("select", { "aria-label": "What goes back", onchange: () => choose({ ...target, files: select.value === "files", conversation: select.value === "conversation" }) },
    options.map(([value, label]) => h("option", { value, selected: value === now }, label)));
  return select;
}

/**
 * Asks, and returns the plan that was carried out, if one was.
 * @param {string} id
 * @param {Target} first
 * @returns {Promise<Plan | undefined>}
 */
export async function rewind(id, first) {
  if (Dialog.isOpen) return;
  const action = first.undo ? "Undo" : first.path ? "Take back" : "Rewind";
  const dialog = new Dialog(first.undo ? "Undo the last rewind?" : first.path ? "Take this file back?" : "Rewind?");
  /** @type {Promise<Plan | undefined> | undefined} */
  let result;
  let latest = first;
  const choices = (/** @type {Target} */ target) => !target.path && !target.undo && scopes(target, compare);

  /** @param {Target} target */
  function compare(target) {
    latest = target;
    dialog.show(choices(target), h("p", "muted", "Comparing…"));
    post(at(id, "/rewind"), { ...target, dry_run: true }).then((plan) => latest === target && show(target, plan), (error) => dialog.show(choices(target), h("p", "callout", error.message)));
  }

  /** @param {Target} target @param {Plan} plan */
  function show(target, plan, changed = false) {
    const what = target.path ? "It goes" : !plan.files ? "The conversation goes" : plan.conversation ? "Files and conversation go" : "The files go";
    const acts = plan.conversation || !!plan.changes?.length;
    dialog.show(changed && h("p", { class: "callout", role: "alert" }, "Nothing was done, since the session or its files have changed. This is the new plan."),
      choices(target), acts && h("p", "", `${what} back to ${plan.point}. That can be undone.`), plan.files && filesOfPlan(plan), messagesOfPlan(plan, target));
    const key = newKey();
    if (acts) dialog.offer(action, () => carryOut(target, plan, key));
  }

  /** @param {Target} target @param {Plan} plan @param {string} key */
  async function carryOut(target, plan, key) {
    const sent = post(at(id, "/rewind"), { ...target, plan: plan.id }, key);
    result = sent.catch(() => undefined);
    try {
      await sent;
      dialog.close();
    } catch (error) {
      if (!(error instanceof Refusal && error.plan)) throw error;
      show(target, error.plan, true);
    }
  }

  compare(first);
  await dialog.closed;
  return result;
}
