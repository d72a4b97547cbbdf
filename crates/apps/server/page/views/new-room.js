// The dialog that makes a room.
import { call, get, path } from "../lib/api.js";
import { refreshOverview } from "../lib/overview.js";
import { go, roomLink } from "../lib/route.js";
import { html, useLoad } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Field } from "../parts/bits.js";
import { Choices, chosenIn } from "../parts/choices.js";
import { DialogForm, openDialog } from "../parts/dialog.js";

/** @type {(fields: Record<string, string>, form: HTMLFormElement) => Promise<void>} */
async function create({ title }, form) {
  const agents = chosenIn(form);
  const room = await call("POST", path`/rooms`, {
    title,
    agents: agents.length ? agents : undefined,
  });
  refreshOverview();
  go(roomLink(room.id));
}

/** The agents that the signed-in person can bring. */
export async function knownAgents() {
  /** @type {{entries: MenuEntry[]}} */
  const { entries } = await get(path`/menu?q=${"@"}`);
  return entries.filter((entry) => entry.kind === "agent");
}

function NewRoom() {
  const agents = useLoad(knownAgents, []);
  return html`<${DialogForm} action=${t("Create")} onSubmit=${create}>
    <${Field} label=${t("Title")}><input name="title" required autocomplete="off" /><//>
    <${Choices} legend=${t("Agents")} kind="agent" ...${agents} />
    <p class="hint">${t("Choose none to start with the project's default agent.")}</p>
  <//>`;
}

export const newRoom = () => openDialog(t("New room"), html`<${NewRoom} />`);
