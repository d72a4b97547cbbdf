// Events from any room, each a link to its place: the rows of the inbox and of a search.
import { moment } from "../lib/format.js";
import { roomLink } from "../lib/route.js";
import { classes, html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Avatar } from "../parts/bits.js";

/** @param {RoomEvent} event */
function textOf(event) {
  if (event.type === "approval_asked") return `${t("Approval needed")}: ${event.summary}`;
  return "text" in event ? event.text : "summary" in event ? event.summary : "";
}

/**
 * The part of a text around the first of the words, with each of them marked.
 * @param {string} text
 * @param {string[]} words
 */
function excerpt(text, words) {
  if (!words.length) return text.slice(0, 300);
  const pattern = new RegExp(
    `(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`,
    "i",
  );
  const start = Math.max(0, text.search(pattern) - 60);
  const parts = `${start ? "…" : ""}${text.slice(start, start + 300)}`.split(pattern);
  return parts.map((part, index) => (index % 2 ? html`<mark>${part}</mark>` : part));
}

/** @param {{items: Found[], words?: string[], showsUnread?: boolean}} props */
export const FoundList = ({ items, words = [], showsUnread }) =>
  html`<ul class="card found">
    ${items.map(({ room, title, is_read, event }) => {
      const isNew = showsUnread && !is_read;
      return html`<li key=${`${room}/${event.seq}`}>
        <a href=${roomLink(room, event.seq)} class=${classes(isNew && "is-new")}>
          <${Avatar} ...${event.by} />
          <span class="found-body">
            <span class="byline">
              <b>${event.by.name}</b><span class="clip hint"># ${title}</span>
              ${isNew && html`<span class="tag is-accent">${t("New")}</span>`}
              <time datetime=${event.at}>${moment(event.at)}</time>
            </span>
            <span class="excerpt">${excerpt(textOf(event), words)}</span>
          </span>
        </a>
      </li>`;
    })}
  </ul>`;
