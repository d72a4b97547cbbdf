// The layout that all settings share.
import { html } from "../lib/ui.js";

/** @typedef {import("../lib/ui.js").Children} Children */

/** @param {{title: string, text?: string, action?: Children, children: Children}} props */
export const Section = ({ title, text, action, children }) =>
  html`<section class="section">
    <div class="row wraps">
      <div class="grow"><h2>${title}</h2>${text && html`<p class="hint">${text}</p>`}</div>
      ${action}
    </div>
    ${children}
  </section>`;

/** @param {{lead?: Children, title: string, text?: string, children?: Children}} props */
export const Row = ({ lead, title, text, children }) =>
  html`<li class="row wraps">
    ${lead}
    <div class="grow"><b>${title}</b>${text && html`<p class="hint">${text}</p>`}</div>
    ${children}
  </li>`;
