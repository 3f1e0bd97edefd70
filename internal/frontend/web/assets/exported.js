// The inspector of an exported file, which holds its own data.
import { badge, fill, h } from "./dom.js";
import { Inspector } from "./inspector.js";
import { patternFor } from "./reader.js";

/** @type {{overview: Overview, call: string, items: Item[]}[]} */
const records = [];
for (const line of (document.getElementById("data")?.textContent ?? "").trim().split("\n")) {
  const value = JSON.parse(line);
  if (value.overview) records.push({ ...value, items: [] });
  else records.at(-1)?.items.push(value);
}
const recordOf = (/** @type {string} */ id) => records.find((r) => r.overview.session === id) ?? records[0];

/** @param {string} id @returns {Subagent[]} */
function subagentsOf(id) {
  return records.filter((r) => r.overview.parent === id).flatMap(({ overview: { session, title, status, total }, call }) =>
    [{ session, parent: id, call, title, status, steps: total.split?.steps?.steps ?? 0 }, ...subagentsOf(session)]);
}

/** An item with only the first line that a pattern finds, as the server gives it. @param {Item} item @param {RegExp} pattern */
function foundIn(item, pattern) {
  for (const piece of item.pieces) {
    const index = piece.text.search(pattern);
    if (index < 0) continue;
    const lines = piece.text.slice(0, index).split("\n");
    const lead = lines.at(-1) ?? "";
    const text = (lead.length > 40 ? `…${lead.slice(-40)}` : lead) + piece.text.slice(index, index + 160).split("\n")[0];
    return [{ ...item, pieces: [{ ...piece, text, line: lines.length }] }];
  }
  return [];
}

/** @param {string} id @param {(stay: Stay) => boolean} wanted */
const itemsWith = async (id, wanted) => recordOf(id).items.filter((item) => item.stays?.some(wanted));

/** @type {Source} */
const file = {
  overview: async (id, after) => (after ? null : { ...recordOf(id).overview, subagents: subagentsOf(id) }),
  itemsAt: (id, seq) => itemsWith(id, (stay) => stay.since <= seq && seq < (stay.until ?? Infinity)),
  leftBy: (id, seq) => itemsWith(id, (stay) => stay.until === seq),
  item: async (id, name) => recordOf(id).items.find((item) => item.id === name) ?? Promise.reject(new Error(`there is no item ${name}`)),
  find: async (id, text) => {
    const pattern = patternFor(text);
    return recordOf(id).items.flatMap((item) => foundIn(item, pattern));
  },
  link: (id, step) => `#${records.indexOf(recordOf(id))}${step ? `/${step}` : ""}`,
};

/** @type {Inspector | undefined} */
let shownInspector;

/** @param {Overview} overview */
function showSession({ session, title, status, parent, fork_of }) {
  const inspector = new Inspector(file, session);
  document.title = `${title || session} · hame`;
  fill(document.body,
    h("header", "exported", h("h1", "", title || session),
      h("p", "muted", badge(status), ` ${session}${fork_of ? `, a fork of ${fork_of}` : ""} `, parent && h("a", { href: file.link(parent) }, "Back to its parent"))),
    h("main", "", inspector.node));
  return inspector;
}

function followAddress() {
  const [index, step] = location.hash.slice(1).split("/").map(Number);
  const { overview } = records[index] ?? records[0];
  if (shownInspector?.overview.session !== overview.session) shownInspector = showSession(overview);
  shownInspector.open(step);
}

addEventListener("hashchange", followAddress);
followAddress();
