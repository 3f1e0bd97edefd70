import { h } from "./dom.js";

/**
 * Shows a dialog, and says whether its action was chosen.
 * @param {string} title
 * @param {Children} body
 * @returns {Promise<boolean>}
 */
export function dialog(title, body, action = "") {
  return new Promise((resolve) => {
    const close = (/** @type {boolean} */ chosen) => () => {
      resolve(chosen);
      node.close();
      node.remove();
    };
    const node = h("dialog", { "aria-label": title, onclose: close(false) }, h("h2", "", title), body,
      h("div", "actions", h("button", { onclick: close(false) }, action ? "Cancel" : "Close"), action && h("button", { class: "primary", onclick: close(true) }, action)));
    document.body.append(node);
    node.showModal();
  });
}
