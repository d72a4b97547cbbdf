// Links that let someone in.
import { call, get, path } from "../lib/api.js";
import { moment } from "../lib/format.js";
import { rooms } from "../lib/overview.js";
import { Cell, html, useLoad } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Field, RoleOptions, Secret, Waiting } from "../parts/bits.js";
import { DialogForm, openDialog } from "../parts/dialog.js";
import { attempt } from "../parts/toasts.js";
import { Row, Section } from "./section.js";

const made = new Cell(0);

/**
 * @param {string} title
 * @param {object} terms
 */
async function makeLink(title, terms) {
  const { url, expires } = await call("POST", path`/invitations`, terms);
  made.set(made.value + 1);
  const label = t("Works once, until {time}", { time: moment(expires) });
  openDialog(title, html`<${Secret} label=${label} value=${url} />`);
}

/** @param {string} name */
export const signInLink = (name) =>
  makeLink(t("Sign-in link for {name}", { name }), { person: name });

/** @param {Record<string, string>} fields */
const create = ({ role, room, hours }) =>
  makeLink(t("Invitation link"), { role, room: room || undefined, hours: Number(hours) });

/** @param {string} [room] The room that the guest lands in. */
export const inviteByLink = (room) =>
  openDialog(
    t("Invite by link"),
    html`<${DialogForm} action=${t("Create link")} onSubmit=${create}>
      <${Field} label=${t("Role")}>
        <select name="role"><${RoleOptions} chosen="member" /></select>
      <//>
      <${Field} label=${t("Room")}>
        <select name="room">
          <option value="">${t("None")}</option>
          ${rooms.value?.map(
            ({ id, title }) => html`<option value=${id} selected=${id === room}>${title}</option>`,
          )}
        </select>
      <//>
      <${Field} label=${t("Expires in")}>
        <select name="hours">
          <option value="1">${t("1 hour")}</option>
          <option value="24" selected>${t("1 day")}</option>
          <option value="168">${t("{count} days", { count: 7 })}</option>
        </select>
      <//>
    <//>`,
  );

export function Invitations() {
  const open = useLoad(
    async () => /** @type {Invitation[]} */ ((await get(path`/invitations`)).invitations),
    [made.use()],
  );
  const listed = rooms.use();

  /** @param {Invitation} invitation */
  function draw({ id, role, room, person, expires }) {
    const place = listed?.find((line) => line.id === room)?.title;
    const title = person
      ? t("Sign-in link for {name}", { name: person })
      : [term(role), place].filter(Boolean).join(" · ");
    const revoke = () => attempt(() => call("DELETE", path`/invitations/${id}`).then(open.reload));
    return html`<${Row}
      key=${id}
      title=${title}
      text=${t("Expires {time}", { time: moment(expires) })}
    >
      <button
        type="button"
        class="button small"
        aria-label="${t("Revoke")}: ${title}"
        onClick=${revoke}
      >
        ${t("Revoke")}
      </button>
    <//>`;
  }

  const action = html`<button type="button" class="button primary" onClick=${() => inviteByLink()}>
    ${t("Invite by link")}
  </button>`;
  return html`<${Section}
    title=${t("Invitations")}
    text=${t("Each link lets one person in.")}
    action=${action}
  >
    ${
      open.data
        ? html`<ul class="card rows">
          ${
            open.data.length
              ? open.data.map(draw)
              : html`<li class="hint">${t("No open invitations.")}</li>`
          }
        </ul>`
        : html`<${Waiting} ...${open} />`
    }
  <//>`;
}
