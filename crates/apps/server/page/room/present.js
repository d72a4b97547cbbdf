// The end of a thread: what is being sent, written or asked right now.
import { html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Approval } from "./approval.js";
import { Draft } from "./draft.js";
import { Run } from "./message.js";

/**
 * @param {{
 *   feed: import("./feed.js").Feed,
 *   room: Room,
 *   person: Person,
 *   sending: import("./outbox.js").Letter[],
 * }} props
 */
export function Present({ feed, room, person, sending }) {
  const drafts = feed.drafts.use();
  // The log runs a moment ahead of the room's state and of the outbox, so where they differ the log
  // is right.
  const { events } = feed.log.value;
  const unsent = sending.filter(
    ({ id }) => !events.some((event) => event.type === "message" && event.id === id),
  );
  const approvals = /** @type {Logged<"approval_asked">[]} */ (room.approvals).filter(
    ({ approval }) =>
      !events.some((event) => event.type === "approval_answered" && event.approval === approval),
  );

  /** @param {Agent} agent */
  function drawAgent({ name, is_working }) {
    const text = drafts.get(name);
    if (text) {
      return html`<${Run}
        key=${name}
        class="is-streaming"
        by=${{ kind: "agent", name }}
        status=${t("writing…")}
      >
        <${Draft} text=${text} />
      <//>`;
    }
    const turn = events.findLast(({ type, by }) => type.startsWith("turn_") && by.name === name);
    const isWorking = turn && turn.seq > room.seq ? turn.type === "turn_started" : is_working;
    if (!isWorking || approvals.some(({ by }) => by.name === name)) return null;
    return html`<p key=${name} class="note working">
      <span class="dots" aria-hidden="true"><i></i><i></i><i></i></span>
      ${t("{name} is working", { name })}
    </p>`;
  }

  return html`
    ${
      unsent.length > 0 &&
      html`<${Run}
        class="is-sending"
        by=${{ kind: "person", name: person.name }}
        status=${t("sending…")}
      >
        ${unsent.map(({ id, text }) => html`<p key=${id} class="plain">${text}</p>`)}
      <//>`
    }
    ${approvals.map(
      (asked) =>
        html`<${Approval} key=${asked.approval} room=${room} person=${person} asked=${asked} />`,
    )}
    ${room.agents.map(drawAgent)}
  `;
}
