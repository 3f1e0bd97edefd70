// The context of each step, stacked by source.
import { h, svg } from "./dom.js";
import { sum, tokens } from "./format.js";

/** From the bottom of a bar to its top. */
export const sourceNames = {
  system: "System prompt", tools: "Tool definitions", note: "Instructions and notes", summary: "Summary",
  user: "User", reply: "Replies", result: "Tool results",
};

/** @param {Step} step */
export function sizeOf(step) {
  return sum(Object.values(step.sources));
}

export function legend() {
  return h("ul", "legend",
    Object.entries(sourceNames).map(([source, name]) => h("li", "", h("i", `swatch ${source}`), name)),
    h("li", "", h("i", "swatch compaction"), "Compaction"),
    h("li", "", h("i", "swatch break"), "Cache break"));
}

/** A round top for the scale. @param {number} most */
function roundUp(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 10)));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((n) => n * unit >= most) ?? 10);
}

/** The marks above a bar. A narrow one gets small marks, one above the other. @param {number} x @param {number} pitch @param {boolean} compacted @param {boolean} broken */
function barMarks(x, pitch, compacted, broken) {
  const narrow = pitch < 20;
  const size = narrow ? 2.6 : 5;
  const shift = compacted && broken && !narrow ? 6 : 0;
  return [
    ...(compacted ? [svg("path", { class: "compaction", d: `M${x - shift - size} 6h${2 * size}l${-size} ${1.8 * size}z` })] : []),
    ...(broken ? [svg("circle", { class: "break", cx: x + shift, cy: narrow ? 15 : 10, r: 0.8 * size })] : []),
  ];
}

/**
 * Where steps outnumber the room, a bar shows the largest of several, and the marks of all.
 * @param {Step[]} steps
 * @param {number} width
 * @param {(step: number) => void} select
 */
export function chart(steps, width, select) {
  const [left, top, bottom, height] = [42, 22, 178, 200];
  const per = Math.ceil(steps.length / Math.max((width - left) / 5, 1));
  const bars = Math.ceil(steps.length / per);
  const pitch = Math.min((width - left) / bars, 64);
  const scale = roundUp(steps.reduce((most, step) => Math.max(most, sizeOf(step)), 0));
  const y = (/** @type {number} */ n) => bottom - (n / scale) * (bottom - top);
  const picture = svg("svg", { width, height, role: "img", "aria-label": "Tokens in the context at each step, by source" });
  for (const n of [0, scale / 2, scale]) {
    picture.append(svg("line", { class: "grid", x1: left, x2: width, y1: y(n), y2: y(n) }), svg("text", { x: left - 8, y: y(n) + 4, "text-anchor": "end" }, tokens(n)));
  }
  const limit = steps.at(-1)?.window ?? 0;
  if (limit > 0 && limit <= scale) {
    picture.append(svg("line", { class: "window", x1: left, x2: width, y1: y(limit), y2: y(limit) }), svg("text", { x: left + 4, y: y(limit) - 4 }, "window"));
  }
  for (let i = 0; i < bars; i++) {
    const group = steps.slice(i * per, (i + 1) * per);
    const step = group.reduce((a, b) => (sizeOf(b) > sizeOf(a) ? b : a));
    const compacted = group.find((s) => s.compacted);
    const broken = group.find((s) => s.cache_breaks?.length);
    const [x, gap] = [left + i * pitch, Math.max(pitch * 0.14, 0.5)];
    const middle = x + pitch / 2;
    const props = { class: group.every((s) => s.discarded) ? "bar discarded" : "bar", "data-last": group.at(-1)?.step };
    const bar = svg("g", { ...props, onclick: () => select((compacted ?? broken ?? step).step) },
      svg("title", {}, [`Step ${step.step}: ${tokens(sizeOf(step))} tokens`, ...(broken?.cache_breaks ?? [])].join("\n")),
      svg("rect", { class: "lane", x, y: 0, width: pitch, height, rx: Math.min(pitch / 4, 6) }));
    let below = 0;
    for (const source of Object.keys(sourceNames)) {
      const n = step.sources[source] ?? 0;
      below += n;
      if (n) bar.append(svg("rect", { class: source, x: x + gap, y: y(below), width: pitch - 2 * gap, height: bottom - y(n) }));
    }
    bar.append(...barMarks(middle, pitch, !!compacted, !!broken));
    if (i % Math.ceil((steps.length > 99 ? 70 : 36) / pitch) === 0) bar.append(svg("text", { x: middle, y: height - 6, "text-anchor": "middle" }, group[0].step));
    picture.append(bar);
  }
  return picture;
}

/** @param {Element} plot the element that holds the chart @param {number} step */
export function markSelected(plot, step) {
  plot.querySelector(".selected")?.classList.remove("selected");
  [...plot.querySelectorAll(".bar")].find((bar) => Number(bar.getAttribute("data-last")) >= step)?.classList.add("selected");
}
