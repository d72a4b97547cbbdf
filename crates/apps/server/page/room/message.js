// What someone said, and a reviewer's verdict.
import { clock, moment } from "../lib/format.js";
import { classes, html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Avatar, Fold } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";
import { Prose } from "./prose.js";

/**
 * What one author said or did in a row.
 * @param {{
 *   by: Author,
 *   at?: string,
 *   status?: string,
 *   class?: string,
 *   children: import("../lib/ui.js").Children,
 * }} props
 */
export const Run = ({ by, at, status, class: extra, children }) =>
  html`<article class=${classes("run", extra)} aria-label=${by.name}>
    <${Avatar} ...${by} />
    <div class="run-body">
      <div class="byline">
        <b>${by.name}</b>
        ${by.kind === "agent" && html`<span class="tag">${t("Agent")}</span>`}
        ${at && html`<time datetime=${at} title=${moment(at)}>${clock(at)}</time>`}
        ${status && html`<span class="hint">${status}</span>`}
      </div>
      ${children}
    </div>
  </article>`;

/** @param {Finding} finding */
const drawFinding = ({ file, start, end, description }) =>
  html`<li>
    <code>${file}:${start}${end > start ? `–${end}` : ""}</code><span>${description}</span>
  </li>`;

/** @param {{message: Logged<"message">}} props */
export function Message({ message }) {
  const { verdict, findings, text } = message;
  const prose = html`<${Prose} message=${message} />`;
  if (!verdict) return prose;
  const saysMore = text
    .split("\n")
    .map((line) => line.replace(/^[\s`*#]+|[\s`*]+$/g, ""))
    .some(
      (line) => line && line !== verdict && !findings.some(({ file }) => line.includes(`${file}:`)),
    );
  const count = findings.length;
  return html`
    <div class="verdict is-${verdict.toLowerCase()}">
      <p class="verdict-head">
        <${Icon} name=${verdict.toLowerCase()} /><b>${verdict}</b>
        ${
          count > 0 &&
          html`<span>${t(count === 1 ? "1 finding" : "{count} findings", { count })}</span>`
        }
      </p>
      ${count > 0 && html`<ul>${findings.map(drawFinding)}</ul>`}
    </div>
    ${
      saysMore &&
      (count
        ? html`<${Fold} class="step" summary=${t("Full reply")}>
          <div class="padded">${prose}</div>
        <//>`
        : prose)
    }
  `;
}
