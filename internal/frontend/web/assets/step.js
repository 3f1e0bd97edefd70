// One step: what was decided, what went in, and what was left out.
import { badge, button, h } from "./dom.js";
import { sizeOf, sourceNames } from "./chart.js";
import { count, decisionReason, duration, money, sum, tokens, visible } from "./format.js";
import { fillLater, growingList, itemList } from "./items.js";
import { leadsTo, rewindEffect } from "./timeline.js";

/** @param {string} title @param {Children[]} children */
function stepPart(title, ...children) {
  return h("section", "part", h("h4", "", title), ...children);
}

/** A fold whose content is made when it is first opened. @param {string} kind @param {Child[]} summary @param {() => Promise<Children>} load */
function lazyFold(kind, summary, load) {
  const content = h("div", "content");
  const fold = h("details", `fold ${kind}`, h("summary", "", summary), content);
  fold.addEventListener("toggle", () => fillLater(content, load), { once: true });
  return fold;
}

/** @param {Inspection} at @param {Step} step @param {Item[]} items */
function wentIn(at, step, items) {
  const total = sizeOf(step);
  const rows = Object.entries(sourceNames).filter(([source]) => step.sources[source]).map(([source, name]) => {
    const share = h("i", `swatch ${source}`);
    share.style.width = `${(100 * step.sources[source]) / total}%`;
    const line = [h("span", "name", name), h("span", "share", share), h("span", "number", tokens(step.sources[source]))];
    return lazyFold("source", line, async () => itemList(at, items.filter((item) => item.source === source)));
  });
  const before = at.overview.steps[step.step - 2]?.seq ?? Infinity;
  const added = items.filter((item) => item.fate !== "masked" && item.stays?.some((stay) => before < stay.since && stay.since <= step.seq));
  return stepPart(`What went in · about ${tokens(total)} tokens`, rows, added.length > 0 && [h("h5", "", "New since the step before"), itemList(at, added)]);
}

/** @param {Inspection} at @param {Exit} exit */
function exitRow(at, exit) {
  const { summary } = exit;
  const what = exit.to ? [rewindEffect(at.overview, exit)] : [`${count(exit.items, "item")} left at step ${exit.step}, by rule `, h("code", "", exit.rule)];
  const line = [badge(exit.to ? "discarded" : exit.fate), h("span", "what", what), h("span", "number", tokens(exit.tokens))];
  return h("li", "", lazyFold("exit", line, async () => [
    exit.reason && h("p", "muted", `Why: ${exit.reason}.`),
    summary && button("Read the summary", () => at.read(summary)),
    itemList(at, await at.source.leftBy(at.overview.session, exit.seq)),
  ]));
}

/** @param {Inspection} at @param {Step} step @param {Item[]} items */
function leftOut(at, step, items) {
  const rewinds = at.overview.exits.filter((exit) => exit.to);
  const exits = at.overview.exits.filter((exit) => exit.items && leadsTo(rewinds, exit.seq, step.seq)).reverse();
  const clipped = items.filter((item) => item.fate === "clipped");
  return stepPart("What was left out",
    exits.length > 0 && growingList(exits, (exit) => exitRow(at, exit), 5),
    clipped.length > 0 && [h("h5", "", "Cut to fit"), itemList(at, clipped)],
    step.hidden && h("p", "", `Middleware hid these tools: ${step.hidden.join(", ")}.`),
    !exits.length && !clipped.length && !step.hidden && h("p", "muted", "Nothing: the model saw the whole history."));
}

/** The parts of a step that need its items. @param {Inspection} at @param {Step} step */
export async function contextView(at, step) {
  const items = await at.source.itemsAt(at.overview.session, step.seq);
  return [wentIn(at, step, items), leftOut(at, step, items)];
}

/** @param {Inspection} at @param {StepCall} call */
function callCard(at, call) {
  const { session, subagents } = at.overview;
  const subagent = subagents.find((s) => s.session === call.subagent) ?? subagents.find((s) => s.parent === session && s.call === call.id);
  const { args_item: args, result_item: result } = call;
  return h("li", call.inner ? "decision inner" : "decision",
    h("div", "line", h("b", "", visible(call.tool)), h("code", "", visible(call.subject ?? "")), badge(call.outcome ?? "open")),
    (call.decisions ?? []).map((d) => h("p", "", badge(d.verdict || "allow"), " ", decisionReason(d), d.outside && " · outside the sandbox")),
    call.result && h("p", "muted", call.result),
    h("div", "actions",
      args && button("Arguments", () => at.read(args, { call: call.id })),
      result && button("Result", () => at.read(result)),
      subagent && h("a", { href: at.source.link(subagent.session) }, "Inspect the subagent"),
      call.subagent && !subagent && h("span", "muted", "The subagent's session was removed."),
      h("span", "number id", call.inner && "inner call ", call.id)));
}

/** @param {Inspection} at @param {Step} step */
export function decisionsView(at, step) {
  const { reply_item: reply } = step;
  return h("section", "part",
    h("div", "line", h("h4", "preview", "What was decided"), reply && button("Whole reply", () => at.read(reply))),
    step.text && h("p", "said", step.text),
    !step.usage && !step.workflow && h("p", "muted", "No reply has come."),
    step.calls && growingList(step.calls, (call) => callCard(at, call)));
}

/** @param {Inspection} at @param {Step} step */
export function stepHeading(at, step) {
  const u = step.usage;
  const facts = [
    step.model, new Date(step.time).toLocaleTimeString(), step.took && duration(step.took),
    u && `${tokens(sum([u.input, u.cache_read, u.cache_write]))} in (${tokens(u.cache_read)} cached), ${tokens(u.output)} out`,
    step.cost_usd !== null && money(step.cost_usd, step.estimated),
    step.inherited && `from ${at.overview.fork_of}, before the fork`,
  ];
  return [
    h("h3", "", h("a", { href: at.source.link(at.overview.session, step.step), title: "The address of this step" }, `Step ${step.step}`)),
    h("p", "muted", facts.filter(Boolean).join(" · ")),
    step.discarded && h("p", "callout", h("b", "", "Discarded: "), "a rewind took this step back, so the model no longer knows of it. Its cost still counts."),
    step.cache_breaks && h("p", "callout", h("b", "", "Cache break: "), step.cache_breaks.join("; "), `. The first ${tokens(step.shared_tokens ?? 0)} tokens are as before.`),
  ];
}
