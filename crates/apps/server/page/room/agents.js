// The side panel's agents: their context, and the means to stop them.
import { call, get, path } from "../lib/api.js";
import { who } from "../lib/format.js";
import { html, useLoad } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Avatar, Fold, IconButton, Waiting } from "../parts/bits.js";
import { Choices, chosenIn } from "../parts/choices.js";
import { confirmThen, DialogForm, openDialog } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { attempt } from "../parts/toasts.js";
import { knownAgents } from "../views/new-room.js";
import { fullness, Meter, Split } from "./context.js";

/** @type {(room: Room, name: string) => string} */
const seat = (room, name) => path`/rooms/${room.id}/agents/${name}`;

/** @param {{room: Room}} props */
function Bring({ room }) {
  const others = useLoad(
    async () =>
      (await knownAgents()).filter(({ name }) => !room.agents.some((agent) => agent.name === name)),
    [],
  );
  /** @type {(fields: object, form: HTMLFormElement) => Promise<unknown>} */
  const bring = (_, form) =>
    Promise.all(chosenIn(form).map((name) => call("PUT", seat(room, name))));
  return html`<${DialogForm} action=${t("Add")} onSubmit=${bring}>
    <${Choices} legend=${t("Agents")} kind="agent" ...${others} />
  <//>`;
}

/** @param {{room: Room, agent: Agent}} props */
function Breakdown({ room, agent }) {
  const context = useLoad(
    async () => /** @type {AgentWindow[]} */ ((await get(path`/rooms/${room.id}/context`)).agents),
    [agent.tokens, room.attachments.length],
  );
  const ledger = context.data?.find((one) => one.agent === agent.name);
  return context.data
    ? ledger && html`<${Split} ledger=${ledger} />`
    : html`<${Waiting} ...${context} />`;
}

/** @param {{room: Room, agent: Agent}} props */
function AgentCard({ room, agent }) {
  const { name, description, brought_by, model, is_working } = agent;
  const stop = () => attempt(() => call("POST", `${seat(room, name)}/stop`));
  const remove = () =>
    confirmThen(
      {
        title: t("Remove {name}?", { name }),
        text: t("It stops working here. Its messages stay."),
        action: t("Remove"),
      },
      () => call("DELETE", seat(room, name)),
    );
  const control = is_working
    ? html`<button
      type="button"
      class="button small"
      aria-label=${t("Stop {name}", { name })}
      onClick=${stop}
    >
      <${Icon} name="stop" />${t("Stop")}
    </button>`
    : html`<${IconButton}
      class="shy"
      icon="close"
      label=${t("Remove {name}", { name })}
      onClick=${remove}
    />`;
  const figure = agent.tokens ? fullness(agent.tokens, agent.window) : t("no reply yet");
  const summary = html`
    <span class="clip">${t("Context")}</span><span class="figure">${figure}</span>
  `;
  return html`<li class="entry agent-card">
    <div class="row">
      <${Avatar} name=${name} kind="agent" isPresent=${is_working} />
      <span class="clip" title=${description}>
        <b>${name}</b>
        <small class="clip">
          ${is_working ? t("Working…") : t("Brought by {name}", { name: who(brought_by) })}
        </small>
      </span>
      ${room.role !== "viewer" && control}
    </div>
    <${Meter} agent=${agent} />
    <${Fold} summary=${summary}>
      <${Breakdown} room=${room} agent=${agent} />
      ${model && html`<p class="hint clip model" title=${model}>${model}</p>`}
    <//>
  </li>`;
}

/** @param {{room: Room}} props */
export function Agents({ room }) {
  const bring = () => openDialog(t("Bring an agent"), html`<${Bring} room=${room} />`);
  return html`<section aria-labelledby="agents-title">
    <div class="section-head">
      <h2 id="agents-title">${t("Agents")}</h2>
      ${
        room.role !== "viewer" &&
        html`<${IconButton} icon="plus" label=${t("Bring an agent")} onClick=${bring} />`
      }
    </div>
    ${!room.agents.length && html`<p class="blank">${t("No agents here.")}</p>`}
    <ul>
      ${room.agents.map(
        (agent) => html`<${AgentCard} key=${agent.name} room=${room} agent=${agent} />`,
      )}
    </ul>
  </section>`;
}
