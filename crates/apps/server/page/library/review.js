// What a person reads about a skill or an agent before they agree to it.
import { compact, list, percent, revealed, size } from "../lib/format.js";
import { classes, html } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Fold, ticked } from "../parts/bits.js";
import { Diff } from "../parts/diff.js";
import { Icon } from "../parts/icon.js";

/** @typedef {import("../lib/ui.js").Children} Children */

/** @type {(label: string, content: Children, isRisky?: boolean) => Children} */
const fact = (label, content, isRisky) =>
  content &&
  html`<div class=${classes(isRisky && "is-risky")}><dt>${label}</dt><dd>${content}</dd></div>`;

/** @type {<T>(items: T[], draw: (item: T) => Children) => Children} */
const each = (items, draw) =>
  items.length > 0 && html`<ul>${items.map((item) => html`<li>${draw(item)}</li>`)}</ul>`;

/** @param {Capability} power */
const drawPower = ({ kind, path, what }) =>
  html`<span class="tag is-warn">${term(kind)}</span> <code>${revealed(path)}</code> ${kind !== "script" && revealed(what)}`;

/** @param {string} name */
const drawName = (name) => html`<code>${name}</code>`;

/** @param {Review["findings"][0]} finding */
const drawFinding = ({ severity, path, line, message }) =>
  html`<span class="tag ${severity === "error" ? "is-bad" : "is-warn"}">${term(severity)}</span> <code>
    ${path}:${line}
  </code> ${ticked(message)}`;

/** @param {Review["claims"][0]} claim */
function drawClaim({ pass_rate, runs, suite, variant, model, date }) {
  const terms = [suite, variant, runs !== null && t("Runs: {count}", { count: runs }), model, date];
  return html`<b>${t("{share} passed", { share: percent(pass_rate) })}</b> <span class="hint">
    ${terms.filter(Boolean).join(" · ")}
  </span>`;
}

/** @param {{review: Review, newPowers: Capability[]}} props */
function Facts({ review, newPowers }) {
  const {
    author,
    license,
    tokens,
    files,
    bytes,
    findings,
    outside,
    claims,
    powers,
    hosts,
    credentials,
    needs,
    carries,
  } = review;
  const count = t(files.length === 1 ? "1 file" : "{count} files", { count: files.length });
  const caveat = html`<p class="caveat">${t("The publisher's claim. Nobody has verified it.")}</p>`;
  return html`<dl class="facts">
    ${fact(t("New, or changed, that could run"), each(newPowers, drawPower), true)}
    ${fact(t("Hosts that it asks for"), each(hosts, drawName), true)}
    ${fact(t("Credentials that it asks for"), each(credentials, drawName), true)}
    ${fact(t("Could run"), each(powers, drawPower) || t("Nothing"), powers.length > 0)}
    ${fact(t("Licence"), license ?? t("None stated"))} ${fact(t("Author"), author)}
    ${fact(
      t("Token cost"),
      t("About {listed} in every request, and {loaded} in use", {
        listed: compact(tokens.listed),
        loaded: compact(tokens.loaded),
      }),
    )}
    ${fact(t("Findings"), each(findings, drawFinding) || t("No problems"))}
    ${fact(
      t("Needs files that it lacks"),
      each(
        outside,
        (one) => html`<code>${one.needs}</code> <span class="hint">${one.path}:${one.line}</span>`,
      ),
    )}
    ${fact(
      t("Eval results"),
      claims.length ? html`${caveat}${each(claims, drawClaim)}` : t("None published"),
    )}
    ${fact(t("Needs"), list(needs))} ${fact(t("Carries"), list(carries))}
    ${fact(
      t("Files"),
      html`<${Fold} summary="${count}, ${size(bytes)}">
        ${each(files, (file) => html`<code>${revealed(file)}</code>`)}
      <//>`,
    )}
  </dl>`;
}

/** @type {Record<string, import("../lib/words.js").Phrase>} */
const OUTCOMES = { unchanged: "No change", merged: "Keeps your edits", removed: "Will be removed" };

/** @param {{change: Preview["changes"][0]}} props */
export function Planned({ change: { kind, name, outcome, version, review, new_powers, diff } }) {
  const isNews = outcome !== "unchanged";
  return html`<section class="card planned" aria-label=${name}>
    <div class="row">
      <span class="tile is-${kind}"><${Icon} name=${kind} /></span>
      <div class="grow">
        <h3>${name}</h3>
        <small>${[term(kind), version ?? review?.version].filter(Boolean).join(" · ")}</small>
      </div>
      ${OUTCOMES[outcome] && html`<span class="tag">${t(OUTCOMES[outcome])}</span>`}
    </div>
    ${
      isNews &&
      review &&
      html`<p>${review.description}</p><${Facts} review=${review} newPowers=${new_powers} />`
    }
    ${
      diff &&
      outcome !== "forked" &&
      html`<${Diff} change=${{ path: name, patch: revealed(diff) }} />`
    }
  </section>`;
}
