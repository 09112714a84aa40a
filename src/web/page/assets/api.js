// Talks to /api, and knows how this browser proves who it is.

export class Failure extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status, needsGoogle = false) {
    super(message);
    this.status = status;
    this.needsGoogle = needsGoogle;
  }
}

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

/** @param {string} method @param {string} path @param {Query} [query] @param {unknown} [body] */
export async function send(method, path, query = {}, body) {
  const url = new URL(`/api/${path}`, location.origin);
  for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, String(value));
  const [headers, key] = [new Headers({ "x-sheet-filler-page": "1" }), localStorage.getItem("key")];
  if (key) headers.set("authorization", `Bearer ${key}`);
  if (body && !(body instanceof Blob)) headers.set("content-type", "application/json");
  const request = new Request(url, { method, headers, body: body instanceof Blob ? body : JSON.stringify(body) });
  const reply = await fetch(request).catch(() => {
    throw new Failure("sheet-filler is not answering. Check that it is still running.", 0);
  });
  if (reply.ok) return reply;
  const isJson = reply.headers.get("content-type") === "application/json";
  const message = isJson ? (await reply.json()).error_description : await reply.text();
  throw new Failure(message, reply.status, reply.headers.get("www-authenticate")?.startsWith("Cookie"));
}

/** @param {string} method @param {string} path @param {Query} [query] @param {unknown} [body] @returns {Promise<any>} */
export const call = async (method, path, query, body) => (await send(method, path, query, body)).json();

/** @param {string} path @param {Query} [query] */
export const get = (path, query) => call("GET", path, query);

/** Takes the link's ticket out of the address bar, and trades it for this browser's key. */
export async function redeemLink() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!ticket) return;
  history.replaceState(null, "", "/");
  // If the ticket is spent, it may have been spent by this browser, whose key still holds.
  const session = await call("POST", "session", {}, { ticket }).catch(() => null);
  if (session) localStorage.setItem("key", session.key);
}

/** Calls `step` until the signal ends it, never twice at once, and not while the tab is hidden.
 * @param {AbortSignal} signal @param {number} pause @param {() => Promise<unknown>} step */
export function poll(signal, pause, step) {
  const again = async () => {
    if (signal.aborted) return;
    if (!document.hidden) await step().catch(() => null);
    setTimeout(again, pause);
  };
  setTimeout(again, pause);
}
