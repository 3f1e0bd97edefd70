// A call, with its arguments and its output.
import { badge, fill, h } from "./dom.js";
import { linkTo } from "./api.js";
import { attachmentsView } from "./attachments.js";
import { diffView } from "./diff.js";
import { duration, decisionReason, subject, visible } from "./format.js";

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
