// What an agent did on the way to its reply, one folded line each.
import { classes, html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Fold, Spinner, Verbatim } from "../parts/bits.js";
import { Diff, DiffCount } from "../parts/diff.js";
import { Icon } from "../parts/icon.js";

/** A diff of more lines than this starts folded. */
const SHORT_DIFF = 30;

/**
 * @param {{
 *   start?: Logged<"tool_started">,
 *   result?: Logged<"tool_finished">,
 *   isOver?: boolean,
 * }} props
 */
export function ToolCall({ start, result, isOver }) {
  const change = result?.change;
  const subject = change?.path ?? start?.summary ?? result?.output.split("\n")[0];
  let state = html`<${Spinner} /><span class="unseen">${t("Running")}</span>`;
  if (result?.is_error) {
    state = html`<span class="tag is-bad">${t(start ? "Failed" : "Not run")}</span>`;
  } else if (change) {
    state = html`
      ${change.is_new && html`<span class="tag">${t("New file")}</span>`}
      <${DiffCount} change=${change} />
    `;
  } else if (result) state = html`<${Icon} name="check" /><span class="unseen">${t("Done")}</span>`;
  else if (isOver) state = html`<span class="tag">${t("Interrupted")}</span>`;

  const summary = html`
    ${start?.subagent && html`<span class="tag">${start.subagent}</span>`}
    <b>${(start ?? result)?.tool}</b><code class="clip" title=${subject}>${subject}</code>${state}
  `;
  const isShort = !!change?.patch && change.patch.split("\n").length <= SHORT_DIFF;
  return html`<${Fold}
    class=${classes("step", change && "is-change")}
    summary=${summary}
    startsOpen=${isShort}
  >
    ${
      change
        ? html`<${Diff} change=${change} />`
        : html`
          ${start && html`<${Verbatim} text=${start.summary} />`}
          ${result && html`<${Verbatim} text=${result.output || t("No output.")} />`}
        `
    }
  <//>`;
}

/** @param {{name: string}} props */
export const SkillLoaded = ({ name }) =>
  html`<p class="step-line"><${Icon} name="skill" />${t("Loaded the skill {name}", { name })}</p>`;
