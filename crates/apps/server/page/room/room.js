// A room: its thread, its composer and its side panel.
import { Refusal } from "../lib/api.js";
import { forgetRoom, refreshMe } from "../lib/overview.js";
import { forBrowser } from "../lib/saved.js";
import {
  classes,
  html,
  useEffect,
  useLayoutEffect,
  useLoad,
  useMemo,
  useState,
} from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Live } from "../live/live.js";
import { OnAir } from "../live/share-controls.js";
import { Sharing } from "../live/sharing.js";
import { Waiting } from "../parts/bits.js";
import { Frame } from "../parts/frame.js";
import { Icon } from "../parts/icon.js";
import { announce, hush } from "../parts/toasts.js";
import { Agents } from "./agents.js";
import { Attachments } from "./attachments.js";
import { Composer } from "./composer.js";
import { Feed } from "./feed.js";
import { Header } from "./header.js";
import { Members } from "./members.js";
import { describe } from "./notes.js";
import { Outside } from "./outside.js";
import { Thread } from "./thread.js";
import { useDrop } from "./uploads.js";

/** Below this width the panel covers the thread; css/panel.css has the same figure. */
const wide = matchMedia("(width >= 1100px)");

/** @type {(event: RoomEvent, person: Person) => void} */
function speak(event, person) {
  const name = event.by.name;
  let text = describe(event)?.[1];
  if (event.type === "approval_asked") {
    text = t("{name} asks to use {tool}", { name, tool: event.tool });
  }
  if (event.type === "message" && !event.is_aside && name !== person.name) {
    text = `${name}: ${event.text.slice(0, 500)}`;
  }
  if (text) announce(text);
}

function usePanel() {
  const preferred = () => wide.matches && forBrowser.get("panel") !== false;
  const [isOpen, setOpen] = useState(preferred);
  useEffect(() => {
    const adapt = () => setOpen(preferred());
    wide.addEventListener("change", adapt);
    return () => wide.removeEventListener("change", adapt);
  }, []);
  function toggle() {
    if (wide.matches) forBrowser.set("panel", !isOpen);
    setOpen(!isOpen);
  }
  return { isOpen, toggle };
}

/** @type {(feed: Feed, mayShare: boolean) => Sharing} */
function useSharing(feed, mayShare) {
  const sharing = useMemo(() => new Sharing(feed.id), []);
  // A plain effect waits for a frame, which a tab in the background does not draw.
  useLayoutEffect(() => {
    if (!mayShare) return;
    const unsubscribe = feed.subscribe(sharing.follow);
    addEventListener("pagehide", sharing.stopAll);
    return () => {
      unsubscribe();
      removeEventListener("pagehide", sharing.stopAll);
      sharing.stopAll();
    };
  }, [mayShare]);
  return sharing;
}

/** @param {{id: string, person: Person, query: URLSearchParams, onInvited: () => void}} props */
function Visit({ id, person, query, onInvited }) {
  const [hasEnded, setEnded] = useState(false);
  const feed = useMemo(() => {
    function onEnd() {
      leave();
      setEnded(true);
      forgetRoom(id);
      refreshMe();
    }
    return new Feed(id, { onEvent: (event) => speak(event, person), onEnd });
  }, []);
  const opening = useLoad(() => feed.open(), []);
  function leave() {
    feed.close();
    hush();
  }
  useEffect(() => leave, []);
  const room = feed.room.use();
  const panel = usePanel();
  const drop = useDrop(id);
  const mayWrite = !hasEnded && room !== null && room.role !== "viewer";
  const sharing = useSharing(feed, mayWrite);

  const isRefused = opening.error instanceof Refusal && [403, 404].includes(opening.error.status);
  if (hasEnded || isRefused) return html`<${Outside} id=${id} onInvited=${onInvited} />`;
  if (!room) return html`<${Frame} title=${t("Room")}><${Waiting} ...${opening} /><//>`;

  return html`
    <${Header}
      room=${room}
      person=${person}
      isPanelOpen=${panel.isOpen}
      togglePanel=${panel.toggle}
    />
    <${OnAir} sharing=${sharing} />
    <${Live} feed=${feed} room=${room} isWide=${wide.matches} />
    <div class=${classes("room", panel.isOpen && "has-panel")} ...${mayWrite ? drop.handlers : {}}>
      <div class="conversation">
        <${Thread} feed=${feed} room=${room} person=${person} query=${query} />
        ${
          mayWrite
            ? html`<${Composer} feed=${feed} room=${room} person=${person} sharing=${sharing} />`
            : html`<p class="read-only">
              ${t("You are a viewer here: you can read, search and export.")}
            </p>`
        }
      </div>
      ${
        panel.isOpen &&
        html`<section class="panel" aria-label=${t("Members and attachments")} tabindex="0">
          <${Members} room=${room} person=${person} />
          <${Agents} room=${room} />
          <${Attachments} room=${room} />
        </section>`
      }
      ${
        drop.isOver &&
        html`<p class="drop"><${Icon} name="upload" />${t("Drop to attach to the room")}</p>`
      }
    </div>
  `;
}

/** @param {{id: string, person: Person, query: URLSearchParams}} props */
export function RoomView(props) {
  const [visits, setVisits] = useState(0);
  return html`<${Visit} key=${visits} ...${props} onInvited=${() => setVisits(visits + 1)} />`;
}
