// The inspector of an exported file, which holds its own data.
import { badge, fill, h } from "./dom.js";
import { Inspector } from "./inspector.js";

/** @type {{summary: Summary, why: {lines: string[]}, steps: Step[], contexts: Record<number, StepContext>}[]} */
const records = JSON.parse(document.getElementById("data")?.textContent ?? "[]");
const recordOf = (/** @type {string} */ id) => records.find((r) => r.summary.session === id) ?? records[0];

/** @type {Source} */
const file = {
  steps: async (id) => recordOf(id).steps,
  context: async (id, step) => recordOf(id).contexts[step],
  subagents: async (id) => records.map((r) => r.summary).filter((s) => s.session !== id && (recordOf(id) === records[0] || s.session.startsWith(id))),
  why: async (id) => recordOf(id).why,
  link: (id) => `#${records.indexOf(recordOf(id))}`,
};

function showRecord() {
  const { summary } = records[Number(location.hash.slice(1))] ?? records[0];
  const inspector = new Inspector(file, summary.session);
  document.title = `${summary.title || summary.session} · hame`;
  fill(document.body,
    h("header", "exported", h("h1", "", summary.title || summary.session),
      h("p", "muted", badge(summary.status), ` ${[summary.session, summary.model].filter(Boolean).join(" · ")} `,
        summary !== records[0].summary && h("a", { href: file.link(summary.parent ?? "") }, "Back to its parent"))),
    h("main", "", inspector.node));
  inspector.refresh();
}

addEventListener("hashchange", showRecord);
showRecord();
