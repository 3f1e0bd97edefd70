// The page: signing in, routes and keys.
import { button, showError, fill, h } from "./dom.js";
import { Refusal, get, keepToken, linkTo } from "./api.js";
import { dialog } from "./dialog.js";
import { SessionView } from "./session.js";
import { Sidebar } from "./sidebar.js";
import { newSession, signIn } from "./start.js";

/** @type {ServerInfo | undefined} */ let server;
/** @type {SessionView | undefined} */ let view;
const root = document.documentElement;
const sidebar = new Sidebar(switchTheme, help);
const main = h("main");
/** @type {HTMLElement} */
const frame = h("div", "app", h("div", "top", button("☰ Sessions", () => frame.classList.toggle("listing"), "quiet"), h("span", "brand", "hame")), sidebar.node, main);
sidebar.node.addEventListener("click", ({ target }) => target instanceof Element && target.closest("a") && frame.classList.remove("listing"));

/** @param {string} selector */
function focus(selector) {
  /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus();
}

/** @param {string} name @param {string} selector what to put the focus on */
function go(name, selector) {
  if (!view) return focus(selector);
  history.pushState(null, "", linkTo(view.id, name));
  route();
  focus(selector);
}

/** @type {Record<string, [string, () => unknown]>} */
const keys = {
  n: ["New session", () => (location.hash = "#/")],
  j: ["Next session", () => sidebar.move(1)],
  k: ["Previous session", () => sidebar.move(-1)],
  "/": ["Filter the sessions", () => sidebar.filter.focus()],
  c: ["Conversation, and the message box", () => go("", "#message")],
  a: ["Go to the approval or question", () => go("", ".question button")],
  i: ["Inspector; arrows move between steps", () => go("inspector", ".timeline")],
  t: ["Light or dark", switchTheme],
  "?": ["These keys", help],
};

function help() {
  const typing = [["Enter", "Send, or steer the run"], ["Alt+Enter", "Queue a follow-up"], ["Shift+Enter", "New line"], ["Esc", "Leave a text box"]];
  const rows = [...Object.entries(keys).map(([key, [does]]) => [key, does]), ...typing];
  dialog("Keys", h("dl", "keys", rows.flatMap(([key, does]) => [h("dt", "", h("kbd", "", key)), h("dd", "", does)])));
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("hame-theme", (root.dataset.theme = dark ? "light" : "dark"));
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function route() {
  if (location.hash.startsWith("#token=")) return void enter();
  if (!server) return;
  const [, , encoded = "", name, step] = location.hash.split("/");
  const id = decoded(encoded);
  if (!view || view.id !== id) {
    view?.close();
    view = id ? new SessionView(id, server, sidebar.refresh) : undefined;
    fill(main, view?.node ?? newSession(server));
    if (!view) focus("#message");
  }
  view?.show(name === "inspector", Number(step));
  document.title = id ? `${id} · hame` : "hame";
  sidebar.current = id;
  sidebar.draw();
}

function leave(refused = false) {
  view?.close();
  server = view = undefined;
  fill(document.body, signIn(refused, () => enter(true)));
  focus("#token");
}

async function enter(typed = false) {
  if (location.hash.startsWith("#token=")) {
    keepToken(decoded(location.hash.slice("#token=".length)));
    history.replaceState(null, "", "#/");
  }
  try {
    server = await get("server");
  } catch (error) {
    const refused = error instanceof Refusal && error.status === 401;
    leave(typed && refused);
    return refused || showError(error);
  }
  fill(document.body, frame);
  route();
  sidebar.refresh();
}

addEventListener("keydown", (event) => {
  const field = event.target instanceof HTMLElement && event.target.matches("input, textarea, select") && event.target;
  if (field && event.key === "Escape") field.blur();
  if (field || !server || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key] || document.querySelector("dialog")) return;
  event.preventDefault();
  keys[event.key][1]();
});
addEventListener("hashchange", route);
addEventListener("unauthorised", () => server && leave());
setInterval(() => server && !document.hidden && sidebar.refresh(), 4000);
root.dataset.theme = localStorage.getItem("hame-theme") ?? "";
enter();
