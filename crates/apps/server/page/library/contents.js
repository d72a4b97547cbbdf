// The contents of the signed-in person's library, and the addresses of its items.
import { get, path } from "../lib/api.js";
import { Cell } from "../lib/ui.js";

export const libraryState = new Cell(/** @type {{library?: LibraryView, error?: unknown}} */ ({}));
let latest = 0;

export async function refreshLibrary() {
  const round = ++latest;
  const next = await get(path`/library`).then(
    (library) => ({ library }),
    (error) => ({ error }),
  );
  if (round === latest) libraryState.set(next);
}

/** @typedef {{kind: string, name: string}} Named */

/** @param {Named} item */
export const itemPath = ({ kind, name }) => path`/library/items/${kind}/${name}`;

/** @type {(view: "read" | "write", item: Named) => string} */
export const itemLink = (view, { kind, name }) =>
  `#/library/${view}?${new URLSearchParams({ kind, name })}`;

/** Every scope's definition of one name. @type {(library: LibraryView, item: Named) => LibraryItem[]} */
export const versionsOf = (library, { kind, name }) =>
  library.items.filter((one) => one.kind === kind && one.name === name);

/** @type {(library: LibraryView, kind: string) => LibraryItem[]} */
export const inUse = (library, kind) =>
  library.items.filter((one) => one.kind === kind && !one.is_shadowed);

/**
 * The item that a problem is about, which the server tells only by its file.
 * @param {string} problem
 */
export function ownerOf(problem) {
  const [, kind, name] = /^\.agents\/(skill|agent|command)s\/([a-z0-9-]+)/.exec(problem) ?? [];
  return kind ? { kind, name } : null;
}
