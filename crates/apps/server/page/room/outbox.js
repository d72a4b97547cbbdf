// Messages on their way. They go in order, survive a reload, and are sent again until the server
// answers; it stores each id once.
import { call, explain, isPassing, me, path, Refusal } from "../lib/api.js";
import { forTab } from "../lib/saved.js";
import { Cell, pause } from "../lib/ui.js";
import { follow } from "./verbs.js";

/**
 * @typedef {object} Letter
 * @property {string} id
 * @property {string} room
 * @property {string} text
 * @property {boolean} [invite]
 * @property {Offer} [offer] Held until the sender invites these, or takes it back.
 * @property {string} [problem] Refused for this reason.
 */

export const outbox = new Cell(/** @type {Letter[]} */ ([]));
let sender = "";
let isSending = false;

/** @param {Letter} letter */
export const isHeld = (letter) => Boolean(letter.offer || letter.problem);

/** @param {Letter[]} letters */
function keep(letters) {
  outbox.set(letters);
  forTab.set(`outbox.${sender}`, letters);
  flush();
}

/** @type {(id: string, change: Partial<Letter>) => void} */
const amend = (id, change) =>
  keep(outbox.value.map((one) => (one.id === id ? { ...one, ...change } : one)));

/** @param {string} id */
export const discard = (id) => keep(outbox.value.filter((one) => one.id !== id));

/** @param {string} id */
export const inviteAndSend = (id) => amend(id, { invite: true, offer: undefined });

/** @type {(room: string, text: string) => void} */
export function send(room, text) {
  // `randomUUID` is missing on plain HTTP beyond loopback.
  const id = [...crypto.getRandomValues(new Uint32Array(4))]
    .map((part) => part.toString(36))
    .join("-");
  keep([...outbox.value, { id, room, text }]);
}

/** @param {string} name */
export function resumeOutbox(name) {
  sender = name;
  keep(forTab.get(`outbox.${name}`) ?? []);
}

async function flush() {
  if (isSending) return;
  isSending = true;
  for (let failures = 0; me.value?.name === sender; ) {
    const letter = outbox.value.find((one) => !isHeld(one));
    if (!letter) break;
    const { id, room, text, invite } = letter;
    try {
      const receipt = await call("POST", path`/rooms/${room}/messages`, { id, text, invite });
      failures = 0;
      discard(id);
      follow(room, receipt);
    } catch (error) {
      if (isPassing(error)) await pause(Math.min(250 * 2 ** failures++, 5000));
      else if (error instanceof Refusal && error.offer) amend(id, { offer: error.offer });
      else amend(id, { problem: explain(error) });
    }
  }
  isSending = false;
}
