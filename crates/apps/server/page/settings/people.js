// Everyone on the server, and their roles.
import { call, get, path } from "../lib/api.js";
import { refreshMe } from "../lib/overview.js";
import { html, useLoad } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Avatar, IconButton, RoleOptions, Waiting } from "../parts/bits.js";
import { confirmThen } from "../parts/dialog.js";
import { attempt } from "../parts/toasts.js";
import { signInLink } from "./invitations.js";
import { Row, Section } from "./section.js";

/** @returns {Promise<Person[]>} */
export const everyone = async () => (await get(path`/people`)).people;

/** @param {Person & {isMe: boolean, reload: () => void}} props */
function Controls({ name, role, isMe, reload }) {
  /** @param {string} next */
  async function setRole(next) {
    await attempt(() => call("PUT", path`/people/${name}`, { role: next }));
    reload();
    if (isMe) refreshMe();
  }
  const remove = () =>
    confirmThen(
      {
        title: t("Remove {name}?", { name }),
        text: t("They lose access to every room at once. Their messages stay."),
        action: t("Remove"),
      },
      () => call("DELETE", path`/people/${name}`).then(reload),
    );
  return html`
    <select
      aria-label=${t("Role of {name}", { name })}
      value=${role}
      onChange=${(event) => setRole(event.target.value)}
    >
      <${RoleOptions} chosen=${role} />
    </select>
    <${IconButton}
      icon="link"
      label=${t("Sign-in link for {name}", { name })}
      onClick=${() => attempt(() => signInLink(name))}
    />
    <${IconButton}
      icon="trash"
      label=${t("Remove {name}", { name })}
      disabled=${isMe}
      onClick=${remove}
    />
  `;
}

/** @param {{person: Person}} props */
export function People({ person }) {
  const people = useLoad(everyone, []);
  const draw = (/** @type {Person} */ { name, role }) =>
    html`<${Row} key=${name} lead=${html`<${Avatar} name=${name} />`} title=${name}>
      ${
        person.role === "owner"
          ? html`<${Controls}
            name=${name}
            role=${role}
            isMe=${name === person.name}
            reload=${people.reload}
          />`
          : html`<span class="tag">${term(role)}</span>`
      }
    <//>`;
  return html`<${Section}
    title=${t("People")}
    text=${t("Viewers read. Members also write and bring agents. Owners also manage people.")}
  >
    ${
      people.data
        ? html`<ul class="card rows">${people.data.map(draw)}</ul>`
        : html`<${Waiting} ...${people} />`
    }
  <//>`;
}
