// What takes a room's place for someone who is not in it, until they are invited.
import { rooms } from "../lib/overview.js";
import { listenOutsideRooms } from "../lib/stream.js";
import { html, useEffect, useRef } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Empty } from "../parts/bits.js";
import { Frame } from "../parts/frame.js";

/** @param {{id: string, onInvited: () => void}} props */
export function Outside({ id, onInvited }) {
  const isListed = rooms.use()?.some((room) => room.id === id);
  const wasListed = useRef(isListed);
  useEffect(listenOutsideRooms, []);
  useEffect(() => {
    if (isListed && wasListed.current === false) onInvited();
    wasListed.current = isListed;
  }, [isListed]);
  return html`<${Frame} title=${t("Room")}>
    <div role="alert">
      <${Empty}
        icon="leave"
        title=${t("You are not in this room")}
        text=${t("It was deleted, or your access ended. A member can invite you.")}
      >
        <a class="button" href="#/">${t("Back to your rooms")}</a>
      <//>
    </div>
  <//>`;
}
