// A room's title, who is here, and its actions.
import { call, path } from "../lib/api.js";
import { list } from "../lib/format.js";
import { html, useElement } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Avatar, Field, IconButton } from "../parts/bits.js";
import { confirmThen, DialogForm, openDialog } from "../parts/dialog.js";
import { Bar } from "../parts/frame.js";
import { Icon } from "../parts/icon.js";
import { attempt } from "../parts/toasts.js";
import { enterFork, showOut } from "./verbs.js";

/** @param {{room: Room, person: Person}} props */
function Actions({ room: { id, title, role }, person }) {
  const popover = useElement();
  const url = path`/rooms/${id}`;
  const rename = () =>
    openDialog(
      t("Rename the room"),
      html`<${DialogForm} action=${t("Save")} onSubmit=${(fields) => call("PATCH", url, fields)}>
        <${Field} label=${t("Title")}>
          <input name="title" required autocomplete="off" defaultValue=${title} />
        <//>
      <//>`,
    );
  const fork = () => attempt(async () => enterFork((await call("POST", `${url}/fork`)).id));
  const leave = () =>
    confirmThen(
      {
        title: t("Leave {title}?", { title }),
        text: t("Someone will have to invite you back."),
        action: t("Leave"),
      },
      () => call("DELETE", path`/rooms/${id}/people/${person.name}`).then(() => showOut(id)),
    );
  const remove = () =>
    confirmThen(
      {
        title: t("Delete {title}?", { title }),
        text: t("Its history and its uploads are deleted for everyone."),
        action: t("Delete"),
      },
      () => call("DELETE", url).then(() => showOut(id)),
    );
  /** @type {(icon: string, label: string, act: () => void) => import("../lib/ui.js").Children} */
  const item = (icon, label, act) =>
    html`<button type="button" onClick=${act}><${Icon} name=${icon} />${label}</button>`;

  return html`
    <${IconButton} icon="more" label=${t("Room actions")} popovertarget="room-actions" />
    <div
      ref=${popover}
      id="room-actions"
      class="popover"
      popover="auto"
      onClick=${() => popover.current?.hidePopover()}
    >
      ${
        role !== "viewer" && [
          item("edit", t("Rename the room"), rename),
          item("fork", t("Fork the room"), fork),
        ]
      }
      <a href="${url}/export" download><${Icon} name="download" />${t("Export as Markdown")}</a>
      <a href="${url}/export?format=json" download>
        <${Icon} name="download" />${t("Export as JSON")}
      </a>
      ${item("leave", t("Leave the room"), leave)} ${role === "owner" && item("trash", t("Delete the room"), remove)}
    </div>
  `;
}

/** @param {{room: Room, person: Person, isPanelOpen: boolean, togglePanel: () => void}} props */
export function Header({ room, person, isPanelOpen, togglePanel }) {
  const present = room.people.filter(({ is_present }) => is_present).map(({ name }) => name);
  const label = t("Here now: {names}", { names: list(present) });
  return html`<${Bar} title=${room.title}>
    <div class="faces" role="img" aria-label=${label} title=${label}>
      ${present.slice(0, 4).map((name) => html`<${Avatar} key=${name} name=${name} />`)}
      ${present.length > 4 && html`<span class="figure">+${present.length - 4}</span>`}
    </div>
    <a
      class="icon-button"
      href="#/search?room=${room.id}"
      aria-label=${t("Search this room")}
      title=${t("Search this room")}
    >
      <${Icon} name="search" />
    </a>
    <${IconButton}
      icon="panel"
      label=${t("Members and attachments")}
      aria-expanded=${isPanelOpen}
      onClick=${togglePanel}
    />
    <${Actions} room=${room} person=${person} />
  <//>`;
}
