// A device as it is now: its state, its last lines, its numbers and its watches.
import { compact, dollars, revealed, who } from "../lib/format.js";
import { html, useEffect, useState } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { ticked } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";
import { send } from "../room/outbox.js";
import { Card } from "./card.js";
import { Chart } from "./chart.js";

/**
 * The milliseconds after which a device's state is stale. The server repeats a quiet device's
 * signal every two seconds, so a longer gap is the server's fault.
 */
const STALE_AFTER = 10_000;

/** @param {Glance | undefined} glance */
function useIsStale(glance) {
  const [stale, setStale] = useState(/** @type {Glance | undefined | null} */ (null));
  useEffect(() => {
    const timer = setTimeout(() => setStale(glance), STALE_AFTER);
    return () => clearTimeout(timer);
  }, [glance]);
  return stale === glance;
}

/** @param {{glance: Glance | undefined}} props */
function State({ glance }) {
  if (useIsStale(glance)) {
    return html`<span class="tag is-warn">${t("No news from the server")}</span>`;
  }
  if (!glance) return html`<span class="tag">${t("Connecting…")}</span>`;
  return glance.problem
    ? html`<span class="tag is-bad">${t("Disconnected")}</span>`
    : html`<span class="tag is-accent">${t("Connected")}</span>`;
}

/** @param {{name: string, glance: Glance}} props */
function Readings({ name, glance: { problem, lines, dropped, rate, tail, series } }) {
  const figures = [
    t(lines === 1 ? "1 line" : "{count} lines", { count: compact(lines) }),
    t("{count} a second", { count: compact(rate) }),
    dropped > 0 && t("{count} dropped", { count: compact(dropped) }),
  ];
  return html`
    ${problem && html`<p class="problem">${ticked(revealed(problem))}</p>`}
    <div class="readings">
      <pre class="tail" role="group" aria-label=${t("Last lines of {name}", { name })} tabindex="0">
        ${revealed(tail.join("\n"))}
      </pre>
      ${
        series.length > 0 &&
        html`<ul class="charts">
          ${series.map((one) => html`<${Chart} key=${one.name} series=${one} />`)}
        </ul>`
      }
    </div>
    <p class="figure">${figures.filter(Boolean).join(" · ")}</p>
  `;
}

/** @param {Watch} watch */
function drawWatch({ seq, pattern, agent, ask, by, wakes, cost }) {
  const figures = [
    t("Set by {name}", { name: by }),
    t(wakes === 1 ? "1 wake" : "{count} wakes", { count: wakes }),
    cost > 0 && dollars(cost),
  ];
  return html`<li key=${seq}>
    <code>${revealed(pattern)}</code> ${t("wakes {name}", { name: agent })}${ask && `: ${ask}`}
    <small>${figures.filter(Boolean).join(" · ")}</small>
  </li>`;
}

/** @param {import("./card.js").Props & {feed: import("../room/feed.js").Feed}} props */
export function Device({ feed, ...card }) {
  const { room, attachment } = card;
  const { name } = attachment;
  const glance = feed.glanceAt(name).use();
  const watches = room.watches.filter(({ device }) => device === name);
  const about = `${term(attachment.shape ?? "device")} · ${t("Attached by {name}", { name: who(attachment.attached_by) })}`;
  const tags = html`
    <${State} glance=${glance} />
    ${watches.length > 0 && html`<span class="tag">${t("Watched")}</span>`}
  `;
  return html`<${Card} ...${card} icon="device" about=${about} tags=${tags}>
    ${glance && html`<${Readings} name=${name} glance=${glance} />`}
    ${
      watches.length > 0 &&
      html`<div class="row watches">
        <${Icon} name="watch" />
        <ul class="grow">${watches.map(drawWatch)}</ul>
        ${
          room.role !== "viewer" &&
          html`<button
            type="button"
            class="button small"
            onClick=${() => send(room.id, `/watch ${name} off`)}
          >
            ${t("Stop watching")}
          </button>`
        }
      </div>`
    }
  <//>`;
}
