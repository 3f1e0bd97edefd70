// The views without a session: signing in, and starting one.
import { field, h } from "./dom.js";
import { keepToken, post } from "./api.js";
import { Composer } from "./composer.js";
import { Draft } from "./draft.js";
import { placing } from "./placing.js";

/** @type {Record<string, string>} */
const modeNames = { plan: "Plan: read only", ask: "Ask before each change", auto: "Auto: free in the workspace", full: "Full: no sandbox" };

/** @param {boolean} refused @param {() => void} retry */
export function signIn(refused, retry) {
  const token = h("input", { type: "password", id: "token", required: true, autofocus: true, autocomplete: "off", pattern: "[ -~]+" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    keepToken(token.value.trim());
    retry();
  };
  return h("form", { class: "card sign-in", onsubmit }, h("h1", "brand", "hame"),
    h("p", "muted", "Give the token that ", h("code", "", "hame serve"), " printed, or the one in ", h("code", "", "HAME_TOKEN"), "."),
    refused && h("p", { class: "callout", role: "alert" }, "The server did not accept that token."),
    field("Token", token), h("button", "primary", "Sign in"));
}

/** @param {ServerInfo} server @param {(id: string) => void} open goes to a session at once, so that no key falls in between */
export function newSession(server, open) {
  const dir = h("input", { value: server.dir, list: "roots", spellcheck: "false" });
  const model = h("input", { id: "model", placeholder: server.model || "The server's default", spellcheck: "false" });
  const mode = h("select", { id: "mode" }, h("option", { value: "" }, "The server's default"), server.modes.map((value) => h("option", { value }, modeNames[value])));
  const place = placing(server, model);
  let made = "";
  const composer = new Composer("", async (message, key) => {
    made = (await post("sessions", { message, dir: dir.value, mode: mode.value || undefined, ...place.options() }, key)).session;
  });
  composer.onSent = () => {
    if (!made) return; // An earlier version arrived, and its session is in the list.
    // What was typed while the session was being made belongs to it.
    const draft = new Draft(made);
    draft.prepend(composer.draft.text, composer.draft.pasted);
    draft.save();
    composer.write("");
    open(made);
  };
  composer.text.id = "message";
  composer.show({ hint: "What should the agent do?", send: "Send" });
  return h("div", "start", h("h1", "", "Start a session"),
    h("p", "muted", "Every step is logged, so you can approve, steer, inspect and rewind it."),
    composer.node,
    h("div", "fields", field("Folder", dir), field("Mode", mode), field("Model", model)),
    place.node,
    h("datalist", { id: "roots" }, server.roots.map((value) => h("option", { value }))));
}
