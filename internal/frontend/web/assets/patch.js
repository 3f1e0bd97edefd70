// Reads a unified diff. A hunk is read by its counts, so no line in it passes for a header.

/**
 * @typedef {object} Row
 * @property {"file" | "hunk" | "note" | "added" | "removed" | "same"} kind
 * @property {string} text without its sign
 * @property {number} [old] its line number before the change
 * @property {number} [now] its line number after it
 * @property {[number, number]} [marked] the part of text that differs from its counterpart
 */

const hunkHeader = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
/** @type {Record<string, Row["kind"]>} */
const signs = { "+": "added", "-": "removed", " ": "same" };

/** @param {string} diff */
export function parseDiff(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  /** @type {Row[]} */
  const rows = [];
  /** The next line numbers, and those at which the hunk ends. */
  let at = { old: 0, now: 0, oldEnd: 0, nowEnd: 0 };
  for (let i = 0; i < lines.length; i++) {
    const line = lines[i];
    const kind = signs[line[0]];
    const hunk = hunkHeader.exec(line);
    if (hunk) {
      const [old, olds, now, nows] = hunk.slice(1).map((n) => Number(n ?? 1));
      at = { old, now, oldEnd: old + olds, nowEnd: now + nows };
      if (rows.length && rows.at(-1)?.kind !== "file") rows.push({ kind: "hunk", text: "⋯" });
    } else if (kind && (at.old < at.oldEnd || at.now < at.nowEnd)) {
      rows.push({ kind, text: line.slice(1), old: kind === "added" ? undefined : at.old++, now: kind === "removed" ? undefined : at.now++ });
    } else if (line.startsWith("--- ") && lines[i + 1]?.startsWith("+++ ") && hunkHeader.test(lines[i + 2] ?? "")) {
      rows.push({ kind: "file", text: fileName(line.slice(4), lines[++i].slice(4)) });
    } else if (kind) {
      rows.push({ kind, text: line.slice(1) });
    } else {
      if (!line.startsWith("\\")) at = { old: 0, now: 0, oldEnd: 0, nowEnd: 0 }; // The diff was cut short here.
      if (line && !/^(diff --git |(new|deleted) file mode 100644)/.test(line)) rows.push({ kind: "note", text: line });
    }
  }
  markWords(rows);
  return rows;
}

/** @param {string} from @param {string} to */
function fileName(from, to) {
  const [old, now] = [from, to].map((name) => name.replace(/^("?)[ab]\//, "$1"));
  if (from === "/dev/null") return `${now} (new)`;
  if (to === "/dev/null") return `${old} (deleted)`;
  return old === now ? now : `${old} → ${now}`;
}

/** Pairs each run of removed lines with the added ones that follow. @param {Row[]} rows */
function markWords(rows) {
  for (let i = 0; i < rows.length; ) {
    const removed = i;
    while (rows[i]?.kind === "removed") i++;
    const added = i;
    while (rows[i]?.kind === "added") i++;
    for (let n = 0; n < Math.min(added - removed, i - added); n++) markPair(rows[removed + n], rows[added + n]);
    if (i === removed) i++;
  }
}

/** Marks what lies between the words that two lines begin and end with, unless that is nearly all. @param {Row} old @param {Row} now */
function markPair(old, now) {
  const [a, b] = [old, now].map(({ text }) => text.match(/[\p{L}\p{N}_]+|[^]/gu) ?? []);
  const most = Math.min(a.length, b.length);
  let head = 0;
  while (head < most && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < most && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  const before = a.slice(0, head).join("");
  const after = a.slice(a.length - tail).join("");
  if (4 * (before + after).trim().length < Math.min(old.text.length, now.text.length)) return;
  for (const row of [old, now]) row.marked = [before.length, row.text.length - after.length];
}
