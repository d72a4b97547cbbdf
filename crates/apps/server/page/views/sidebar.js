// The list of rooms, and the ways to every other view.
import { inbox, rooms } from "../lib/overview.js";
import { roomLink, route } from "../lib/route.js";
import { classes, html, useEffect, useElement } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Avatar, IconButton } from "../parts/bits.js";
import { isNavOpen } from "../parts/frame.js";
import { Icon } from "../parts/icon.js";
import { newRoom } from "./new-room.js";

/** @param {{count: number, isLoud: boolean, label: string}} props */
const Count = ({ count, isLoud, label }) =>
  count > 0 &&
  html`
    <span class=${classes("count", isLoud && "is-loud")} aria-hidden="true">
      ${count > 99 ? "99+" : count}
    </span>
    <span class="unseen">, ${label}</span>
  `;

/** @param {{room: RoomLine, isCurrent: boolean}} props */
function RoomLink({ room: { id, title, unread, mentions }, isCurrent }) {
  const label = mentions
    ? t("{count} unread, {mentions} for you", { count: unread, mentions })
    : t("{count} unread", { count: unread });
  return html`<li>
    <a
      href=${roomLink(id)}
      class=${classes("nav-link", unread && !isCurrent && "is-unread")}
      aria-current=${isCurrent ? "page" : null}
    >
      <${Icon} name="room" /><span class="clip">${title}</span>
      <${Count} count=${isCurrent ? 0 : unread || mentions} isLoud=${mentions > 0} label=${label} />
    </a>
  </li>`;
}

/** @param {{person: Person}} props */
export function Sidebar({ person }) {
  const { view, id } = route.use();
  const listed = rooms.use();
  const unread = inbox.use()?.filter((item) => !item.is_read).length ?? 0;
  const nav = useElement();
  const isOpen = isNavOpen.use();
  useEffect(() => {
    if (isOpen) nav.current?.querySelector("button")?.focus();
  }, [isOpen]);

  const to = (/** @type {string} */ name) => ({
    href: `#/${name}`,
    "aria-current": view === name ? "page" : null,
  });
  return html`<nav
    ref=${nav}
    class="sidebar"
    aria-label=${t("Main")}
    onClick=${(event) => event.target.closest("a") && isNavOpen.set(false)}
  >
    <div class="brand">
      <img src="/page/icon.svg" alt="" width="24" height="24" /><span>gremio</span>
      <${IconButton}
        class="phone-only"
        icon="close"
        label=${t("Close")}
        onClick=${() => isNavOpen.set(false)}
      />
    </div>
    <a class="nav-link" ...${to("search")} aria-keyshortcuts="Control+K Meta+K">
      <${Icon} name="search" /><span class="clip">${t("Search")}</span>
      <kbd aria-hidden="true">${/Mac|iP/.test(navigator.platform) ? "⌘K" : "Ctrl K"}</kbd>
    </a>
    <a class="nav-link" ...${to("inbox")}>
      <${Icon} name="inbox" /><span class="clip">${t("Inbox")}</span>
      <${Count} count=${unread} isLoud label=${t("{count} unread", { count: unread })} />
    </a>
    <a class="nav-link" ...${to("library")}>
      <${Icon} name="library" /><span class="clip">${t("Library")}</span>
    </a>
    <div class="section-head">
      <h2 id="rooms-title">${t("Rooms")}</h2>
      ${
        person.role !== "viewer" &&
        html`<${IconButton} icon="plus" label=${t("New room")} onClick=${newRoom} />`
      }
    </div>
    <ul class="room-list" aria-labelledby="rooms-title">
      ${listed?.map(
        (room) => html`<${RoomLink} key=${room.id} room=${room} isCurrent=${room.id === id} />`,
      )}
      ${listed?.length === 0 && html`<li class="hint padded">${t("No rooms yet")}</li>`}
    </ul>
    <a class="nav-link account" ...${to("settings")}>
      <${Avatar} name=${person.name} />
      <span class="clip">${person.name}<small>${term(person.role)}</small></span>
      <${Icon} name="settings" /><span class="unseen">${t("Settings")}</span>
    </a>
  </nav>`;
}
