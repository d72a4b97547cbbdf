// The first view: the latest room, or how to get one.
import { rooms } from "../lib/overview.js";
import { replace, roomLink, route } from "../lib/route.js";
import { html, useEffect } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Empty, Waiting } from "../parts/bits.js";
import { Frame } from "../parts/frame.js";
import { Icon } from "../parts/icon.js";
import { newRoom } from "./new-room.js";

/** @param {{person: Person}} props */
export function Home({ person }) {
  const listed = rooms.use();
  const latest = listed?.[0]?.id;
  useEffect(() => {
    if (latest && !route.value.id) replace(roomLink(latest));
  }, [latest]);
  if (!listed || latest) return html`<${Frame} title=${t("Rooms")}><${Waiting} /><//>`;
  return html`<${Frame} title=${t("Rooms")}>
    ${
      person.role === "viewer"
        ? html`<${Empty}
          icon="room"
          title=${t("No rooms yet")}
          text=${t("Rooms appear here when someone invites you.")}
        />`
        : html`<${Empty}
          icon="room"
          title=${t("Start your first room")}
          text=${t(
            "A room is one thread for your team and its agents, with the skills and files that they all share.",
          )}
        >
          <div class="row">
            <button type="button" class="button primary" onClick=${newRoom}>
              <${Icon} name="plus" />${t("Create a room")}
            </button>
            ${
              person.role === "owner" &&
              html`<a class="button" href="#/settings/people">${t("Invite your team")}</a>`
            }
          </div>
        <//>`
    }
  <//>`;
}
