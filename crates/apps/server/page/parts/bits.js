// Small pieces that every view uses.
import { explain } from "../lib/api.js";
import { classes, html, useId, useState } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Icon } from "./icon.js";
import { attempt, toast } from "./toasts.js";

/** @typedef {import("../lib/ui.js").Children} Children */

/**
 * An avatar, which is a circle for a person and a square for an agent.
 * @param {{name: string, kind?: string, isPresent?: boolean}} props
 */
export function Avatar({ name, kind = "person", isPresent }) {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0) % 8;
  return html`<span
    class=${classes("avatar", `is-${kind}`, `hue-${hue}`, isPresent && "is-present")}
    aria-hidden="true"
  >
    ${kind === "person" ? name.slice(0, 1) : html`<${Icon} name="agent" />`}
  </span>`;
}

/** @param {{icon: string, label: string, class?: string}} props */
export const IconButton = ({ icon, label, class: extra, ...rest }) =>
  html`<button
    type="button"
    class=${classes("icon-button", extra)}
    aria-label=${label}
    title=${label}
    ...${rest}
  >
    <${Icon} name=${icon} />
  </button>`;

/** @param {{icon: string, title: string, text?: string, children?: Children}} props */
export const Empty = ({ icon, title, text, children }) =>
  html`<div class="empty">
    <span class="empty-icon"><${Icon} name=${icon} /></span>
    <h2>${title}</h2>
    ${text && html`<p>${text}</p>`} ${children}
  </div>`;

export const Spinner = () => html`<span class="spinner" aria-hidden="true"></span>`;

/**
 * A placeholder for data that has not come, or the error that came instead.
 * @param {{error?: unknown, reload?: () => void}} props
 */
export function Waiting({ error, reload }) {
  if (!error) return html`<p class="waiting" role="status"><${Spinner} />${t("Loading…")}</p>`;
  return html`<p class="waiting" role="alert">
    <span>${ticked(explain(error))}</span>
    ${
      reload &&
      html`<button type="button" class="button small" onClick=${reload}>${t("Try again")}</button>`
    }
  </p>`;
}

/**
 * A disclosure whose content is drawn only while it is open.
 * @param {{summary: Children, class?: string, startsOpen?: boolean, children: Children}} props
 */
export function Fold({ summary, class: extra, startsOpen = false, children }) {
  const [chosen, choose] = useState(/** @type {boolean | null} */ (null));
  const isOpen = chosen ?? startsOpen;
  return html`<details
    class=${classes("fold", extra)}
    open=${isOpen}
    onToggle=${(event) => event.target.open !== isOpen && choose(event.target.open)}
  >
    <summary><${Icon} name="chevron" />${summary}</summary>
    ${isOpen && children}
  </details>`;
}

/** Text exactly as it is, which the keyboard can scroll. @param {{text: string}} props */
export const Verbatim = ({ text }) => html`<pre class="verbatim" tabindex="0">${text}</pre>`;

/** @param {{label: string, children: Children}} props */
export const Field = ({ label, children }) =>
  html`<label class="field"><span>${label}</span>${children}</label>`;

/** @param {{label: string}} props */
export const SearchBox = ({ label, ...rest }) =>
  html`<div class="search-box">
    <${Icon} name="search" />
    <input type="search" autocomplete="off" aria-label=${label} placeholder=${label} ...${rest} />
  </div>`;

/**
 * Draws what is between backticks as code, since the server's sentences put names in them.
 * @param {string} text
 */
export const ticked = (text) =>
  text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));

/**
 * A list of warnings or problems, or nothing if there are none.
 * @param {{title: string, lines: Children[], isError?: boolean}} props
 */
export const Lines = ({ title, lines, isError }) =>
  lines.length > 0 &&
  html`<div class=${classes("lines", isError && "is-error")} role="group" aria-label=${title}>
    <b>${title}</b>
    <ul>
      ${lines.map((line) => html`<li>${typeof line === "string" ? ticked(line) : line}</li>`)}
    </ul>
  </div>`;

/** @param {{chosen: string}} props */
export const RoleOptions = ({ chosen }) =>
  ["viewer", "member", "owner"].map(
    (role) => html`<option value=${role} selected=${role === chosen}>${term(role)}</option>`,
  );

/**
 * A link or a token that the server shows only once.
 * @param {{label: string, value: string}} props
 */
export function Secret({ label, value }) {
  const id = useId();
  async function copy() {
    /** @type {HTMLInputElement} */ (document.getElementById(id)).select();
    // Plain HTTP beyond loopback has no clipboard API.
    if (navigator.clipboard) await navigator.clipboard.writeText(value);
    else document.execCommand("copy");
    toast(t("Copied"));
  }
  return html`<div class="secret">
    <label for=${id}>${label}</label>
    <div class="row">
      <input id=${id} readonly value=${value} onFocus=${(event) => event.target.select()} />
      <button type="button" class="button" onClick=${() => attempt(copy)}>
        <${Icon} name="copy" />${t("Copy")}
      </button>
    </div>
    <p class="hint" role="status">${t("Copy it now: it is not shown again.")}</p>
  </div>`;
}
