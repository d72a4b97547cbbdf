// The frame of one live attachment. Its head is always shown, and its body folds away.
import { html, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { IconButton } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";
import { detach } from "../room/attachments.js";

/** @typedef {import("../lib/ui.js").Children} Children */
/** @typedef {{room: Room, attachment: Attachment, startsOpen: boolean}} Props */

/** @param {Props & {icon: string, about: string, tags?: Children, children: Children}} props */
export function Card({ room, attachment, startsOpen, icon, about, tags, children }) {
  const [chosen, choose] = useState(/** @type {boolean | null} */ (null));
  const isOpen = chosen ?? startsOpen;
  const { name } = attachment;
  return html`<div class="live-card" role="group" aria-label=${name}>
    <div class="row">
      <span class="tile"><${Icon} name=${icon} /></span>
      <span class="grow">
        <span class="row wraps"><b>${name}</b>${tags}</span><small>${about}</small>
      </span>
      <${IconButton}
        icon="chevron"
        label=${t("Details of {name}", { name })}
        aria-expanded=${isOpen}
        onClick=${() => choose(!isOpen)}
      />
      ${
        room.role !== "viewer" &&
        html`<${IconButton}
          icon="close"
          label=${t("Detach {name}", { name })}
          onClick=${() => detach(room, attachment)}
        />`
      }
    </div>
    ${isOpen && children}
  </div>`;
}
