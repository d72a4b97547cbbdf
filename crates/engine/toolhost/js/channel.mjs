// The channel to gremio: lines of JSON, which come in on descriptor 3 and go out on 4.
// `src/protocol.rs` defines them.

import { writeSync } from "node:fs";

/** @type {Map<number, {resolve: (value: any) => void, reject: (error: Error) => void}>} */
const questions = new Map();
let asked = 0;

/** Mends strings, since half of a surrogate pair is not valid JSON to the other side. */
const wellFormed = (/** @type {string} */ _, /** @type {unknown} */ value) =>
  typeof value === "string" ? value.toWellFormed() : value;

/** @param {object} message */
export function send(message) {
  const bytes = Buffer.from(`${JSON.stringify(message, wellFormed)}\n`);
  for (let sent = 0; sent < bytes.length; ) sent += writeSync(4, bytes, sent);
}

/**
 * Sends a message that gremio answers. Rejects with gremio's refusal.
 * @param {object} message
 * @returns {Promise<any>}
 */
export function question(message) {
  return new Promise((resolve, reject) => {
    const id = ++asked;
    questions.set(id, { resolve, reject });
    send({ ...message, id });
  });
}

/** Yields each message but the answers, until gremio closes the channel. */
export async function* requests() {
  const input = process.versions.bun
    ? Bun.file(3).stream()
    : new (await import("node:net")).Socket({ fd: 3, writable: false });
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of input) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const message = JSON.parse(line);
      const waiting = questions.get(message.id);
      questions.delete(message.id);
      if (message.type !== "answer") yield message;
      else if (message.error) waiting?.reject(new Error(message.error));
      else waiting?.resolve(message.value);
    }
  }
}
