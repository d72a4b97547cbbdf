// The frame around every view, for someone who is signed in.
import { refreshMe, refreshOverview } from "../lib/overview.js";
import { go, route } from "../lib/route.js";
import { isOffline, listenOutsideRooms } from "../lib/stream.js";
import { classes, html, useEffect, useElement } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Library } from "../library/library.js";
import { Spinner } from "../parts/bits.js";
import { closeDialog, Dialogs } from "../parts/dialog.js";
import { isNavOpen } from "../parts/frame.js";
import { resumeOutbox } from "../room/outbox.js";
import { RoomView } from "../room/room.js";
import { Settings } from "../settings/settings.js";
import { Home } from "./home.js";
import { Inbox } from "./inbox.js";
import { Search } from "./search.js";
import { Sidebar } from "./sidebar.js";

const VIEWS = new Map(
  Object.entries({ inbox: Inbox, search: Search, library: Library, settings: Settings }),
);

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (event.key === "Escape" && isNavOpen.value) isNavOpen.set(false);
  if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (route.value.view === "search") document.getElementById("search")?.focus();
  else go("#/search");
}

/** @param {{person: Person}} props */
export function Shell({ person }) {
  const place = route.use();
  const main = useElement();
  const isInRoom = place.view === "rooms" && place.id !== "";

  useEffect(() => {
    refreshOverview();
    resumeOutbox(person.name);
    addEventListener("keydown", shortcut);
    addEventListener("focus", refreshMe);
    return () => {
      removeEventListener("keydown", shortcut);
      removeEventListener("focus", refreshMe);
      closeDialog();
    };
  }, []);
  useEffect(() => (isInRoom ? undefined : listenOutsideRooms()), [isInRoom]);
  useEffect(() => isNavOpen.set(false), [place]);

  const View = isInRoom ? RoomView : (VIEWS.get(place.view) ?? Home);
  return html`<div class=${classes("shell", isNavOpen.use() && "is-nav-open")}>
    <button type="button" class="button skip" onClick=${() => main.current?.focus()}>
      ${t("Skip to the content")}
    </button>
    <${Sidebar} person=${person} />
    <main ref=${main} tabindex="-1">
      <div role="status">
        ${
          isOffline.use() &&
          html`<p class="offline">
            <${Spinner} />${t("Reconnecting. What you send will be delivered.")}
          </p>`
        }
      </div>
      <${View}
        key=${isInRoom ? place.id : place.view}
        person=${person}
        id=${place.id}
        query=${place.query}
      />
    </main>
    <${Dialogs} />
  </div>`;
}
