// Every skill, agent and command that a person can use, by where it comes from.
import { replace } from "../lib/route.js";
import { html } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Empty, Lines, SearchBox, ticked } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";
import { Section } from "../settings/section.js";
import { itemLink, ownerOf } from "./contents.js";

/** @type {Record<string, import("../lib/words.js").Phrase>} */
const SCOPES = {
  user: "What you added, forked or wrote. It goes with you into any room.",
  project: "From the project's files. It wins over anything else of the same name.",
  org: "Shared by your whole organization.",
  builtin: "Comes with gremio.",
};

/** The text without case or accents, for searching. @param {string} text */
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** @param {LibraryItem} item */
function drawCard(item) {
  const { kind, name, description, version, scope, is_shadowed, skills, equipped } = item;
  const held = [...new Set([...skills, ...equipped])];
  return html`<li key="${kind} ${name}" class="ware">
    <span class="tile is-${kind}"><${Icon} name=${kind} /></span>
    <div class="ware-body">
      <h3>
        ${
          is_shadowed && scope !== "user"
            ? name
            : html`<a href=${itemLink("read", item)}>${name}</a>`
        }
      </h3>
      <small>${[term(kind), version].filter(Boolean).join(" · ")}</small>
      <p class="excerpt hint">
        ${is_shadowed ? t("Not in use: a more specific one has its name.") : description}
      </p>
      ${
        held.length > 0 &&
        html`<p class="row wraps">
          ${held.map((skill) => html`<span class="tag is-accent">${skill}</span>`)}
        </p>`
      }
    </div>
  </li>`;
}

/**
 * Draws a problem. A file that cannot be loaded has no card, so its problem links to it.
 * @param {string} problem
 */
function drawProblem(problem) {
  const item = ownerOf(problem);
  return item
    ? html`<a href=${itemLink("read", item)}>${item.name}</a> · ${ticked(problem)}`
    : problem;
}

/** @param {{person: Person, library: LibraryView, query: URLSearchParams, kind: string}} props */
export function Cascade({ person, library, query, kind }) {
  const q = query.get("q") ?? "";
  const change = (/** @type {object} */ part) =>
    replace(`#/library?${new URLSearchParams({ q, kind, ...part })}`);
  const words = folded(q).split(/\s+/);
  const found = library.items.filter(
    (item) =>
      (!kind || item.kind === kind) &&
      words.every((word) => folded(`${item.name} ${item.description}`).includes(word)),
  );
  const mayWrite = person.role !== "viewer";

  /** @param {string} scope */
  function drawScope(scope) {
    const items = found.filter((item) => item.scope === scope);
    if (!items.length && (scope !== "user" || !mayWrite || q || kind)) return null;
    return html`<${Section} key=${scope} title=${term(scope)} text=${t(SCOPES[scope])}>
      ${
        items.length
          ? html`<ul class="wares">${items.map(drawCard)}</ul>`
          : html`<p class="blank">
            ${t("Nothing yet. Add from a marketplace, fork one of those below, or write your own.")}
          </p>`
      }
    <//>`;
  }

  return html`
    <div class="row wraps" role="search">
      <${SearchBox}
        label=${t("Filter by name or description")}
        value=${q}
        onInput=${(event) => change({ q: event.target.value })}
      />
      <select
        aria-label=${t("Kind")}
        value=${kind}
        onChange=${(event) => change({ kind: event.target.value })}
      >
        <option value="">${t("All kinds")}</option>
        ${["skill", "agent", "command"].map(
          (one) => html`<option value=${one}>${term(one)}</option>`,
        )}
      </select>
      ${
        mayWrite &&
        html`<a class="button primary" href="#/library/write">
          <${Icon} name="plus" />${t("Write your own")}
        </a>`
      }
    </div>
    <${Lines}
      isError
      title=${t("Problems in your library")}
      lines=${library.problems.map(drawProblem)}
    />
    <p class="unseen" role="status">
      ${(q || kind) && t("Results: {count}", { count: found.length })}
    </p>
    ${Object.keys(SCOPES).map(drawScope)}
    ${
      !found.length &&
      html`<${Empty}
        icon="search"
        title=${t("Nothing matches")}
        text=${t("Try fewer words, or other words.")}
      />`
    }
  `;
}
