// The bar at the top of every view, and the frame of those that are not rooms.
import { inbox } from "../lib/overview.js";
import { Cell, classes, html, useEffect } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { IconButton } from "./bits.js";

/** @typedef {import("../lib/ui.js").Children} Children */

/** On a phone, the list of rooms takes the place of the view. */
export const isNavOpen = new Cell(false);

/** @param {{title: string, children?: Children}} props */
export function Bar({ title, children }) {
  const unread = inbox.use()?.filter((item) => !item.is_read).length;
  useEffect(() => {
    document.title = `${unread ? `(${unread}) ` : ""}${title} · gremio`;
  }, [title, unread]);
  return html`<header class="bar">
    <${IconButton}
      class=${classes("phone-only", unread && "has-news")}
      icon="menu"
      label=${t("Show rooms")}
      onClick=${() => isNavOpen.set(true)}
    />
    <h1>${title}</h1>
    ${children}
  </header>`;
}

/** @param {{title: string, isWide?: boolean, children: Children}} props */
export const Frame = ({ title, isWide, children }) =>
  html`
    <${Bar} title=${title} />
    <div class="view"><div class=${classes("sheet", isWide && "is-wide")}>${children}</div></div>
  `;

/** @param {{label: string, current: string, tabs: [link: string, name: string][]}} props */
export const Tabs = ({ label, current, tabs }) =>
  html`<nav class="tabs" aria-label=${label}>
    ${tabs.map(
      ([link, name]) =>
        html`<a href=${link} aria-current=${link === current ? "page" : null}>${name}</a>`,
    )}
  </nav>`;
