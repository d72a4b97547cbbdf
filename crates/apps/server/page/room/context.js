// How full an agent's context is, and with what.
import { compact, tokens } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Avatar, Fold } from "../parts/bits.js";

/** @param {{parts: {kind: string, tokens: number}[], whole: number}} props */
function Bar({ parts, whole }) {
  let start = 0;
  return html`<svg class="meter" viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true">
    ${parts.map((part) => {
      const x = start;
      const width = (100 * part.tokens) / Math.max(whole, 1);
      start += width;
      return html`<rect class="kind-${part.kind}" x=${x} width=${width} height="1" />`;
    })}
  </svg>`;
}

/** @type {(used: number, window: number | null) => string} */
export const fullness = (used, window) =>
  window ? t("{used} of {window}", { used: compact(used), window: compact(window) }) : tokens(used);

/** @param {{agent: Agent}} props */
export function Meter({ agent: { name, tokens: used, window } }) {
  if (!window) return null;
  const kind = used > 0.8 * window ? "full" : "used";
  // A sliver shows that something is there, however large the window.
  const shown = used && Math.max(used, window / 50);
  return html`<div
    role="meter"
    aria-label=${t("Context of {name}", { name })}
    aria-valuemin="0"
    aria-valuemax=${window}
    aria-valuenow=${Math.min(used, window)}
    aria-valuetext=${fullness(used, window)}
  >
    <${Bar} parts=${[{ kind, tokens: shown }]} whole=${window} />
  </div>`;
}

/** @param {{ledger: AgentWindow}} props */
export function Split({ ledger: { segments, total } }) {
  const parts = [...new Set(segments.map(({ kind }) => kind))].map((kind) => {
    const items = segments.filter((segment) => segment.kind === kind);
    return { kind, items, tokens: items.reduce((sum, item) => sum + item.tokens, 0) };
  });
  const draw = (/** @type {typeof parts[0]} */ part) => {
    const summary = html`
      <span class="swatch kind-${part.kind}"></span>
      <span class="clip">${term(part.kind)}</span>
      <span class="figure">${compact(part.tokens)}</span>
    `;
    return html`<${Fold} key=${part.kind} summary=${summary}>
      <ul>
        ${part.items.map(
          ({ name, tokens: count }) =>
            html`<li>
              <span class="clip">${name}</span><span class="figure">${compact(count)}</span>
            </li>`,
        )}
      </ul>
    <//>`;
  };
  return html`<div class="split"><${Bar} parts=${parts} whole=${total} />${parts.map(draw)}</div>`;
}

/** @param {{ledgers: AgentWindow[]}} props */
export const Ledgers = ({ ledgers }) =>
  html`<div class="stack">
    ${!ledgers.length && html`<p class="hint">${t("No agents here.")}</p>`}
    ${ledgers.map(
      (ledger) =>
        html`<section>
          <div class="row">
            <${Avatar} name=${ledger.agent} kind="agent" />
            <h3 class="clip">${ledger.agent}</h3>
            <span class="figure">${fullness(ledger.total, ledger.window)}</span>
          </div>
          <${Split} ledger=${ledger} />
        </section>`,
    )}
  </div>`;
