// Templates, and the two kinds of state that views share: cells and loaded data.
import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "../vendor/hooks.js";
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { useEffect, useId, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";

/** @typedef {import("../vendor/preact.js").ComponentChildren} Children */
/** @typedef {((event: any) => unknown) | {} | null | undefined} Hole */

/** @type {(strings: TemplateStringsArray, ...holes: Hole[]) => Children} */
export const html = htm.bind(h);

/**
 * A value that redraws the components which `use` it.
 * @template T
 */
export class Cell {
  /** @type {Set<() => void>} */
  #watchers = new Set();

  /** @param {T} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    this.value = value;
    for (const watcher of this.#watchers) watcher();
  }

  use() {
    const [, redraw] = useReducer((/** @type {number} */ count) => count + 1, 0);
    const drawn = this.value;
    useLayoutEffect(() => {
      const watcher = () => redraw(null);
      this.#watchers.add(watcher);
      if (this.value !== drawn) watcher();
      return () => void this.#watchers.delete(watcher);
    }, [this]);
    return drawn;
  }
}

/**
 * Loads data, and loads it again when `keys` change, keeping the last data meanwhile. A late answer
 * is dropped.
 * @template T
 * @param {() => Promise<T>} load
 * @param {unknown[]} keys
 * @param {number} delay Milliseconds to wait for typing to pause.
 */
export function useLoad(load, keys, delay = 0) {
  const [state, setState] = useState(/** @type {{data?: T, error?: unknown}} */ ({}));
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const next = await load().then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      if (isCurrent) setState(next);
    }, delay);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [...keys, round]);
  return { ...state, reload: () => setRound((count) => count + 1) };
}

/** A ref to an element, which is null until the first draw. */
export const useElement = () => useRef(/** @type {HTMLElement | null} */ (null));

/** @param {...unknown} names */
export const classes = (...names) => names.filter(Boolean).join(" ");

/**
 * A submit handler that passes on the form's fields.
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => unknown} handle
 */
export const submitted = (handle) => (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.currentTarget);
  handle(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form))), form);
};

/**
 * Turns a burst of calls into one run now and at most one more after it, so answers keep their
 * order.
 * @param {() => Promise<unknown>} work
 * @param {number} rest Milliseconds between runs.
 */
export function coalesced(work, rest) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      // The stream reports a lost connection, and asks again when it is back.
      await work().catch(() => {});
      await pause(rest);
    }
    isRunning = false;
  };
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
