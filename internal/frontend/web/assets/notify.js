// The browser's notifications, for when a session comes to need the user.
import { button, fill, showError } from "./dom.js";
import { linkTo } from "./api.js";

const setting = "hame-notify";
const supported = typeof Notification !== "undefined" && isSecureContext;

function isOn() {
  return supported && localStorage.getItem(setting) === "on" && Notification.permission === "granted";
}

/** What a session waits for. A new question is news, and the same one is not. @param {Listed} row */
function needOf(row) {
  return `${row.session} ${row.pending?.[0]?.id ?? `${row.status} ${row.seq}`}`;
}

export class Notifier {
  /** The needs of the last listing, each with its notification if it got one. @type {Map<string, Notification | undefined> | undefined} */
  known;
  toggle = button("Notify me", () => this.switchOver().catch(showError), "quiet");

  constructor() {
    this.toggle.hidden = !supported;
    this.draw();
    addEventListener("storage", ({ key }) => key === setting && this.draw());
  }

  draw() {
    fill(this.toggle, isOn() ? "Notifying" : "Notify me").ariaPressed = String(isOn());
  }

  async switchOver() {
    const on = !isOn() && (await Notification.requestPermission()) === "granted";
    if (Notification.permission === "denied") throw new Error("The browser blocks this site's notifications. Allow them in its settings for the site.");
    localStorage.setItem(setting, on ? "on" : "off");
    this.draw();
  }

  /** @param {Listed[]} waiting @param {string} inSight the session that the user is looking at, if any */
  update(waiting, inSight) {
    const before = this.known;
    this.known = new Map();
    for (const row of waiting) {
      const need = needOf(row);
      const isNews = !!before && !before.has(need) && row.session !== inSight;
      this.known.set(need, isNews && isOn() ? show(row) : before?.get(need));
    }
    for (const [need, shown] of before ?? []) if (!this.known.has(need)) shown?.close();
  }
}

/** The tag makes one notification of those from several tabs. @param {Listed} row */
function show(row) {
  try {
    const shown = new Notification(`Needs you: ${row.title}`, { body: row.doing, tag: needOf(row) });
    shown.onclick = () => {
      location.hash = linkTo(row.session);
      focus();
    };
    return shown;
  } catch {
    return undefined; // A phone's browser may show none without a service worker.
  }
}
