// The signed-in person's rooms and inbox.
import { get, me, path } from "./api.js";
import { Cell, coalesced } from "./ui.js";

export const rooms = new Cell(/** @type {RoomLine[] | null} */ (null));
export const inbox = new Cell(/** @type {Found[] | null} */ (null));

export const refreshOverview = coalesced(async () => {
  if (!me.value) return;
  const [listed, waiting] = await Promise.all([get(path`/rooms`), get(path`/inbox`)]);
  rooms.set(listed.rooms);
  inbox.set(waiting.items);
}, 400);

/**
 * Takes a room off the list at once, so that the home view does not lead back to it.
 * @param {string} id
 */
export function forgetRoom(id) {
  rooms.set(rooms.value?.filter((room) => room.id !== id) ?? null);
  refreshOverview();
}

/** Picks up a change of role; a person who was removed is signed out by the refusal. */
export const refreshMe = coalesced(async () => {
  const person = await get(path`/me`);
  if (person.name !== me.value?.name || person.role !== me.value?.role) me.set(person);
}, 1000);
