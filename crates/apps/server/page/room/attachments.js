// The side panel's attachments, with the shape that agents see of each.
import { call, path } from "../lib/api.js";
import { tokens, who } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Fold, IconButton, Verbatim } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";
import { attempt } from "../parts/toasts.js";

/**
 * Whether an attachment is a device or a share, whose `shape` is only its kind.
 * @param {Attachment} attachment
 */
export const isLive = ({ kind }) => kind === "device" || kind === "share";

/** @type {(room: Room, attachment: Attachment) => Promise<void>} */
export const detach = (room, { kind, name }) =>
  attempt(() => call("DELETE", path`/rooms/${room.id}/attachments?kind=${kind}&name=${name}`));

/** @param {{room: Room, attachment: Attachment}} props */
function Attached({ room, attachment }) {
  const { kind, name, attached_by, shape, tokens: count } = attachment;
  const short = kind === "file" ? (name.split("/").findLast(Boolean) ?? name) : name;
  return html`<li class="entry attachment">
    <div class="row">
      <span class="tile"><${Icon} name=${kind} /></span>
      <span class="clip" title="${name} · ${t("Attached by {name}", { name: who(attached_by) })}">
        <b>${short}</b>
        <small class="clip">${term(kind)}${count > 0 && ` · ${tokens(count)}`}</small>
      </span>
      ${
        kind === "upload" &&
        html`<a
          class="icon-button"
          href=${path`/rooms/${room.id}/uploads/${name}`}
          download
          aria-label=${t("Download {name}", { name })}
        >
          <${Icon} name="download" />
        </a>`
      }
      ${
        room.role !== "viewer" &&
        html`<${IconButton}
          icon="close"
          label=${t("Detach {name}", { name })}
          onClick=${() => detach(room, attachment)}
        />`
      }
    </div>
    ${
      shape &&
      !isLive(attachment) &&
      html`<${Fold} summary=${t("Shape")} startsOpen=${kind === "upload"}>
        <${Verbatim} text=${shape} />
      <//>`
    }
  </li>`;
}

/** @param {{room: Room}} props */
export const Attachments = ({ room }) =>
  html`<section aria-labelledby="attachments-title">
    <div class="section-head"><h2 id="attachments-title">${t("Attachments")}</h2></div>
    ${
      !room.attachments.length &&
      html`<p class="blank">
        ${t(
          room.role === "viewer"
            ? "Nothing is attached."
            : "Mention a skill, a file or an app with @, and every agent here has it.",
        )}
      </p>`
    }
    <ul>
      ${room.attachments.map(
        (one) => html`<${Attached} key="${one.kind} ${one.name}" room=${room} attachment=${one} />`,
      )}
    </ul>
  </section>`;
