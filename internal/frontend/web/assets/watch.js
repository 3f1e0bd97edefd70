// Follows a session: its stored events first, and then the stream that all tabs share.
import { at, lost, request, token } from "./api.js";
import { Relay } from "./relay.js";
import { eventsOf, pause } from "./sse.js";

/** @type {MessagePort | undefined} */
let port;

/** A browser without shared workers has a relay in each tab. */
function connect() {
  if (typeof SharedWorker === "undefined") {
    const channel = new MessageChannel();
    new Relay().serve(channel.port2);
    return channel.port1;
  }
  const address = () => "assets/worker.js";
  const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("worker", { createScriptURL: address });
  return new SharedWorker(policy?.createScriptURL("") ?? address(), { type: "module" }).port;
}

/**
 * A tab follows one session at a time: until the signal, across broken connections.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {{event(e: LogEvent, live: boolean): void, delta(d: Delta, soFar: boolean): void, connected(up: boolean): void}} to
 * @param {number} after the event to start after
 */
export async function watch(id, signal, to, after = 0) {
  const take = (/** @type {LogEvent} */ event, /** @type {boolean} */ live) => {
    if (signal.aborted || event.seq !== after + 1) return;
    after = event.seq;
    to.event(event, live);
  };
  for (let read = false; !read; ) {
    try {
      for await (const event of eventsOf(await request(at(id, `/events?follow=false&after=${after}`), { signal }))) take(event, false);
      read = true;
    } catch (error) {
      if (signal.aborted || !lost(error)) return;
      to.connected(false);
      await pause(1000);
    }
  }
  if (signal.aborted) return;
  const relay = (port ??= connect());
  relay.onmessage = ({ data }) => {
    if ("connected" in data) to.connected(data.connected);
    else if (data.session === id && data.event) take(data.event, true);
    else if (data.session === id && data.delta) to.delta(data.delta, !!data.so_far);
  };
  const join = () => relay.postMessage({ session: id, after, token: token() });
  const leave = () => relay.postMessage(null);
  addEventListener("pageshow", join, { signal });
  addEventListener("pagehide", leave, { signal });
  signal.addEventListener("abort", leave);
  join();
}
