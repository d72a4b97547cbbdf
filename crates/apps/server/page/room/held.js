// A message that was not delivered: the offer to invite whoever it names, or the refusal.
import { list } from "../lib/format.js";
import { classes, html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { IconButton, ticked } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";
import { discard, inviteAndSend } from "./outbox.js";

/** @param {{letter: import("./outbox.js").Letter, onEdit: () => void}} props */
export function Held({ letter: { id, text, offer, problem }, onEdit }) {
  const names = offer ? [...offer.people, ...offer.agents] : [];
  const absent = t(
    names.length === 1 ? "{names} is not in this room." : "{names} are not in this room.",
    { names: list(names) },
  );
  /** @param {(id: string) => void} act */
  function settle(act) {
    act(id);
    document.getElementById("composer")?.focus();
  }
  return html`<div class=${classes("callout", "held", !offer && "is-error")} role="alert">
    <${Icon} name=${offer ? "person" : "fail"} />
    <p>
      <b>${problem ? ticked(problem) : absent}</b>
      <small class="clip">${t("Not sent")}: ${text}</small>
    </p>
    ${
      offer &&
      html`<button
        type="button"
        class="button small primary"
        aria-keyshortcuts="Enter"
        onClick=${() => settle(inviteAndSend)}
      >
        ${t("Invite and send")}<span aria-hidden="true">↵</span>
      </button>`
    }
    <button type="button" class="button small" aria-keyshortcuts="Escape" onClick=${onEdit}>
      ${t("Edit")}
    </button>
    <${IconButton} icon="close" label=${t("Dismiss")} onClick=${() => settle(discard)} />
  </div>`;
}
