// Turns whatever a tool returned into text and attachments.

import { readFile } from "node:fs/promises";

/** The longest text, in UTF-16 units. With escapes, it still fits in one message. */
const MAX_TEXT = 16 << 20;
const MAX_ATTACHMENT_BYTES = 4 << 20;
const MAX_ATTACHMENTS = 4;

/**
 * @param {any} result
 * @param {{title?: unknown, metadata?: unknown}} reported What the tool gave `context.metadata`.
 */
export async function outputOf(result, reported) {
  if (result instanceof Blob || result instanceof ArrayBuffer || result instanceof Uint8Array) {
    const bytes = await new Response(/** @type {Blob} */ (result)).arrayBuffer();
    return { attachments: [encode(Buffer.from(bytes))] };
  }
  const whole = typeof result?.output === "string" ? result : { output: result };
  const text = await textOf(whole.output);
  const title = whole.title ?? reported.title;
  const listed = Array.isArray(whole.attachments) ? whole.attachments : [];
  return {
    text: text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}\n[the rest was dropped]` : text,
    title: typeof title === "string" ? title : undefined,
    metadata: JSON.parse(jsonOf(whole.metadata ?? reported.metadata) ?? "null"),
    attachments: await Promise.all(listed.slice(0, MAX_ATTACHMENTS).map(contentOf)),
  };
}

/** @param {unknown} value */
function jsonOf(value) {
  try {
    return JSON.stringify(value);
  } catch {
    return undefined;
  }
}

/** @param {any} value */
async function textOf(value) {
  if (typeof value !== "object" || value === null) return String(value ?? "");
  // Awaiting `Bun.$` gives an object like this.
  if (Buffer.isBuffer(value.stdout)) return String(value.stdout);
  const isPlain = Array.isArray(value) || value.constructor === Object || value.toJSON;
  return (isPlain && jsonOf(value)) || (await import("node:util")).inspect(value);
}

/**
 * An attachment's content, which is empty if it cannot be had without the network, or at all.
 * @param {any} attachment
 */
async function contentOf(attachment) {
  const url = String(attachment?.url);
  if (url.startsWith("file:")) return readFile(new URL(url)).then(encode, () => "");
  return encode(Buffer.from(/^data:[^,]*;base64,(.*)/s.exec(url)?.[1] ?? "", "base64"));
}

/**
 * Encodes bytes up to the limit. Gremio refuses an image well under it, so one that is cut here is
 * never shown.
 * @param {Buffer} bytes
 */
function encode(bytes) {
  return bytes.subarray(0, MAX_ATTACHMENT_BYTES).toString("base64");
}
