// The HTTP API, with the token of this tab.

const tokenName = "hame-token";

/** @param {string} token */
export function keepToken(token) {
  sessionStorage.setItem(tokenName, token);
}

export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {RequestInit} init */
async function request(path, init = {}) {
  const response = await fetch(`v1/${path}`, { ...init, headers: { ...init.headers, Authorization: `Bearer ${sessionStorage.getItem(tokenName)}` } });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(problem.error ?? response.statusText, response.status);
}

/** @param {string} path */
export async function get(path) {
  return (await request(path)).json();
}

/** Sends a command, and once more if the network loses it. @param {string} path @param {object} body */
export async function post(path, body = {}) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const send = () => request(path, { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json", "Idempotency-Key": key } });
  return (await send().catch((error) => (error instanceof Refusal ? Promise.reject(error) : send()))).json();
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

/**
 * Follows a session until the signal, across broken connections. EventSource cannot
 * send a token.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {{event(e: LogEvent): void, delta(d: Delta): void, connected(up: boolean): void}} to
 */
export async function watch(id, signal, to) {
  for (let after = 0; !signal.aborted; await new Promise((resolve) => setTimeout(resolve, 1000))) {
    try {
      const { body } = await request(at(id, "/events"), { signal, headers: { "Last-Event-ID": String(after) } });
      to.connected(true);
      for await (const message of messages(body)) {
        const data = () => JSON.parse(message.slice(message.indexOf("\ndata: ") + 7));
        if (message.startsWith("event: delta\n")) to.delta(data());
        if (message.startsWith("id: ")) {
          after = parseInt(message.slice(4));
          to.event(data());
        }
      }
    } catch (error) {
      if (error instanceof Refusal && error.status < 500) return;
    }
    to.connected(false);
  }
}

/** @param {Response["body"]} body */
async function* messages(body) {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; reader; ) {
    const { value, done } = await reader.read();
    if (done) return;
    const whole = (rest + value).split("\n\n");
    rest = whole.pop() ?? "";
    yield* whole;
  }
}
