// The HTTP API, with the token of this tab.

const tokenName = "hame-token";

/** @param {string} token */
export function keepToken(token) {
  sessionStorage.setItem(tokenName, token);
}

export function token() {
  return sessionStorage.getItem(tokenName) ?? "";
}

/** Shares the token among open tabs, so that a link opened in a new one needs no sign-in. @param {() => void} received */
export function shareToken(received) {
  const tabs = new BroadcastChannel(tokenName);
  tabs.onmessage = ({ data }) => {
    if (!data && token()) tabs.postMessage(token());
    if (!data || token()) return;
    keepToken(data);
    received();
  };
  if (!token()) tabs.postMessage("");
}

export class Refusal extends Error {
  /** @param {Problem} problem @param {Response} response */
  constructor(problem, response) {
    super(problem.error ?? `${response.status} ${response.statusText}`);
    this.status = response.status;
    this.code = problem.code;
    this.plan = problem.plan;
    this.report = problem.report;
  }
}

/** A request that the page itself refuses to send. */
export class Mistake extends Error {}

/** Whether a failure leaves it unknown what the server did. A proxy's refusal has no code. @param {unknown} error */
export function lost(error) {
  if (error instanceof Mistake) return false;
  return !(error instanceof Refusal) || (error.status >= 500 && error.code !== "draining");
}

/** @param {string} path @param {RequestInit} init */
export async function request(path, init = {}) {
  const response = await fetch(`v1/${path}`, { ...init, headers: { ...init.headers, Authorization: `Bearer ${token()}` } });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  throw new Refusal(await response.json().catch(() => ({})), response);
}

/** @param {string} path */
export async function get(path) {
  return (await request(path)).json();
}

/** The server does a command once, however often it comes with the same key. */
export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

const commandTimeout = 90_000;

/** Sends a command, and once more if the network loses it. @param {string} path @param {object} body */
export function post(path, body = {}, key = newKey()) {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
  const send = async () => (await request(path, { method: "POST", body: JSON.stringify(body), headers, signal: AbortSignal.timeout(commandTimeout) })).json();
  return send().catch((error) => (lost(error) ? send() : Promise.reject(error)));
}

/** @param {string} id */
export function at(id, rest = "") {
  return `sessions/${encodeURIComponent(id)}${rest}`;
}

/** The address of a session in the page. @param {string} id */
export function linkTo(id, view = "") {
  return `#/s/${encodeURIComponent(id)}${view && `/${view}`}`;
}

/** @type {Source} */
export const live = {
  overview: (id, after) => get(at(id, `/overview?after=${after}`)),
  itemsAt: (id, seq) => get(at(id, `/items?at=${seq}`)),
  leftBy: (id, seq) => get(at(id, `/items?left=${seq}`)),
  find: (id, text) => get(at(id, `/items?find=${encodeURIComponent(text)}`)),
  item: (id, item) => get(at(id, `/items/${encodeURIComponent(item)}`)),
  link: (id, step) => linkTo(id, step ? `inspector/${step}` : "inspector"),
};
