// Calls, diffs, and the questions that wait for a person.
import { badge, button, showError, h } from "./dom.js";
import { linkTo } from "./api.js";
import { duration, decisionReason, subject, visible } from "./format.js";

/** Lines past this many are shown without colour. */
const colouredLines = 3000;

/** @param {string} diff */
function diffView(diff) {
  const lines = visible(diff).trimEnd().split("\n");
  const kind = (/** @type {string} */ line) => (/^(@@|--- |\+\+\+ |diff )/.test(line) ? "hunk" : { "+": "added", "-": "removed" }[line[0]] ?? "");
  return h("pre", { class: "diff", tabindex: 0 }, lines.slice(0, colouredLines).map((line) => h("span", kind(line), `${line}\n`)), lines.slice(colouredLines).join("\n"));
}

/** Every argument in full: this is what would run. @param {Args | null} args */
function argsView(args) {
  return h("dl", "args", Object.entries(args ?? {}).flatMap(([name, value]) => [
    h("dt", "", visible(name)), h("dd", "", visible(typeof value === "string" ? value : JSON.stringify(value, null, 2))),
  ]));
}

/** @param {Part[]} parts */
export function textOf(parts) {
  return parts.filter((p) => p.kind === "text").map((p) => p.text).join("\n");
}

/** @param {Part[]} parts */
export function mediaOf(parts) {
  return parts.filter((p) => p.data).map((p) => (/^image\/(png|jpeg|gif|webp)$/.test(p.media_type ?? "")
    ? h("img", { alt: "An attached image", src: `data:${p.media_type};base64,${p.data}` })
    : h("p", "muted", `Attached: ${p.text ?? p.media_type}`)));
}

/**
 * @typedef {object} CallState
 * @property {string} tool
 * @property {Args} args
 * @property {string} status
 * @property {string} output what a running call has written
 * @property {Decision} [decision]
 * @property {{parts: Part[] | null, took?: number, details?: {summary?: string, diff?: string, session?: string}}} [end]
 * @property {boolean} [open] as the user left it
 */

/** @param {CallState} call */
export function callView(call) {
  const details = call.end?.details;
  const took = call.end?.took ?? 0;
  const parts = call.end?.parts ?? [];
  const output = call.end ? textOf(parts) : call.output;
  /** @type {HTMLDetailsElement} */
  const view = h("details", { class: "call", open: call.open ?? (!!details?.diff || (!call.end && !!output)) },
    h("summary", { onclick: () => (call.open = !view.open) },
      h("b", "", call.tool), h("code", "", subject(call.args)),
      took > 1e8 && h("span", "number", duration(took)), badge(call.status)),
    details?.diff ? diffView(String(details.diff)) : [argsView(call.args), output && h("pre", { tabindex: 0 }, output)],
    mediaOf(parts),
    call.decision && decisionReason(call.decision) && h("p", "muted", decisionReason(call.decision)),
    details?.session && h("p", "", h("a", { href: linkTo(details.session) }, "Open the subagent")));
  return view;
}

/**
 * @param {Question} q
 * @param {boolean} always whether the server lets an answer save its rules
 * @param {(answer: Answer) => Promise<void>} send
 */
export function questionView(q, always, send) {
  const fields = h("fieldset");
  const answer = async (/** @type {Omit<Answer, "id">} */ given) => {
    fields.disabled = true;
    await send({ id: q.id, ...given }).catch(showError);
    fields.disabled = false;
  };
  const hint = q.question ? "Your answer" : "If you deny it, say why (optional)";
  const text = h("input", { placeholder: hint, "aria-label": hint, required: !!q.question });
  fields.append(...(q.question
    ? [...(q.choices ?? []).map((choice) => button(choice, () => answer({ allow: true, text: choice }))),
      text, h("button", "primary", "Answer"), button("Skip", () => answer({ allow: false }), "quiet")]
    : [button("Approve", () => answer({ allow: true }), "primary approve"),
      ...(always && q.save?.length ? [button("Always", () => answer({ allow: true, always: true }))] : []),
      h("button", "deny", "Deny"), text]));
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    answer({ allow: !!q.question, text: text.value });
  };
  return h("form", { class: "question", onsubmit },
    h("h3", "", q.question ? "A question for you" : `Approve ${q.tool}?`, q.subagent && h("a", { href: linkTo(q.subagent) }, "from a subagent")),
    q.question ? h("p", "said", q.question) : [
      h("p", "muted", decisionReason(q)),
      q.outside && h("p", "callout", "This would run outside the sandbox."),
      q.preview ? diffView(q.preview) : argsView(q.args),
      q.preview && h("details", "", h("summary", "muted", "Arguments"), argsView(q.args)),
      always && !!q.save?.length && h("p", "muted", "Always saves: ", h("code", "", visible(q.save.join(", ")))),
    ],
    fields);
}
