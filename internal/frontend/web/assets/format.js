// Numbers, times and calls in words.

/** @param {number} n */
export function tokens(n) {
  if (n < 1000) return String(Math.round(n));
  return n < 1e6 ? `${+(n / 1e3).toFixed(n < 1e5 ? 1 : 0)}k` : `${+(n / 1e6).toFixed(2)}M`;
}

/**
 * @param {number | null} usd null where the price is unknown
 * @param {boolean} [estimated]
 */
export function money(usd, estimated) {
  return usd === null ? "–" : `${estimated ? "~" : ""}$${usd.toFixed(usd < 1 ? 4 : 2)}`;
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  const s = nanoseconds / 1e9;
  if (s < 1) return `${Math.round(s * 1000)} ms`;
  return s < 90 ? `${s.toFixed(1)} s` : `${Math.round(s / 60)} min`;
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes} min`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h` : new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric" });
}

/** @param {number} n @param {string} noun */
export function count(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number[]} numbers */
export function sum(numbers) {
  return numbers.reduce((a, b) => a + b, 0);
}

/** Spells out the characters that could hide or reorder what a person approves. @param {string} text */
export function visible(text) {
  return text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);
}

/** The argument that says most about a call. @param {Args | null} args */
export function subject(args) {
  const names = ["command", "pattern", "path", "url", "query", "question", "prompt", "name"];
  const value = names.map((name) => args?.[name]).find((v) => typeof v === "string");
  const longest = 300;
  const line = String(value ?? (Object.keys(args ?? {}).length ? JSON.stringify(args) : "")).replace(/[ \t]+/g, " ");
  return visible(line.length > longest ? `${line.slice(0, longest)}…` : line);
}

/** @param {Decision} decision */
export function decisionReason({ reason, rule, source }) {
  if (rule && reason?.includes(`rule ${rule}`)) return reason;
  return [reason, rule && `rule: ${rule}${source ? ` (${source})` : ""}`].filter(Boolean).join(" · ");
}
