// Where a new task runs: in the folder, in a copy of its own, or as several attempts.
import { field, h } from "./dom.js";
import { Mistake } from "./api.js";

/** @param {string} label @param {HTMLInputElement} box */
function tick(label, box) {
  return h("label", "tick", box, label);
}

/** @param {ServerInfo} server */
function checkHint(server) {
  if (server.verify) return "The server sets the check.";
  return server.checks ? "" : "A check runs with no approval, so this server takes none from the page. Start it with --verify, or compare the attempts yourself.";
}

/**
 * Returns the form's part, and what it adds to the request.
 * @param {ServerInfo} server
 * @param {HTMLInputElement} model which with attempts may list several
 */
export function placing(server, model) {
  const copy = h("input", { type: "checkbox", id: "worktree" });
  const several = h("input", { type: "checkbox", id: "several" });
  const number = h("input", { type: "number", id: "attempts", min: 1, max: 20, value: 3 });
  const check = h("input", { id: "check", value: server.verify, disabled: !server.checks, placeholder: server.checks && "npm test", spellcheck: "false" });
  const compare = h("input", { type: "checkbox", id: "compare", checked: server.worktrees && !server.checks && !server.verify });
  const more = h("div", { class: "card", hidden: true },
    h("div", "fields", field("Attempts", number), field("Check that must pass", check)),
    server.worktrees && tick("Compare: let all finish, and apply none", compare),
    h("p", "muted", "Each works in a copy, and all share one budget. Unless you compare, the first that passes is applied. For several models, list them with commas. ", checkHint(server)));
  several.addEventListener("change", () => (more.hidden = !several.checked));
  const canTry = server.worktrees || server.checks || !!server.verify;
  const node = h("div", "placing", h("div", "actions", server.worktrees && tick("In a copy of its own", copy), canTry && tick("Several attempts", several)), more);

  function options() {
    const models = model.value.split(/[\s,]+/).filter(Boolean);
    const common = { model: models[0], worktree: copy.checked || undefined };
    if (!several.checked && models.length > 1) throw new Mistake("Name one model, or choose several attempts.");
    if (!several.checked) return common;
    if (!number.value || !number.checkValidity() || models.length > number.valueAsNumber) throw new Mistake("Give 1 to 20 attempts, and at least as many as there are models.");
    return {
      ...common, attempts: number.valueAsNumber, attempt_models: models.length > 1 ? models : undefined,
      verify: check.value.trim() || undefined, compare: compare.checked || undefined,
    };
  }

  return { node, options };
}
