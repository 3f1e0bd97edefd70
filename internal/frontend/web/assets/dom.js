// Elements are built here, from nodes and text. Nothing is ever parsed as markup.

/**
 * @template {Element} E
 * @param {E} element
 * @param {Props} props attributes, and listeners named on…
 * @param {Children[]} children
 */
function applyProps(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children. A false or missing child is left out.
 * @template {Element} E
 * @param {E} element
 * @param {Children[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child || child === 0) element.append(typeof child === "number" ? String(child) : child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Props | string} props a string is the class
 * @param {Children[]} children
 */
export function h(tag, props = {}, ...children) {
  return applyProps(document.createElement(tag), typeof props === "string" ? { class: props || undefined } : props, children);
}

/** @param {string} tag @param {Props} props @param {Children[]} children */
export function svg(tag, props, ...children) {
  return applyProps(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/** What a person reads for a status, outcome, verdict or fate. @param {string} word */
export function badgeText(word) {
  return word === "paused" ? "waiting" : word;
}

/** @param {string} word */
export function badge(word) {
  return h("span", { class: "badge", "data-word": word }, badgeText(word));
}

/** @param {string} label @param {(event: Event) => unknown} onclick */
export function button(label, onclick, kind = "") {
  return h("button", { type: "button", class: kind || undefined, onclick }, label);
}

/** @param {string} name @param {HTMLElement} control */
export function field(name, control) {
  return h("label", "", h("span", "muted", name), control);
}

/** Shows an error for a while. @param {unknown} error */
export function showError(error) {
  const toast = h("div", { class: "toast", role: "alert" }, error instanceof Error ? error.message : String(error));
  document.querySelector(".toast")?.remove();
  document.body.append(toast);
  setTimeout(() => toast.remove(), 8000);
}

/**
 * Returns a function that has work done soon: never twice at once, and with a rest
 * in between that grows with the time it took.
 * @param {() => Promise<void>} work
 */
export function coalesce(work, rest = 150) {
  let wanted = false;
  let busy = false;
  return async () => {
    wanted = true;
    if (busy) return;
    for (busy = true; wanted; ) {
      wanted = false;
      const start = performance.now();
      await work().catch(showError);
      await new Promise((resolve) => setTimeout(resolve, rest + 2 * (performance.now() - start)));
    }
    busy = false;
  };
}
