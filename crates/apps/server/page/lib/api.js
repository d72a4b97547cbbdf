// Calls to the server, and what to tell a person when one fails.
import { language } from "./prefs.js";
import { Cell } from "./ui.js";
import { t } from "./words.js";

/** The person who is signed in, or null if nobody is. */
export const me = new Cell(/** @type {Person | null} */ (null));

export class Refusal extends Error {
  /**
   * @param {number} status 0 when the server was not reached.
   * @param {{error?: string, code?: string, offer?: Offer}} body
   */
  constructor(status, body) {
    super(body.error ?? `HTTP ${status}`);
    this.status = status;
    this.code = body.code ?? "unavailable";
    this.offer = body.offer;
  }
}

/** Whether the same request may succeed later. @param {unknown} error */
export const isPassing = (error) =>
  error instanceof Refusal && [0, 429, 502, 503, 504].includes(error.status);

/**
 * A path under /api, with each hole escaped.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} holes
 */
export const path = (parts, ...holes) =>
  `/api${String.raw({ raw: parts }, ...holes.map(encodeURIComponent))}`;

/**
 * @param {string} method
 * @param {string} url
 * @param {object} [body] A Blob goes as bytes, anything else as JSON.
 * @returns {Promise<any>}
 */
export async function call(method, url, body) {
  const isBytes = body instanceof Blob;
  const content = body && {
    headers: { "content-type": isBytes ? "application/octet-stream" : "application/json" },
    body: isBytes ? body : JSON.stringify(body),
  };
  let response;
  let text;
  try {
    response = await fetch(url, { method, ...content });
    text = await response.text();
  } catch {
    throw new Refusal(0, { code: "offline" });
  }
  const answer =
    text && response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : {};
  if (response.ok) return answer;
  if (response.status === 401 && me.value && url !== path`/join`) me.set(null);
  throw new Refusal(response.status, answer);
}

/** @param {string} url */
export const get = (url) => call("GET", url);

/** @type {Record<string, import("./words.js").Phrase>} */
const REASONS = {
  invalid: "That is not valid.",
  unauthenticated: "You are not signed in.",
  forbidden: "You are not allowed to do that.",
  not_found: "That was not found.",
  conflict: "That cannot be done now.",
  name_taken: "That name is taken.",
  too_large: "That is too large.",
  rate_limited: "Too many requests. Wait a moment.",
  unavailable: "The server could not do that.",
};

/**
 * An error's text for a person. The server explains in English, so other languages get the gist
 * first.
 * @param {unknown} error
 */
export function explain(error) {
  if (!(error instanceof Refusal)) return error instanceof Error ? error.message : String(error);
  if (error.status === 0) return t("The server cannot be reached.");
  const gist = REASONS[error.code];
  if (language() === "en" || !gist) return error.message;
  return error.code === "name_taken" ? t(gist) : `${t(gist)} (${error.message})`;
}
