// A call, with its arguments and its output.
import { badge, badgeText, fill, h } from "./dom.js";
import { linkTo } from "./api.js";
import { attachmentsView } from "./attachments.js";
import { diffView } from "./diff.js";
import { count, duration, decisionReason, money, subject, visible } from "./format.js";

/** Every argument in full: this is what would run. @param {Args | null} args */
export function argsView(args) {
  return h("dl", "args", Object.entries(args ?? {}).flatMap(([name, value]) => [
    h("dt", "", visible(name)), h("dd", "", visible(typeof value === "string" ? value : JSON.stringify(value, null, 2))),
  ]));
}

/** @param {Part[]} parts */
export function textOf(parts) {
  return parts.filter((p) => p.kind === "text").map((p) => p.text).join("\n");
}

/**
 * @typedef {object} CallState
 * @property {string} tool
 * @property {Args} args
 * @property {string} status
 * @property {string} output what a running call has written
 * @property {Decision} [decision]
 * @property {{parts: Part[] | null, took?: number, details?: {summary?: string, diff?: string, session?: string}}} [end]
 * @property {Attempt} [attempt] the one that the call makes or applies
 * @property {string} [compare] the address of all attempts
 * @property {boolean} [open] as the user left it
 */

/** @type {Record<string, string>} */
const verdicts = { idle: "not begun", cancelled: "stopped" };

/** @param {Attempt} a @param {boolean} checked whether the session is known to have a check */
export function verdictOf(a, checked) {
  const ofCheck = checked && { done: "passed", limit: "not passed" }[a.status];
  return fill(badge(a.status), ofCheck || verdicts[a.status] || badgeText(a.status));
}

/** @param {Attempt} a */
export function testsWarning({ tests }) {
  return !!tests && h("p", "callout tests", h("b", "", "Changed the tests"), ", so read these: ", h("code", "", visible(tests.join(", "))));
}

/** The harness's own calls, which make an attempt and apply the winner. @param {CallState} call @param {Attempt} a */
function attemptView(call, a) {
  const applies = call.tool === "apply";
  const figures = a.steps > 0 && [count(a.changes, "file"), count(a.steps, "step"), a.cost_usd !== null && money(a.cost_usd)];
  const about = applies ? [call.end?.details?.summary] : [a.model, ...(figures || [])];
  const output = textOf(call.end?.parts ?? []).trimEnd();
  /** @type {HTMLDetailsElement} */
  const view = h("details", { class: "call", open: call.open ?? (applies || !!a.tests) },
    h("summary", { onclick: () => (call.open = !view.open) },
      h("b", "", `${applies ? "Apply attempt" : "Attempt"} ${a.number}`), h("code", "", about.filter(Boolean).join(" · ")),
      applies || call.status === "paused" ? badge(call.status) : verdictOf(a, false)),
    !applies && a.tests && h("div", "", testsWarning(a)),
    output && h("pre", { class: "output", tabindex: 0 }, output),
    h("p", "more", a.status !== "idle" && h("a", { href: linkTo(a.session) }, "Its conversation"), h("a", { href: call.compare }, "Compare the attempts")));
  return view;
}

/** @param {CallState} call */
export function callView(call) {
  if (call.attempt) return attemptView(call, call.attempt);
  const details = call.end?.details;
  const took = call.end?.took ?? 0;
  const parts = call.end?.parts ?? [];
  const output = call.end ? textOf(parts) : call.output;
  /** @type {HTMLDetailsElement} */
  const view = h("details", { class: "call", open: call.open ?? (!!details?.diff || (!call.end && !!output)) },
    h("summary", { onclick: () => (call.open = !view.open) },
      h("b", "", call.tool), h("code", "", subject(call.args)),
      took > 1e8 && h("span", "number", duration(took)), badge(call.status)),
    details?.diff ? diffView(String(details.diff)) : [argsView(call.args), output && h("pre", { class: call.end ? "output" : "output live", tabindex: 0 }, call.end && output)],
    attachmentsView(parts.filter((p) => p.data)),
    call.decision && decisionReason(call.decision) && h("p", "muted", decisionReason(call.decision)),
    details?.session && h("p", "", h("a", { href: linkTo(details.session) }, "Open the subagent")));
  return view;
}

/** Updates a running call's output in place. It follows the end, unless the user has scrolled up. @param {Element} pre @param {string} output */
export function showOutput(pre, output) {
  const following = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 24;
  const { scrollTop } = pre;
  fill(pre, output);
  pre.scrollTop = following ? pre.scrollHeight : scrollTop;
}
