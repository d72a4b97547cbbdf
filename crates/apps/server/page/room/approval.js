// An agent's request for approval: the question while it is open, and its record afterwards.
import { call, path } from "../lib/api.js";
import { revealed } from "../lib/format.js";
import { html, submitted, useEffect, useElement, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Fold, ticked, Verbatim } from "../parts/bits.js";
import { Diff, DiffCount } from "../parts/diff.js";
import { Icon } from "../parts/icon.js";
import { attempt } from "../parts/toasts.js";

/** @typedef {Logged<"approval_asked">} Asked */

/** @param {{asked: Asked}} props */
function Subject({ asked: { change, summary } }) {
  if (!change) return html`<${Verbatim} text=${revealed(summary)} />`;
  return html`
    <p class="diff-path"><code>${revealed(change.path)}</code><${DiffCount} change=${change} /></p>
    <${Diff} change=${{ ...change, patch: change.patch && revealed(change.patch) }} />
  `;
}

/** @param {{room: string, asked: Asked}} props */
function Answers({ room, asked: { approval, grants } }) {
  const [isRefusing, setRefusing] = useState(false);
  const [isBusy, setBusy] = useState(false);
  const input = useElement();
  useEffect(() => input.current?.focus(), [isRefusing]);

  /** @type {(answer: Answer, reason?: string) => Promise<void>} */
  async function reply(answer, reason) {
    setBusy(true);
    await attempt(() =>
      call("POST", path`/rooms/${room}/approvals/${approval}`, { answer, reason }),
    );
    setBusy(false);
    // These buttons are about to go, and would take the focus with them.
    if (matchMedia("(hover: hover)").matches) document.getElementById("composer")?.focus();
  }

  if (isRefusing) {
    return html`<form
      class="row wraps"
      onSubmit=${submitted(({ reason }) => reply("refuse", reason.trim() || undefined))}
    >
      <input
        ref=${input}
        class="grow"
        name="reason"
        autocomplete="off"
        aria-label=${t("Reason")}
        placeholder=${t("Tell the agent why (optional)")}
      />
      <button class="button danger" disabled=${isBusy}>${t("Refuse")}</button>
      <button type="button" class="button" onClick=${() => setRefusing(false)}>
        ${t("Cancel")}
      </button>
    </form>`;
  }
  return html`<div class="row wraps">
    <button type="button" class="button primary" disabled=${isBusy} onClick=${() => reply("allow")}>
      ${t("Allow once")}
    </button>
    ${
      grants.length > 0 &&
      html`<button
        type="button"
        class="button"
        disabled=${isBusy}
        aria-describedby="grants-${approval}"
        onClick=${() => reply("always")}
      >
        ${t("Always allow")}
      </button>`
    }
    <button type="button" class="button" disabled=${isBusy} onClick=${() => setRefusing(true)}>
      ${t("Refuse…")}
    </button>
    ${
      grants.length > 0 &&
      html`<p class="hint grants" id="grants-${approval}">
        ${t("“Always” covers")} ${grants.map((grant) => html` <code>${revealed(grant)}</code>`)}
      </p>`
    }
  </div>`;
}

/** @param {{room: Room, person: Person, asked: Asked}} props */
export function Approval({ room, person, asked }) {
  const mayAnswer = room.role === "owner" || (room.role === "member" && asked.for === person.name);
  return html`<div
    class="approval"
    role="group"
    aria-label=${t("Approval needed")}
    data-seq=${asked.seq}
  >
    <p class="approval-head">
      <${Icon} name="shield" />
      <b>${t("{name} asks to use {tool}", { name: asked.by.name, tool: asked.tool })}</b>
      <span class="hint">${ticked(revealed(asked.reason))}</span>
    </p>
    <${Subject} asked=${asked} />
    <div class="approval-foot">
      ${
        mayAnswer
          ? html`<${Answers} room=${room.id} asked=${asked} />`
          : html`<p class="hint">
            ${t("Waiting for {name} or an owner of the room.", { name: asked.for })}
          </p>`
      }
    </div>
  </div>`;
}

/** @type {Record<Answer, import("../lib/words.js").Phrase>} */
const OUTCOMES = {
  allow: "{by} allowed once",
  always: "{by} allowed always",
  refuse: "{by} refused",
};

/** @param {{asked: Asked, answer?: Logged<"approval_answered">}} props */
export function Answered({ asked, answer }) {
  const outcome = answer
    ? t(OUTCOMES[answer.answer], { by: answer.by.name })
    : t("Nobody answered");
  const summary = html`
    <b>${outcome}</b><code class="clip">${asked.summary}</code><${Icon} name="shield" />
  `;
  return html`
    <${Fold} class="step" summary=${summary}><${Subject} asked=${asked} /><//>
    ${answer?.reason && html`<p class="step-line reason">“${answer.reason}”</p>`}
  `;
}
