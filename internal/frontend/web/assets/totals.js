// A session's one total, as the server counted it, and its split.
import { h } from "./dom.js";
import { sizeOf } from "./chart.js";
import { count, duration, money, sum, tokens } from "./format.js";

const shareNames = { steps: "Steps", summaries: "Summaries", monitor: "Monitor", subagents: "Subagents", other: "Other" };

/** @param {Total} total */
function priceOf(total) {
  return total.cost_usd === null && total.priced_usd > 0 ? `≥ ${money(total.priced_usd)}` : money(total.cost_usd, total.estimated);
}

/** @param {Usage} usage */
function promptOf(usage) {
  return usage.input + usage.cache_read + usage.cache_write;
}

/** @param {Overview} overview */
export function totalCards({ total, steps }) {
  const { usage } = total;
  const last = steps.findLast((s) => !s.discarded);
  const delegated = total.split?.subagents?.steps;
  const inModel = delegated ? `and ${delegated} in subagents` : `${duration(sum(steps.map((s) => s.took ?? 0)))} in the model`;
  const window = last?.window ? `of ${last.window_estimated ? "~" : ""}${tokens(last.window)} tokens` : "tokens";
  const cards = [
    last?.workflow ? ["Steps", steps.length, "of the workflow"] : ["Steps", (total.split?.steps?.steps ?? 0).toLocaleString("en"), inModel],
    ...(last?.workflow ? [] : [["Context", tokens(last ? sizeOf(last) : 0), window]]),
    ["Tokens", tokens(promptOf(usage) + usage.output), `${tokens(usage.output)} out`],
    ["From cache", `${Math.floor((100 * usage.cache_read) / (promptOf(usage) || 1))}%`, count(steps.filter((s) => s.cache_breaks).length, "break")],
    ["Cost", priceOf(total), total.cost_usd !== null ? count(total.requests, "request") : total.priced_usd ? "some prices unknown" : "price unknown"],
  ];
  return cards.map(([name, value, note]) => h("div", "card", h("dt", "", name), h("dd", "value", value), h("dd", "muted", note)));
}

/** @param {string} name @param {Total} total */
function splitRow(name, total) {
  const { input, cache_read, cache_write, output } = total.usage;
  const counts = [total.requests, input, cache_read, cache_write, output].map((n) => h("td", "", n.toLocaleString("en")));
  return h("tr", "", h("th", { scope: "row" }, name), h("td", "", priceOf(total)), counts);
}

/** The shares in one line, and exactly in a table. @param {Overview} overview */
export function totalSplit({ total, inherited }) {
  const shares = Object.entries(shareNames).flatMap(([key, name]) => (total.split?.[key] ? [{ name, share: total.split[key] }] : []));
  const brief = (/** @type {Total} */ share) => (total.priced_usd ? priceOf(share) : `${tokens(promptOf(share.usage) + share.usage.output)} tokens`);
  const columns = ["Cost", "Requests", "Input", "Cache read", "Cache write", "Output"];
  return [
    h("summary", "", h("b", "", "Spent on"), shares.map(({ name, share }) => h("span", "", h("span", "muted", `${name} `), brief(share)))),
    h("div", "wide", h("table", "",
      h("thead", "", h("tr", "", h("td"), columns.map((name) => h("th", { scope: "col" }, name)))),
      h("tbody", "", shares.map(({ name, share }) => splitRow(name, share))),
      h("tfoot", "", splitRow("In all", total), inherited && splitRow("Of that, before the fork", inherited)))),
  ];
}
