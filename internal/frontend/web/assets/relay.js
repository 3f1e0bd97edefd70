// One stream for all tabs. A browser has six connections to a server, so a stream for
// each tab would soon leave none for commands. This runs in a shared worker.
import { eventsOf, pause } from "./sse.js";

/** The server sends a heartbeat every 15 seconds. */
const silenceLimit = 40_000;

/** @typedef {{session: string, after: number, token: string}} Wish */

export class Relay {
  /** What each tab follows, and the last event that it was given. @type {Map<MessagePort, Wish>} */
  tabs = new Map();
  connection = new AbortController();
  token = "";

  /** A tab posts a Wish, or null when it follows nothing. @param {MessagePort} port */
  serve(port) {
    port.onmessage = ({ data }) => {
      if (data) {
        this.tabs.set(port, data);
        this.token = data.token; // A server has one token, and the latest to sign in has it.
      } else {
        this.tabs.delete(port);
      }
      this.connection.abort();
      this.connection = new AbortController();
      this.run(this.connection.signal);
    };
  }

  /** @param {AbortSignal} replaced */
  async run(replaced) {
    while (!replaced.aborted && this.tabs.size) {
      await this.read(replaced).catch(() => {}); // The tabs are told below, whatever the cause.
      if (replaced.aborted) return;
      for (const port of this.tabs.keys()) port.postMessage({ connected: false });
      await pause(1000);
    }
  }

  /** @param {AbortSignal} replaced */
  async read(replaced) {
    const silent = new AbortController();
    const watchdog = () => setTimeout(() => silent.abort(), silenceLimit);
    let timer = watchdog();
    const response = await fetch(this.address(), { signal: AbortSignal.any([replaced, silent.signal]), headers: { Authorization: `Bearer ${this.token}` } });
    if (!response.ok) return;
    for (const port of this.tabs.keys()) port.postMessage({ connected: true });
    for await (const update of eventsOf(response)) {
      if (replaced.aborted) return;
      clearTimeout(timer);
      timer = watchdog();
      if (update) this.deliver(update);
    }
  }

  /** Each session starts where the tab that is furthest behind has got to. */
  address() {
    /** @type {Map<string, number>} */
    const starts = new Map();
    for (const { session, after } of this.tabs.values()) starts.set(session, Math.min(after, starts.get(session) ?? after));
    const query = new URLSearchParams([...starts].map(([session, after]) => ["session", `${session}:${after}`]));
    return new URL(`../v1/events?${query}`, import.meta.url);
  }

  /** @param {Update} update */
  deliver(update) {
    for (const [port, wish] of this.tabs) {
      if (wish.session !== update.session || (update.event && update.event.seq <= wish.after)) continue;
      wish.after = update.event?.seq ?? wish.after;
      port.postMessage(update);
      if (update.problem) this.tabs.delete(port);
    }
  }
}
