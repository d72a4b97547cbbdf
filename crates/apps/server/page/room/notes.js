// The notes between a thread's messages: who came, what was attached, and what went wrong.
import { moment } from "../lib/format.js";
import { classes, html } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { ticked } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";

/**
 * @param {RoomEvent} event
 * @returns {[icon: string, text: string] | null}
 */
export function describe(event) {
  const by = event.by.name;
  const name = "name" in event ? event.name : "";
  switch (event.type) {
    case "created":
      return ["room", t("{by} created the room", { by })];
    case "forked":
      return ["fork", t("{by} forked this room from another", { by })];
    case "renamed":
      return ["edit", t("{by} renamed the room to “{title}”", { by, title: event.title })];
    case "joined":
      return [
        "person",
        t("{name} is in the room as {role}", { name, role: term(event.role).toLowerCase() }),
      ];
    case "left":
    case "agent_left":
      return ["leave", t(by === name ? "{name} left" : "{by} removed {name}", { by, name })];
    case "agent_joined":
      return ["agent", t("{by} brought {name}", { by, name })];
    case "attached":
      if (event.kind === "share") {
        return [
          "share",
          t(event.shape === "screen" ? "{by} shared their screen" : "{by} shared their camera", {
            by,
          }),
        ];
      }
      return [event.kind, t("{by} attached {name}", { by, name })];
    case "detached":
      return ["close", t("{by} detached {name}", { by, name })];
    case "watched": {
      const { device, pattern, agent } = event;
      return [
        "watch",
        t("{by} set a watch on {device}: “{pattern}” wakes {agent}", {
          by,
          device,
          pattern,
          agent,
        }),
      ];
    }
    case "unwatched":
      return ["watch", t("{by} ended a watch on {device}", { by, device: event.device })];
    case "stopped":
      return ["stop", t("{by} stopped {name}", { by, name: event.agent })];
    case "notice":
      return ["bell", event.text];
    case "turn_ended":
      if (event.status === "done") return null;
      if (event.status === "interrupted") return ["stop", t("{by} was interrupted", { by })];
      return ["fail", t("{by} could not finish: {error}", { by, error: event.error ?? "?" })];
    default:
      return null;
  }
}

/** @param {{event: RoomEvent}} props */
export function Note({ event }) {
  const [icon, text] = describe(event) ?? [];
  if (!text) return null;
  return html`<p
    class=${classes("note", icon === "fail" && "is-error")}
    data-seq=${event.seq}
    title=${moment(event.at)}
  >
    <${Icon} name=${icon} />
    <span>${event.type === "notice" || event.type === "turn_ended" ? ticked(text) : text}</span>
  </p>`;
}
