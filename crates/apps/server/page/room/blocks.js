// Groups a log into what the thread draws: runs by one author, and notes between them.
import { dayOf } from "../lib/format.js";

/**
 * @typedef {object} Item
 * @property {RoomEvent} event
 * @property {Logged<"tool_finished">} [result] Of a call.
 * @property {Logged<"approval_answered">} [answer] To an approval.
 * @property {boolean} [isOver] The turn ended without the result or the answer.
 */
/** @typedef {{kind: "run" | "note" | "day" | "unread", first: RoomEvent, items: Item[]}} Block */

const IN_RUN = new Set([
  "message",
  "tool_started",
  "tool_finished",
  "skill_loaded",
  "approval_asked",
]);
const RUN_GAP = 5 * 60_000;

/** Joins each call to its result and each approval to its answer. @param {RoomEvent[]} events */
function pair(events) {
  /** @type {Item[]} */
  const items = [];
  /** @type {Map<string, Item>} */
  const open = new Map();
  /** @type {(key: string, outcome: Partial<Item>) => boolean} */
  function settle(key, outcome) {
    Object.assign(open.get(key) ?? {}, outcome);
    return open.delete(key);
  }
  for (const event of events) {
    const item = { event };
    if (event.type === "tool_started") open.set(`${event.by.name} ${event.call}`, item);
    if (event.type === "approval_asked") open.set(event.approval, item);
    if (
      event.type === "tool_finished" &&
      settle(`${event.by.name} ${event.call}`, { result: event })
    ) {
      continue;
    }
    if (event.type === "approval_answered") {
      settle(event.approval, { answer: event });
      continue;
    }
    if (event.type === "turn_started" || event.type === "turn_ended") {
      for (const [key, waiting] of open) {
        if (waiting.event.by.name === event.by.name) settle(key, { isOver: true });
      }
      if (event.type === "turn_started" || event.status === "done") continue;
    }
    items.push(item);
  }
  // An open approval is drawn at the end of the thread, where it cannot scroll away unseen.
  return items.filter(({ event }) => event.type !== "approval_asked" || !open.has(event.approval));
}

/**
 * @param {RoomEvent[]} events
 * @param {number} firstUnread The seq that gets the "new" line, or 0.
 */
export function blocksOf(events, firstUnread) {
  /** @type {Block[]} */
  const blocks = [];
  for (const item of pair(events)) {
    const first = item.event;
    const before = blocks.at(-1)?.first;
    if (!before || dayOf(before.at) !== dayOf(first.at)) {
      blocks.push({ kind: "day", first, items: [] });
    }
    if (first.seq === firstUnread) blocks.push({ kind: "unread", first, items: [] });
    const kind = IN_RUN.has(first.type) ? "run" : "note";
    const last = blocks[blocks.length - 1];
    const isSameAuthor =
      last.first.by.name === first.by.name && last.first.by.kind === first.by.kind;
    const isSoon = Date.parse(first.at) - Date.parse(last.first.at) < RUN_GAP;
    if (last.kind === kind && (kind === "note" || (isSameAuthor && isSoon))) last.items.push(item);
    else blocks.push({ kind, first, items: [item] });
  }
  return blocks;
}
