// The page: signing in, routes and keys.
import { button, showError, fill, h } from "./dom.js";
import { Refusal, get, keepToken, linkTo, shareToken } from "./api.js";
import { Dialog } from "./dialog.js";
import { SessionView } from "./session.js";
import { Sidebar } from "./sidebar.js";
import { newSession, signIn } from "./start.js";

/** @type {ServerInfo | undefined} */ let server;
/** @type {SessionView | undefined} */ let view;
const root = document.documentElement;
const sidebar = new Sidebar(switchTheme, help);
const main = h("main");
/** @type {HTMLElement} */
const frame = h("div", "app", h("div", "top", button("☰ Sessions", () => frame.classList.toggle("listing"), "quiet"), sidebar.waiting, h("span", "brand", "hame")), sidebar.node, main);
frame.addEventListener("click", ({ target }) => target instanceof Element && target.closest("a") && frame.classList.remove("listing"));

/** @param {string} selector */
function focus(selector) {
  /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus();
}

/** @param {string} name @param {string} selector what to put the focus on */
function go(name, selector) {
  if (view) open(view.id, name);
  focus(selector);
}

/** @param {string} id */
function open(id, name = "") {
  history.pushState(null, "", linkTo(id, name));
  route();
}

/** @type {Record<string, [string, () => unknown]>} */
const keys = {
  n: ["New session", () => (location.hash = "#/")],
  j: ["Next session", () => sidebar.move(1)],
  k: ["Previous session", () => sidebar.move(-1)],
  "/": ["Filter the sessions", () => sidebar.filter.focus()],
  c: ["Conversation, and the message box", () => go("", "#message")],
  a: ["The approval or question; Tab reaches its buttons", () => go("", ".question")],
  r: ["Review the changes", () => go("changes", ".changes .diff")],
  i: ["Inspector; arrows move between steps", () => go("inspector", ".timeline")],
  f: ["Find a text in the context", () => go("inspector", ".find input")],
  t: ["Light or dark", switchTheme],
  "?": ["These keys", help],
};

function help() {
  const typing = [["Enter", "Send, steer the run, or answer"], ["Alt+Enter", "Queue a follow-up"], ["Shift+Enter", "New line"], ["Esc", "Leave a text box"]];
  const rows = [...Object.entries(keys).map(([key, [does]]) => [key === "?" ? key : `Alt+${key.toUpperCase()}`, does]), ...typing];
  new Dialog("Keys").show(h("dl", "keys", rows.flatMap(([key, does]) => [h("dt", "", h("kbd", "", key)), h("dd", "", does)])),
    h("p", "muted", "Where there is no message box, these need no Alt."));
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
    fill(main, view?.node ?? newSession(server, open));
    // On a phone the focus would bring up a keyboard that hides the conversation.
    if (!view || !matchMedia("(pointer: coarse)").matches) focus("#message");
  }
  view?.show(name, Number(step));
  sidebar.current = id;
  sidebar.draw();
  sidebar.onListed();
}

/** A hidden tab looks less often, and only so that its title and notifications can tell of a question. */
function keepListing() {
  if (server) sidebar.refresh();
  setTimeout(keepListing, document.hidden ? 10_000 : 4000);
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

/** Where there is a message box, typing goes into it, and a shortcut needs Alt. @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const inField = target.matches("input, textarea, select");
  if (inField && event.key === "Escape") target.blur();
  if (!server || event.ctrlKey || event.metaKey || Dialog.isOpen) return;
  const box = document.getElementById("message");
  const typing = inField || (!!box?.checkVisibility() && event.key !== "?");
  // With Option, a Mac gives another character, which in a field is text.
  const name = event.altKey && !inField ? event.code.replace(/^Key/, "").replace("Slash", "/").toLowerCase() : event.key;
  if (keys[name] && (event.altKey || !typing)) {
    event.preventDefault();
    keys[name][1]();
  } else if (typing && !inField && /^(\S|Dead|Process)$/u.test(event.key)) {
    box?.focus();
  }
}

addEventListener("keydown", onKey);
addEventListener("hashchange", route);
addEventListener("unauthorised", () => server && leave());
document.addEventListener("visibilitychange", () => server && !document.hidden && sidebar.refresh());
sidebar.onListed = () => view?.showListed(sidebar.all.find((s) => s.session === view?.id));
keepListing();
root.dataset.theme = localStorage.getItem("hame-theme") ?? "";
enter().then(() => shareToken(enter));
