// The signed-in person's cascade, and the addresses of what it holds.
import { get, path } from "../lib/api.js";
import { Cell } from "../lib/ui.js";

export const shelved = new Cell(/** @type {{shelf?: Shelf, error?: unknown}} */ ({}));
let latest = 0;

export async function refreshShelf() {
  const round = ++latest;
  const next = await get(path`/library`).then(
    (shelf) => ({ shelf }),
    (error) => ({ error }),
  );
  if (round === latest) shelved.set(next);
}

/** @typedef {{kind: string, name: string}} Named */

/** @param {Named} item */
export const itemPath = ({ kind, name }) => path`/library/items/${kind}/${name}`;

/** @type {(view: "read" | "write", item: Named) => string} */
export const itemLink = (view, { kind, name }) => `#/library/${view}?${new URLSearchParams({ kind, name })}`;

/** Every scope's definition of one name. @type {(shelf: Shelf, item: Named) => Shelved[]} */
export const versionsOf = (shelf, { kind, name }) => shelf.items.filter((one) => one.kind === kind && one.name === name);

/** @type {(shelf: Shelf, kind: string) => Shelved[]} */
export const inUse = (shelf, kind) => shelf.items.filter((one) => one.kind === kind && !one.is_shadowed);

/** What a problem is about, which the server tells only by its file. @param {string} problem */
export function ownerOf(problem) {
  const [, kind, name] = /^\.agents\/(skill|agent|command)s\/([a-z0-9-]+)/.exec(problem) ?? [];
  return kind ? { kind, name } : null;
}
