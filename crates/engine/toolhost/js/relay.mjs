// Lets `fetch` work in a host that has no network. Gremio gets the permission, then has a second
// host, which loads no tool, make the request. So the tool goes on from where it was.

import { question } from "./channel.mjs";

const MAX_BODY_BYTES = 32 << 20;
const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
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

/** @typedef {{url: string, method: string, headers: [string, string][], body: string | null}} Sent */

/**
 * The request that follows a redirect, as the Fetch standard has it. Gremio judges its host anew.
 * @param {Sent} request
 * @param {number} status
 * @param {string} location
 * @returns {Sent}
 */
function redirected({ url, method, headers, body }, status, location) {
  const next = new URL(location, url);
  if (next.origin !== new URL(url).origin) {
    headers = headers.filter(([name]) => !/^((proxy-)?authorization|cookie|host)$/.test(name));
  }
  if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
    headers = headers.filter(([name]) => !name.startsWith("content-"));
    return { url: next.href, method: "GET", headers, body: null };
  }
  return { url: next.href, method, headers, body };
}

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
    const { hostname } = new URL(url);
    signal.throwIfAborted();
    if (LOOPBACK.test(hostname)) {
      // The sandbox has a loopback of its own, where a background job may be listening.
      try {
        return await direct(url, { method, redirect, signal, headers, body: decoded(body) });
      } catch (/** @type {any} */ error) {
        if (!/refused|FailedToOpenSocket/i.test(`${error.code} ${error.cause?.code}`)) throw error;
      }
    }
    let request = { url, method, headers, body };
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const got = await new Promise((resolve, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason));
        question({ type: "fetch", request }).then(resolve, reject);
      });
      const location = REDIRECTS.includes(got.status) && new Headers(got.headers).get("location");
      if (!location || redirect === "manual") {
        return Object.defineProperties(new Response(decoded(got.body), got), {
          url: { value: request.url },
          redirected: { value: hops > 0 },
        });
      }
      if (redirect === "error") break;
      request = redirected(request, got.status, location);
    }
    throw new TypeError(`fetch failed: ${request.url} redirects`);
  }
  globalThis.fetch = Object.assign(fetch, direct);
}

/** @param {Sent} request */
export async function fetchFor({ url, method, headers, body }) {
  const response = await direct(url, { method, redirect: "manual", headers, body: decoded(body) });
  return {
    status: response.status,
    statusText: response.statusText,
    headers: [...response.headers],
    body: await bodyOf(response),
  };
}
