// A reply that is still being written. The server renders Markdown only once it is whole, so the
// commonest marks are drawn here, as elements around text.
import { html } from "../lib/ui.js";

/** @type {(text: string) => import("../lib/ui.js").Children} */
const inline = (text) =>
  text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part[0] === "`"
      ? html`<code>${part.slice(1, -1)}</code>`
      : html`<strong>${inline(part.slice(2, -2))}</strong>`;
  });

/** @param {string} text */
function paragraph(text) {
  const heading = /^#{1,6} (.*)$/.exec(text);
  if (heading) return html`<p><strong>${inline(heading[1])}</strong></p>`;
  const [lead, ...items] = text.split(/^[-*] /m).map((part) => part.trim());
  return html`
    ${lead && html`<p>${inline(lead)}</p>`}
    ${items.length > 0 && html`<ul>${items.map((item) => html`<li>${inline(item)}</li>`)}</ul>`}
  `;
}

/** @param {{text: string}} props */
export const Draft = ({ text }) =>
  html`<div class="prose draft">
    ${text.split(/^ *```.*\n?/m).map((part, index) =>
      index % 2
        ? html`<pre><code>${part.trimEnd()}</code></pre>`
        : part
            .trim()
            .split(/\n{2,}/)
            .map(paragraph),
    )}
  </div>`;
