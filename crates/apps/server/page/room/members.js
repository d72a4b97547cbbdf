// The side panel's people, with what each has spent.
import { call, path } from "../lib/api.js";
import { compact, dollars, tokens } from "../lib/format.js";
import { html, useLoad } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Avatar, Field, IconButton, RoleOptions } from "../parts/bits.js";
import { Choices, chosenIn } from "../parts/choices.js";
import { confirmThen, DialogForm, openDialog } from "../parts/dialog.js";
import { inviteByLink } from "../settings/invitations.js";
import { everyone } from "../settings/people.js";

/** @type {(room: Room, name: string) => string} */
const seat = (room, name) => path`/rooms/${room.id}/people/${name}`;

/** @param {{room: Room, person: Person}} props */
function Invite({ room, person }) {
  const others = useLoad(async () => {
    const outside = (await everyone()).filter(
      ({ name }) => !room.people.some((member) => member.name === name),
    );
    return outside.map(({ name, role }) => ({ name, about: term(role) }));
  }, []);
  /** @type {(fields: Record<string, string>, form: HTMLFormElement) => Promise<unknown>} */
  const invite = ({ role }, form) =>
    Promise.all(chosenIn(form).map((name) => call("PUT", seat(room, name), { role })));
  return html`<${DialogForm} action=${t("Invite")} onSubmit=${invite}>
    <${Choices} legend=${t("People")} kind="person" ...${others} />
    <${Field} label=${t("Role")}>
      <select name="role">
        ${["member", "viewer"].map((role) => html`<option value=${role}>${term(role)}</option>`)}
      </select>
    <//>
    ${
      person.role === "owner" &&
      html`<button type="button" class="link" onClick=${() => inviteByLink(room.id)}>
        ${t("Invite someone new by link")}
      </button>`
    }
  <//>`;
}

/** @type {(room: Room, member: Member) => void} */
function manage(room, { name, role }) {
  const remove = () =>
    confirmThen(
      {
        title: t("Remove {name}?", { name }),
        text: t("They lose access to this room at once. Their messages stay."),
        action: t("Remove"),
      },
      () => call("DELETE", seat(room, name)),
    );
  openDialog(
    name,
    html`<${DialogForm}
      action=${t("Save")}
      onSubmit=${(fields) => call("PUT", seat(room, name), fields)}
    >
      <${Field} label=${t("Role")}>
        <select name="role"><${RoleOptions} chosen=${role} /></select>
      <//>
      <button type="button" class="link is-danger" onClick=${remove}>
        ${t("Remove from the room")}
      </button>
    <//>`,
  );
}

/**
 * What a person has spent. Tokens stand in for money when the model has no known price.
 * @param {{usage: Usage}} props
 */
function Spent({ usage: { input, output, cached, cost } }) {
  if (!input && !output) return null;
  const detail = t("{input} in, {cached} cached, {output} out", {
    input: compact(input),
    cached: compact(cached),
    output: compact(output),
  });
  return html`<span class="figure spent" title=${detail}>
    ${cost === null ? tokens(input + output) : dollars(cost)}
  </span>`;
}

/** @param {{room: Room, person: Person}} props */
export function Members({ room, person }) {
  const invite = () =>
    openDialog(t("Invite people"), html`<${Invite} room=${room} person=${person} />`);
  const former = Object.entries(room.usage).filter(
    ([name]) => !room.people.some((member) => member.name === name),
  );

  /** @param {Member} member */
  function draw(member) {
    const { name, role, is_present, usage } = member;
    return html`<li key=${name} class="entry row">
      <${Avatar} name=${name} isPresent=${is_present} />
      <span class="clip">
        <b>${name}</b>
        <small class="clip">${term(role)}${is_present && ` · ${t("here now")}`}</small>
      </span>
      ${
        room.role === "owner" &&
        name !== person.name &&
        html`<${IconButton}
          class="shy"
          icon="more"
          label=${t("Manage {name}", { name })}
          onClick=${() => manage(room, member)}
        />`
      }
      <${Spent} usage=${usage} />
    </li>`;
  }

  return html`<section aria-labelledby="members-title">
    <div class="section-head">
      <h2 id="members-title">${t("People")}</h2>
      ${
        room.role !== "viewer" &&
        html`<${IconButton} icon="plus" label=${t("Invite people")} onClick=${invite} />`
      }
    </div>
    <ul>
      ${room.people.map(draw)}
      ${former.map(
        ([name, usage]) =>
          html`<li key=${name} class="entry row">
            <${Avatar} name=${name} />
            <span class="clip">${name}<small>${t("No longer here")}</small></span>
            <${Spent} usage=${usage} />
          </li>`,
      )}
    </ul>
  </section>`;
}
