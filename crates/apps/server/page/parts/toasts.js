// Passing notices, and what is said to screen readers alone.
import { explain } from "../lib/api.js";
import { Cell, classes, html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Icon } from "./icon.js";

/** @typedef {{id: number, text: string, isError?: boolean, link?: string}} Note */

const toasts = new Cell(/** @type {Note[]} */ ([]));
const spoken = new Cell(/** @type {Note[]} */ ([]));
let serial = 0;

/** @param {number} id */
const dismiss = (id) => toasts.set(toasts.value.filter((note) => note.id !== id));

/**
 * @param {string} text
 * @param {{isError?: boolean, link?: string}} options
 */
export function toast(text, options = {}) {
  const id = serial++;
  toasts.set([...toasts.value.slice(-2), { id, text, ...options }]);
  setTimeout(() => dismiss(id), (options.isError ? 8000 : 4000) + text.length * 40);
}

/** @param {string} text */
export const announce = (text) => spoken.set([...spoken.value.slice(-4), { id: serial++, text }]);

/** Clears the announcements, which otherwise stay in the page unseen. */
export const hush = () => spoken.set([]);

/**
 * Does something that a person asked for, and tells them if it fails.
 * @param {() => Promise<unknown>} work
 */
export async function attempt(work) {
  try {
    await work();
  } catch (error) {
    toast(explain(error), { isError: true });
  }
}

/** @param {Note} note */
const draw = ({ id, text, isError, link }) =>
  html`<div key=${id} class=${classes("toast", isError && "is-error")}>
    ${
      link
        ? html`<a href=${link} onClick=${() => dismiss(id)}>${text}</a>`
        : html`<span>${text}</span>`
    }
    <button
      type="button"
      class="icon-button"
      aria-label=${t("Dismiss")}
      onClick=${() => dismiss(id)}
    >
      <${Icon} name="close" />
    </button>
  </div>`;

export const Toasts = () =>
  html`
    <div class="toasts" aria-live="polite">${toasts.use().map(draw)}</div>
    <div class="unseen" id="spoken" aria-live="polite">
      ${spoken.use().map(({ id, text }) => html`<p key=${id}>${text}</p>`)}
    </div>
  `;
