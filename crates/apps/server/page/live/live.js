// A room's devices and shares, above everything else in it.
import { html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { openDialog } from "../parts/dialog.js";
import { isLive } from "../room/attachments.js";
import { Card } from "./card.js";
import { Device } from "./device.js";
import { Preview } from "./preview.js";

/** @param {import("./card.js").Props} card */
function Share(card) {
  const { name, shape, attached_by } = card.attachment;
  const about = t(
    shape === "screen" ? "{name} is sharing their screen" : "{name} is sharing their camera",
    { name: attached_by },
  );
  const preview = () => html`<${Preview} room=${card.room.id} name=${name} />`;
  return html`<${Card} ...${card} icon=${shape} about=${about}>
    <button
      type="button"
      class="enlarge"
      title=${t("Enlarge")}
      onClick=${() => openDialog(name, preview(), true)}
    >
      ${preview()}
    </button>
  <//>`;
}

/** @param {{feed: import("../room/feed.js").Feed, room: Room, isWide: boolean}} props */
export function Live({ feed, room, isWide }) {
  const attachments = room.attachments.filter(isLive);
  if (!attachments.length) return null;
  // Only the latest cards start open, so that every card's head stays in view.
  const firstOpen = attachments.length - (isWide ? 3 : 1);
  return html`<section class="live" aria-label=${t("Live devices")} tabindex="0">
    ${attachments.map(
      (one, index) =>
        html`<${one.kind === "share" ? Share : Device}
          key="${one.kind} ${one.name}"
          feed=${feed}
          room=${room}
          attachment=${one}
          startsOpen=${index >= firstOpen}
        />`,
    )}
  </section>`;
}
