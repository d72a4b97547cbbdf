// Lets `fetch` work in a host that has no network. Gremio gets the permission, then has a second
// host, which loads no tool, make the request. So the tool goes on from where it was.

import { question } from "./channel.mjs";

const MAX_BODY_BYTES = 32 << 20;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;
const direct = globalThis.fetch;

/** @param {Request | Response} message */
async function bodyOf(message) {
  if (!message.body) return null;
  const chunks = [];
  let size = 0;
  for await (const chunk of message.body) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new Error('the body is over 32 MiB; set `network = "allow"`');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString("base64");
}

const decoded = (/** @type {string | null} */ body) => (body ? Buffer.from(body, "base64") : null);

/** @param {() => boolean} isNeeded Whether a call without the network is under way. */
export function relayFetch(isNeeded) {
  /**
   * @param {any} input
   * @param {RequestInit} [options]
   */
  async function fetch(input, options) {
    if (!isNeeded() || !/^https?:/i.test(input?.url ?? input)) return direct(input, options);
    const original = new Request(input, options);
    const { url, method, redirect, signal } = original;
    const headers = [...original.headers];
    const body = await bodyOf(original);
    const { hostname, origin } = new URL(url);
    signal.throwIfAborted();
    if (LOOPBACK.test(hostname)) {
      // The sandbox has a loopback of its own, where a background job may be listening.
      try {
        return await direct(url, { method, redirect, signal, headers, body: decoded(body) });
      } catch (/** @type {any} */ error) {
        if (!/refused|FailedToOpenSocket/i.test(`${error.code} ${error.cause?.code}`)) throw error;
      }
    }
    const request = { url, method, redirect, headers, body };
    const got = await new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      question({ type: "fetch", origin, request }).then(resolve, reject);
    });
    return Object.defineProperties(new Response(decoded(got.body), got), {
      url: { value: got.url },
      redirected: { value: got.redirected },
    });
  }
  globalThis.fetch = Object.assign(fetch, direct);
}

/** @param {any} request */
export async function fetchFor({ url, method, redirect, headers, body }) {
  const response = await direct(url, { method, redirect, headers, body: decoded(body) });
  return {
    url: response.url,
    status: response.status,
    statusText: response.statusText,
    redirected: response.redirected,
    headers: [...response.headers],
    body: await bodyOf(response),
  };
}
