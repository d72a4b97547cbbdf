// Where the page is, kept in the URL's fragment.
import { Cell } from "./ui.js";

function read() {
  const [place, ...rest] = location.hash.slice(1).split("?");
  const [, view = "", id = ""] = place.split("/");
  const door = new URLSearchParams(place);
  return {
    view,
    id,
    query: new URLSearchParams(rest.join("?")),
    invitation: door.get("join"),
    refusal: door.get("refused"),
  };
}

export const route = new Cell(read());
addEventListener("hashchange", () => route.set(read()));

/** @param {string} fragment */
export function go(fragment) {
  if (location.hash === fragment) route.set(read());
  else location.hash = fragment;
}

/**
 * Goes to `fragment` without leaving the present address in the browser's history.
 * @param {string} fragment
 */
export function replace(fragment) {
  history.replaceState(null, "", fragment);
  route.set(read());
}

/**
 * @param {string} id
 * @param {number} [seq] An event to jump to.
 */
export const roomLink = (id, seq) => `#/rooms/${id}${seq ? `?at=${seq}` : ""}`;
