// A change to a file, from unified hunks.
import { html, useMemo } from "../lib/ui.js";
import { t } from "../lib/words.js";

/** @typedef {{kind: string, text: string, before?: number, after?: number}} Line */

/** @param {string} patch */
function parse(patch) {
  /** @type {Line[]} */
  const lines = [];
  let before = 0;
  let after = 0;
  let beforeEnd = 0;
  let afterEnd = 0;
  for (const text of patch.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?/.exec(text);
    if (hunk) {
      before = Number(hunk[1]);
      after = Number(hunk[3]);
      beforeEnd = before + Number(hunk[2] ?? 1);
      afterEnd = after + Number(hunk[4] ?? 1);
    }
    // Only the counts tell a file's `---` heading from a removed line.
    const isBetween = before >= beforeEnd && after >= afterEnd;
    if (hunk || isBetween || text.startsWith("\\")) lines.push({ kind: "hunk", text });
    else if (text.startsWith("+")) lines.push({ kind: "added", text, after: after++ });
    else if (text.startsWith("-")) lines.push({ kind: "removed", text, before: before++ });
    else lines.push({ kind: "same", text, before: before++, after: after++ });
  }
  return lines;
}

/** @param {{change: Change}} props */
export function DiffCount({ change: { patch } }) {
  if (!patch) return null;
  return html`<span class="diff-count">
    <span class="is-added">+${patch.match(/^\+/gm)?.length ?? 0}</span>
    <span class="is-removed">−${patch.match(/^-/gm)?.length ?? 0}</span>
  </span>`;
}

/** @param {Line} line */
const draw = ({ kind, text, before, after }) =>
  html`<div class="line is-${kind}">
    <span class="number" aria-hidden="true">${before}</span>
    <span class="number" aria-hidden="true">${after}</span>
    <span>${text}</span>
  </div>`;

/** @param {{change: Change}} props */
export function Diff({ change: { path, patch } }) {
  const lines = useMemo(() => patch && parse(patch).map(draw), [patch]);
  if (!lines) {
    return html`<p class="hint padded">${t("There is no diff to show for {path}.", { path })}</p>`;
  }
  return html`<div
    class="diff"
    tabindex="0"
    role="group"
    aria-label=${t("Changes to {path}", { path })}
  >
    ${lines}
  </div>`;
}
